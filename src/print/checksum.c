#include "print/checksum.h"

static uint64_t field_checksum(const struct ctf_field *field, const struct ctf_value *values)
{
	if (!ctf_field_is_shown(field))
		return 0;
	const struct ctf_value *value = &values[field->slot];
	uint64_t sum = 0;
	switch (field->kind) {
	case CTF_WIDE_INTEGER:
	case CTF_TEXT:
	case CTF_BLOB:
		for (uint64_t i = 0; i < value->length; i++)
			sum += value->bytes[i];
		return sum;
	case CTF_STRUCT:
		for (uint32_t i = 0; i < field->member_count; i++)
			sum += field_checksum(&field->members[i], values);
		return sum;
	case CTF_ARRAY:
		for (uint64_t i = 0; i < value->length; i++)
			sum += field_checksum(field->members, ctf_element(field, value, i));
		return sum;
	case CTF_VARIANT:
	case CTF_OPTIONAL:
		return field_checksum(ctf_chosen(field, value), values);
	default:
		return value->u;
	}
}

uint64_t event_checksum(const struct ctf_event *event)
{
	uint64_t sum = event->time_ns;
	for (int scope = CTF_PACKET_CONTEXT; scope < CTF_SCOPE_COUNT; scope++)
		if (scope != CTF_EVENT_HEADER)
			sum += field_checksum(event->class->scopes[scope], event->values);
	return sum;
}
