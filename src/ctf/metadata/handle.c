#include "ctf/metadata/handle.h"

#include <string.h>

const struct ctf_field *ctf_field_member(const struct ctf_field *parent, const char *name)
{
	for (uint32_t i = 0; parent && parent->kind == CTF_STRUCT && i < parent->member_count; i++)
		if (strcmp(parent->members[i].name, name) == 0)
			return &parent->members[i];
	return NULL;
}

const struct ctf_field *ctf_payload_field(const struct ctf_event_class *class, const char *name)
{
	return ctf_field_member(class->scopes[CTF_PAYLOAD], name);
}

const struct ctf_field *ctf_context_field(const struct ctf_event_class *class, const char *name)
{
	return ctf_field_member(class->scopes[CTF_SPECIFIC_CONTEXT], name)
		       ?: ctf_field_member(class->scopes[CTF_COMMON_CONTEXT], name)
		       ?: ctf_field_member(class->scopes[CTF_PACKET_CONTEXT], name);
}

bool ctf_field_is_shown(const struct ctf_field *field)
{
	if (!field)
		return false;
	for (uint32_t i = 0; i < field->member_count; i++)
		if (ctf_field_is_shown(&field->members[i]))
			return true;
	return !field->member_count && (!field->roles || field->is_key);
}

bool ctf_label_applies(const struct ctf_field *field, const struct ctf_label *label, uint64_t value)
{
	if (field->kind != CTF_BITS)
		return ctf_ranges_contain(&label->ranges, value);
	for (; value; value &= value - 1)
		if (ctf_ranges_contain(&label->ranges, __builtin_ctzll(value)))
			return true;
	return false;
}

const char *ctf_first_label(const struct ctf_field *field, uint64_t value)
{
	for (uint32_t i = 0; i < field->label_count; i++)
		if (ctf_label_applies(field, &field->labels[i], value))
			return field->labels[i].name;
	return NULL;
}
