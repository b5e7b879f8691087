#include "analysis/model/kept_event.h"

#include <string.h>

static bool is_scalar(const struct ctf_field *field)
{
	return field->kind <= CTF_FLOAT;
}

/* How many bytes the field's value points to. */
static size_t measure(const struct ctf_field *field, const struct ctf_value *values)
{
	const struct ctf_value *value = &values[field->slot];
	size_t size = 0;
	switch (field->kind) {
	case CTF_STRUCT:
		for (uint32_t i = 0; i < field->member_count; i++)
			if (!is_scalar(&field->members[i]))
				size += measure(&field->members[i], values);
		return size;
	case CTF_ARRAY:
		for (uint64_t i = 0; i < value->length; i++)
			size += measure(field->members, ctf_element(field, value, i));
		return size + value->length * field->element_slots * sizeof(*value);
	case CTF_VARIANT:
	case CTF_OPTIONAL:
		return ctf_chosen(field, value) ? measure(ctf_chosen(field, value), values) : 0;
	default:
		return is_scalar(field) ? 0 : ALIGN_UP(value->length, sizeof(*value));
	}
}

/* Copy a value, putting the data that it points to at `room`. Returns the end of that data. */
static char *copy(const struct ctf_field *field, const struct ctf_value *from, struct ctf_value *to,
		  char *room)
{
	if (field->kind == CTF_STRUCT) {
		for (uint32_t i = 0; i < field->member_count; i++) {
			const struct ctf_field *member = &field->members[i];
			if (is_scalar(member))
				to[member->slot] = from[member->slot];
			else
				room = copy(member, from, to, room);
		}
		return room;
	}

	const struct ctf_value *value = &from[field->slot];
	to[field->slot] = *value;
	if (field->kind == CTF_ARRAY) {
		struct ctf_value *elements = (struct ctf_value *)room;
		to[field->slot].elements = elements;
		room += value->length * field->element_slots * sizeof(*value);
		for (uint64_t i = 0; i < value->length; i++)
			room = copy(field->members, ctf_element(field, value, i),
				    elements + i * field->element_slots, room);
	} else if (field->kind == CTF_VARIANT || field->kind == CTF_OPTIONAL) {
		if (ctf_chosen(field, value))
			room = copy(ctf_chosen(field, value), from, to, room);
	} else if (!is_scalar(field) && value->length) {
		to[field->slot].bytes = memcpy(room, value->bytes, value->length);
		room += ALIGN_UP(value->length, sizeof(*value));
	}
	return room;
}

static NOINLINE void keep_deeply(struct kept_event *kept, const struct ctf_value *values)
{
	const struct ctf_field *payload = kept->class->scopes[CTF_PAYLOAD];
	size_t size = kept->class->slot_count * sizeof(*values) + measure(payload, values);
	if (size > kept->capacity) {
		free(kept->values);
		kept->values = xmalloc(size);
		kept->capacity = size;
	}
	copy(payload, values, kept->values, (char *)(kept->values + kept->class->slot_count));
}

/* This runs for every system call. Most have only numbers, which need no deep copy. */
void kept_event_set(struct kept_event *kept, const struct ctf_event_class *class,
		    const struct ctf_value *values)
{
	const struct ctf_field *payload = class->scopes[CTF_PAYLOAD];
	bool has_room = class->slot_count * sizeof(*values) <= kept->capacity;
	kept->class = class;
	for (uint32_t i = 0; payload && i < payload->member_count; i++) {
		const struct ctf_field *member = &payload->members[i];
		if (!has_room || !is_scalar(member)) {
			keep_deeply(kept, values);
			return;
		}
		kept->values[member->slot].u = values[member->slot].u;
	}
}

void kept_event_copy(struct kept_event *kept, const struct kept_event *from)
{
	kept->class = NULL;
	if (from && from->load)
		from->load(from, kept);
	else if (from)
		kept_event_set(kept, from->class, from->values);
}

void kept_event_fini(struct kept_event *kept)
{
	free(kept->values);
	*kept = (struct kept_event){ 0 };
}
