/*
 * Fields and their values, the same for CTF 1.8 and CTF 2.
 *
 * An event decodes into a flat array of values, in which every field has a slot that is fixed for
 * its event class: `event->values[field->slot]`. Each element of an array is a small array of
 * values of its own, which the slots of the fields inside that element index.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The parts of a packet and of an event, in the order in which they are stored. */
enum ctf_scope {
	CTF_PACKET_HEADER,
	CTF_PACKET_CONTEXT,
	CTF_EVENT_HEADER,
	CTF_COMMON_CONTEXT,
	CTF_SPECIFIC_CONTEXT,
	CTF_PAYLOAD,
	CTF_SCOPE_COUNT,
};

/** Each kind's comment names the members of `struct ctf_value` that hold its value. */
enum ctf_kind {
	CTF_INTEGER,	  /* u or i; an enumeration if is_enum */
	CTF_BOOLEAN,	  /* u: anything but 0 is true */
	CTF_BITS,	  /* u; its labels name bits by position */
	CTF_FLOAT,	  /* f */
	CTF_WIDE_INTEGER, /* bytes, length: over 64 bits, low byte first, sign-extended */
	CTF_TEXT,	  /* text, length: no NUL inside or after; UTF-8, but not checked */
	CTF_BLOB,	  /* bytes, length */
	CTF_STRUCT,	  /* none: see its members */
	CTF_ARRAY,	  /* length, and ctf_element() */
	CTF_VARIANT,	  /* u: which member is there */
	CTF_OPTIONAL,	  /* u: 0 if its one member is there */
};

/** How the decoder finds the end of a field. */
enum ctf_extent {
	CTF_FIXED,	/* the field's `length` gives it */
	CTF_COUNTED,	/* an earlier field gives it */
	CTF_TERMINATED, /* a NUL ends it, or LEB128's last byte */
};

enum ctf_byte_order {
	CTF_TRACE_ORDER, /* only while parsing */
	CTF_LITTLE_ENDIAN,
	CTF_BIG_ENDIAN,
};

/** What an integer means to the reader itself. */
enum ctf_role {
	CTF_ROLE_CLOCK,
	CTF_ROLE_EVENT_ID,
	CTF_ROLE_MAGIC,
	CTF_ROLE_STREAM_CLASS_ID,
	CTF_ROLE_STREAM_ID,
	CTF_ROLE_PACKET_BITS,
	CTF_ROLE_CONTENT_BITS,
	CTF_ROLE_BEGIN,
	CTF_ROLE_END,
	CTF_ROLE_DISCARDED,
	CTF_ROLE_SEQUENCE,
	CTF_ROLE_COUNT,
};

#define CTF_ROLE_BIT(role) (1U << (role))

/** Inclusive bounds, signed or not like the integer that they go with. */
struct ctf_range {
	uint64_t low, high;
};

struct ctf_ranges {
	const struct ctf_range *items;
	size_t count;
};

struct ctf_label {
	const char *name;
	struct ctf_ranges ranges;
};

struct ctf_field {
	const char *name;	   /* as shown; NULL for a scope or an array's element */
	const char *declared_name; /* with the leading underscore that TSDL drops */
	enum ctf_kind kind;
	enum ctf_extent extent;
	enum ctf_byte_order byte_order;
	uint32_t slot;
	uint32_t element_slots; /* of an array: values in each element */
	uint32_t alignment;	/* bits */
	uint64_t length; /* bits of a number, bytes of text or a blob, elements of an array */

	uint16_t roles;	       /* CTF_ROLE_BIT()s */
	uint8_t base;	       /* 2, 8, 10 or 16 */
	uint8_t exponent_bits; /* of a float */
	uint8_t unit_bytes;    /* of text: 1, 2 or 4; of an integer: 1 if it is a character */
	bool is_signed;
	bool is_enum;
	bool is_reversed; /* its bits are stored in the order opposite to the usual one */
	bool is_key; /* it is a length or selector, or a scope that holds one for a later scope */
	bool is_placed; /* it has its slot, so later fields may depend on it */

	const struct ctf_label *labels;
	struct ctf_field *members; /* members, options, or the one element */
	uint32_t label_count;
	uint32_t member_count;

	struct ctf_ranges selected_by;	     /* of an option: the selector values that pick it */
	const struct ctf_location *location; /* its length or selector, as declared */
	const struct ctf_link *link;	     /* the same, resolved */
	const char *clock_name;		     /* TSDL's `map` */
};

struct ctf_value {
	union {
		uint64_t u;
		int64_t i;
		double f;
		const char *text;
		const uint8_t *bytes;
		const struct ctf_value *elements;
	};
	uint64_t length;
};

static inline bool ctf_ranges_contain(const struct ctf_ranges *ranges, uint64_t value)
{
	// Modular arithmetic makes one test right for signed and unsigned bounds.
	for (size_t i = 0; i < ranges->count; i++)
		if (value - ranges->items[i].low <= ranges->items[i].high - ranges->items[i].low)
			return true;
	return false;
}

/** The values of one element, to be indexed by the slots of `array->members[0]` and its members. */
static inline const struct ctf_value *ctf_element(const struct ctf_field *array,
						  const struct ctf_value *value, uint64_t index)
{
	return value->elements + index * array->element_slots;
}

/** The member of a variant or optional that is there, or NULL. */
static inline const struct ctf_field *ctf_chosen(const struct ctf_field *choice,
						 const struct ctf_value *value)
{
	return value->u < choice->member_count ? &choice->members[value->u] : NULL;
}

/** Whether a label of an enumeration or a bit map applies to `value`. */
bool ctf_label_applies(const struct ctf_field *field, const struct ctf_label *label,
		       uint64_t value);

/** The name of the first label that applies, or NULL. */
const char *ctf_first_label(const struct ctf_field *field, uint64_t value);

/** False for the reader's own bookkeeping (sizes, counters, clock values), and for NULL. */
bool ctf_field_is_shown(const struct ctf_field *field);

/** A member by its shown name. NULL if there is none, or if `parent` is NULL or no structure. */
const struct ctf_field *ctf_field_member(const struct ctf_field *parent, const char *name);
