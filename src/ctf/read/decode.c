#include "ctf/read/decode.h"

#include "ctf/metadata/metadata_build.h"
#include "ctf/read/scalar.h"

/*
 * Elements that take no room in the file escape the check against the packet's size. These limit
 * how far an array's elements, and the memory for them, may exceed what its bits account for.
 */
#define MAX_EMPTY_ELEMENTS 4096
#define MAX_UNEXPLAINED_BYTES (256 << 10)
#define MAX_BYTES_PER_BIT 1024

/* The values of the array element being decoded, and those around it. */
struct frame {
	struct ctf_value *values;
	uint32_t depth;
	const struct frame *outer;
};

static enum ctf_status run_plan(struct ctf_decoder *decoder, const struct ctf_step *step,
				const struct frame *frame);

/* Why the bits before `wanted` cannot be read. */
static enum ctf_status out_of_bits(const struct ctf_decoder *decoder, uint64_t wanted)
{
	return wanted > decoder->end ? CTF_PAST_END : CTF_NEEDS_BYTES;
}

/* Align, and step over `count` units of `unit_bits`. *start is where they begin. */
static enum ctf_status take(struct ctf_decoder *decoder, uint64_t alignment, uint64_t count,
			    uint64_t unit_bits, uint64_t *start)
{
	uint64_t end;
	*start = ALIGN_UP(decoder->at, alignment);
	if (__builtin_mul_overflow(count, unit_bits, &end) ||
	    __builtin_add_overflow(end, *start, &end))
		return CTF_PAST_END;
	if (end > decoder->limit)
		return end <= decoder->end && end - *start > CTF_MAX_EVENT_BYTES * 8ULL
			       ? CTF_TOO_LARGE
			       : out_of_bits(decoder, end);
	decoder->at = end;
	return CTF_DECODED;
}

#define CHECK(call)                                   \
	do {                                          \
		enum ctf_status status_ = (call);     \
		if (unlikely(status_ != CTF_DECODED)) \
			return status_;               \
	} while (0)

static enum ctf_status reserve(struct ctf_scratch *scratch, uint64_t count, uint64_t size,
			       void **memory)
{
	uint64_t bytes;
	if (__builtin_mul_overflow(count, size, &bytes) ||
	    bytes > CTF_MAX_EVENT_BYTES - scratch->used)
		return CTF_TOO_LARGE;
	size_t start = scratch->used;
	scratch->used += ALIGN_UP(bytes, sizeof(struct ctf_value));
	if (scratch->used >= scratch->capacity)
		return CTF_NEEDS_SCRATCH;
	*memory = scratch->bytes + start;
	return CTF_DECODED;
}

static enum ctf_status read_link(const struct ctf_link *link, const struct frame *frame,
				 uint64_t *value)
{
	while (link) {
		while (frame->depth > link->depth)
			frame = frame->outer;
		*value = frame->values[link->field->slot].u;
		if (!link->by_option)
			return CTF_DECODED;
		link = *value < link->field->member_count ? link->by_option[*value] : NULL;
	}
	return CTF_NO_OPTION;
}

static enum ctf_status read_length(const struct ctf_field *field, const struct frame *frame,
				   uint64_t *length)
{
	*length = field->length;
	return field->extent == CTF_COUNTED ? read_link(field->link, frame, length) : CTF_DECODED;
}

static enum ctf_status load_number(struct ctf_decoder *decoder, const struct ctf_field *field,
				   const uint8_t *bytes, uint64_t bit, struct ctf_value *value)
{
	if (field->kind != CTF_WIDE_INTEGER) {
		*value = ctf_read_scalar(field, bytes, bit);
		return CTF_DECODED;
	}
	void *wide;
	CHECK(reserve(decoder->scratch, 1, ctf_wide_bytes(field), &wide));
	ctf_read_wide(field, bytes, bit, wide);
	*value = (struct ctf_value){ .bytes = wide, .length = ctf_wide_bytes(field) };
	return CTF_DECODED;
}

static enum ctf_status decode_leb128(struct ctf_decoder *decoder, const struct ctf_field *field,
				     struct ctf_value *value)
{
	unsigned __int128 bits = 0;
	for (unsigned count = 7; count <= 126; count += 7) {
		uint64_t start;
		CHECK(take(decoder, 8, 1, 8, &start));
		uint8_t byte = *ctf_byte_at(decoder, start);
		bits |= (unsigned __int128)(byte & 0x7f) << (count - 7);
		if (byte & 0x80)
			continue;
		if (field->is_signed && byte & 0x40)
			bits -= (unsigned __int128)1 << count;
		value->u = (uint64_t)bits;
		bool fits = field->is_signed ? (__int128)bits == value->i : bits == value->u;
		return fits ? CTF_DECODED : CTF_BAD_NUMBER;
	}
	return CTF_BAD_NUMBER;
}

