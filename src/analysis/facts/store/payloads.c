/* A number is a byte that says its size, and then so many bytes, which needs no branch. */
#include "analysis/facts/store/payloads.h"

#include "base/arena.h"
#include "base/format/varint.h"

#include <endian.h>

#define NUMBER_BYTES (1 + sizeof(uint64_t))

static ALWAYS_INLINE char *write_number(char *at, uint64_t number)
{
	uint64_t bits = zigzag_encode((int64_t)number), word = htole64(bits);
	unsigned size = (71 - __builtin_clzll(bits | 1)) / 8 - !bits;
	*at = (char)size;
	memcpy(at + 1, &word, sizeof(word));
	return at + 1 + size;
}

static void put_number(struct text *out, uint64_t number)
{
	char *at = text_room(out, NUMBER_BYTES);
	out->length += write_number(at, number) - at;
}

static uint64_t get_number(const char **at)
{
	unsigned size = MIN((uint8_t) * *at, sizeof(uint64_t));
	uint64_t bits = 0;
	memcpy(&bits, *at + 1, size);
	*at += 1 + size;
	return zigzag_decode(le64toh(bits));
}

static void pack(struct text *out, const struct ctf_field *field, const struct ctf_value *values)
{
	const struct ctf_value *value = &values[field->slot];
	if (field->kind == CTF_STRUCT) {
		for (uint32_t i = 0; i < field->member_count; i++)
			pack(out, &field->members[i], values);
	} else if (field->kind == CTF_ARRAY) {
		put_number(out, value->length);
		for (uint64_t i = 0; i < value->length; i++)
			pack(out, field->members, ctf_element(field, value, i));
	} else if (field->kind <= CTF_FLOAT || field->kind > CTF_ARRAY) {
		put_number(out, value->u);
		if (field->kind > CTF_ARRAY && ctf_chosen(field, value))
			pack(out, ctf_chosen(field, value), values);
	} else {
		put_number(out, value->length);
		if (value->length)
			text_append(out, value->bytes, value->length);
	}
}

void payload_pack(struct text *out, uint32_t class_number, const struct kept_event *event)
{
	const struct ctf_field *payload = kept_payload(event);
	const struct ctf_field *member = payload->members, *end = member + payload->member_count;
	const struct ctf_value *values = event->values;
	// Most payloads are all numbers.
	char *start = text_room(out, (1 + payload->member_count) * NUMBER_BYTES);
	char *at = write_number(start, class_number);
	for (; member < end && member->kind <= CTF_FLOAT; member++)
		at = write_number(at, values[member->slot].u);
	out->length += at - start;
	for (; member < end; member++)
		pack(out, member, values);
}

uint32_t payload_class_number(const char **at)
{
	return get_number(at);
}

static void unpack(const char **at, const struct ctf_field *field, struct ctf_value *values,
		   struct arena *arena)
{
	struct ctf_value *value = &values[field->slot];
	if (field->kind == CTF_STRUCT) {
		for (uint32_t i = 0; i < field->member_count; i++)
			unpack(at, &field->members[i], values, arena);
	} else if (field->kind == CTF_ARRAY) {
		value->length = get_number(at);
		struct ctf_value *elements =
			ARENA_ARRAY(arena, struct ctf_value, value->length * field->element_slots);
		value->elements = elements;
		for (uint64_t i = 0; i < value->length; i++)
			unpack(at, field->members, elements + i * field->element_slots, arena);
	} else if (field->kind <= CTF_FLOAT || field->kind > CTF_ARRAY) {
		value->u = get_number(at);
		if (field->kind > CTF_ARRAY && ctf_chosen(field, value))
			unpack(at, ctf_chosen(field, value), values, arena);
	} else {
		value->length = get_number(at);
		value->text = value->length ? *at : "";
		*at += value->length;
	}
}

void payload_unpack(const char *at, const struct ctf_event_class *class, struct kept_event *out)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct ctf_value *values = ARENA_ARRAY(arena, struct ctf_value, class->slot_count + 1);
	unpack(&at, class->scopes[CTF_PAYLOAD], values, arena);
	kept_event_set(out, class, values);
}