static enum ctf_status decode_bytes(struct ctf_decoder *decoder, const struct ctf_field *field,
				    const struct frame *frame, struct ctf_value *value)
{
	uint64_t start, size = 0;
	if (field->extent == CTF_TERMINATED) {
		do {
			CHECK(take(decoder, 8, field->unit_bytes, 8, &start));
			size += field->unit_bytes;
		} while (memcmp(ctf_byte_at(decoder, start), "\0\0\0", field->unit_bytes) != 0);
		start = decoder->at - size * 8;
	} else {
		CHECK(read_length(field, frame, &size));
		CHECK(take(decoder, 8, size, 8, &start));
	}

	*value = (struct ctf_value){ .bytes = ctf_byte_at(decoder, start), .length = size };
	if (field->kind == CTF_BLOB)
		return CTF_DECODED;
	if (field->unit_bytes == 1) {
		value->length = ctf_text_length(value->bytes, size);
		return CTF_DECODED;
	}
	void *utf8;
	CHECK(reserve(decoder->scratch, size, 2, &utf8));
	value->length = ctf_text_to_utf8(field, value->bytes, size, utf8);
	value->text = utf8;
	return CTF_DECODED;
}

static enum ctf_status decode_numbers(struct ctf_decoder *decoder, const struct ctf_step *step,
				      uint64_t count, struct ctf_value *value)
{
	const struct ctf_field *element = step->field->members;
	uint64_t stride = ALIGN_UP(element->length, element->alignment), start, last;
	CHECK(take(decoder, step->field->alignment, count ? count - 1 : 0, stride, &start));
	CHECK(take(decoder, 1, count > 0, element->length, &last));
	if (step->tail == CTF_TAIL_SKIP_ARRAY)
		return CTF_DECODED;

	void *memory;
	CHECK(reserve(decoder->scratch, count, sizeof(*value), &memory));
	struct ctf_value *values = memory;
	*value = (struct ctf_value){ .elements = values, .length = count };
	const uint8_t *bytes = ctf_byte_at(decoder, start);
	if (element->kind == CTF_FLOAT || element->byte_order == CTF_BIG_ENDIAN ||
	    element->is_reversed || (start | stride) % 8) {
		for (uint64_t i = 0; i < count; i++)
			values[i] = ctf_read_scalar(element, bytes, start % 8 + i * stride);
		return CTF_DECODED;
	}
	uint64_t mask = ctf_low_bits(element->length);
	uint64_t sign_bit = (uint64_t)element->is_signed << (element->length - 1);
	for (uint64_t i = 0; i < count; i++, bytes += stride / 8)
		values[i].u = ((ctf_load_le64(bytes) & mask) ^ sign_bit) - sign_bit;
	return CTF_DECODED;
}

static enum ctf_status decode_array(struct ctf_decoder *decoder, const struct ctf_step *step,
				    const struct frame *frame, struct ctf_value *value)
{
	uint64_t count, start, slots = step->field->element_slots;
	CHECK(read_length(step->field, frame, &count));
	if (!step->branches)
		return decode_numbers(decoder, step, count, value);

	CHECK(take(decoder, step->field->alignment, 0, 0, &start));
	if (count > decoder->end - start + MAX_EMPTY_ELEMENTS)
		return CTF_PAST_END;
	void *memory;
	CHECK(reserve(decoder->scratch, count, MAX(slots, 1) * sizeof(*value), &memory));
	*value = (struct ctf_value){ .elements = memory, .length = count };

	size_t used_before = decoder->scratch->used;
	struct frame element = { .values = memory, .depth = frame->depth + 1, .outer = frame };
	for (uint64_t i = 0; i < count; i++, element.values += slots) {
		CHECK(run_plan(decoder, step->branches[0], &element));
		uint64_t bits = decoder->at - start;
		if (i >= bits + MAX_EMPTY_ELEMENTS ||
		    decoder->scratch->used - used_before >
			    bits * MAX_BYTES_PER_BIT + MAX_UNEXPLAINED_BYTES)
			return CTF_TOO_LARGE;
	}
	return CTF_DECODED;
}

static enum ctf_status decode_choice(struct ctf_decoder *decoder, const struct ctf_step *step,
				     const struct frame *frame, struct ctf_value *value)
{
	const struct ctf_field *field = step->field;
	uint64_t selector;
	CHECK(read_link(field->link, frame, &selector));
	for (value->u = 0; value->u < field->member_count; value->u++)
		if (ctf_ranges_contain(&field->members[value->u].selected_by, selector))
			return run_plan(decoder, step->branches[value->u], frame);
	return field->kind == CTF_OPTIONAL ? CTF_DECODED : CTF_NO_OPTION;
}

static enum ctf_status decode_field(struct ctf_decoder *decoder, const struct ctf_step *step,
				    const struct frame *frame)
{
	const struct ctf_field *field = step->field;
	struct ctf_value *value = &frame->values[step->slot];
	uint64_t start;
	switch (field->kind) {
	case CTF_TEXT:
	case CTF_BLOB:
		return decode_bytes(decoder, field, frame, value);
	case CTF_ARRAY:
		return decode_array(decoder, step, frame, value);
	case CTF_VARIANT:
	case CTF_OPTIONAL:
		return decode_choice(decoder, step, frame, value);
	default:
		if (field->extent == CTF_TERMINATED)
			return decode_leb128(decoder, field, value);
		CHECK(take(decoder, field->alignment, 1, field->length, &start));
		return load_number(decoder, field, ctf_byte_at(decoder, start), start % 8, value);
	}
}

static void apply_roles(struct ctf_decoder *decoder, const struct ctf_field *field, uint64_t value)
{
	uint64_t mask = ctf_low_bits(field->length);
	if (field->roles & CTF_ROLE_BIT(CTF_ROLE_CLOCK))
		value = decoder->cycles = ctf_cycles_advance(decoder->cycles, value, mask);
	decoder->roles->seen |= field->roles;
	for (unsigned left = field->roles; left; left &= left - 1) {
		decoder->roles->values[__builtin_ctz(left)] = value;
		decoder->roles->masks[__builtin_ctz(left)] = mask;
	}
}

/* If the NUL is not there, `at` passes the limit, which the next step finds. */
static void decode_string(struct ctf_decoder *decoder, struct ctf_value *value)
{
	uint64_t first = (decoder->at + 7) / 8, end = MAX(decoder->limit / 8, first);
	value->bytes = ctf_byte_at(decoder, first * 8);
	value->length = ctf_text_length(value->bytes, end - first);
	decoder->at = (first + value->length + 1) * 8;
}

/* On failure, `at` and `cycles` mean nothing. */
static enum ctf_status run_plan(struct ctf_decoder *decoder, const struct ctf_step *step,
				const struct frame *frame)
{
	for (;; step++) {
		uint64_t start = (decoder->at + step->alignment_mask) & ~step->alignment_mask;
		decoder->at = start + step->bits;
		if (unlikely(decoder->at > decoder->limit))
			return out_of_bits(decoder, decoder->at);
		ctf_load_run(step, ctf_byte_at(decoder, start), frame->values);

		if (step->tail == CTF_TAIL_END)
			return CTF_DECODED;
		if (step->tail == CTF_TAIL_STRING)
			decode_string(decoder, &frame->values[step->slot]);
		else if (step->tail == CTF_TAIL_ROLES)
			apply_roles(decoder, step->field, frame->values[step->slot].u);
		else if (step->tail != CTF_TAIL_NONE)
			CHECK(decode_field(decoder, step, frame));
	}
}

/* Values point into the scratch memory, so after it moves the decoding starts again. */
static COLD enum ctf_status grow_scratch_and_retry(struct ctf_decoder *decoder,
						   const struct ctf_step *plan)
{
	struct ctf_scratch *scratch = decoder->scratch;
	size_t capacity = MIN(2 * scratch->used, CTF_MAX_EVENT_BYTES) + 256;
	free(scratch->bytes);
	scratch->bytes = malloc(capacity + CTF_PADDING_BYTES);
	scratch->capacity = scratch->bytes ? capacity : 0;
	return scratch->bytes ? ctf_decode(decoder, plan) : CTF_TOO_LARGE;
}

enum ctf_status ctf_decode(struct ctf_decoder *decoder, const struct ctf_step *plan)
{
	uint64_t at = decoder->at, cycles = decoder->cycles;
	decoder->scratch->used = 0;
	enum ctf_status status =
		run_plan(decoder, plan, &(struct frame){ .values = decoder->values });
	if (likely(status == CTF_DECODED))
		return status;
	decoder->at = at;
	decoder->cycles = cycles;
	return status == CTF_NEEDS_SCRATCH ? grow_scratch_and_retry(decoder, plan) : status;
}

const char *ctf_status_text(enum ctf_status status)
{
	switch (status) {
	case CTF_NO_OPTION:
		return "has a variant whose selector picks no option";
	case CTF_TOO_LARGE:
		return "is over the limit on the size of an event or an array";
	case CTF_BAD_NUMBER:
		return "has a variable-length integer of more than 64 bits";
	default:
		return "runs past the end of its packet or file";
	}
}
