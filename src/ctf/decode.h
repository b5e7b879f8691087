/* Runs plans over the bytes of one packet. Every read is checked against `limit`. */
#pragma once

#include "base/byte_block.h"
#include "ctf/plan.h"
#include "ctf/scalar.h"

enum {
	/*
	 * Readable bytes that must follow `limit`, so that any field can be loaded by whole words.
	 */
	CTF_PADDING_BYTES = 64,
	/*
	 * Of an event in its file, and again of its array elements in memory, at 16 bytes a value.
	 */
	CTF_MAX_EVENT_BYTES = 256 << 20,
};

enum ctf_status {
	CTF_DECODED,
	CTF_NEEDS_BYTES, /* it goes on after `limit`, though not after `end`, as far as is known */
	CTF_PAST_END,
	CTF_NO_OPTION,
	CTF_TOO_LARGE,
	CTF_BAD_NUMBER,
	CTF_UNDECLARED,	   /* for callers, whose event id leads to no plan */
	CTF_NEEDS_SCRATCH, /* never returned */
};

/** Holds array elements and converted text until the next ctf_decode() that uses it. */
struct ctf_scratch {
	char *bytes;
	size_t used, capacity;
};

/** The latest value of each role, and the largest value that its field could hold. */
struct ctf_roles {
	uint32_t seen;
	uint64_t values[CTF_ROLE_COUNT];
	uint64_t masks[CTF_ROLE_COUNT];
};

/** Positions are in bits from the start of the packet. */
struct ctf_decoder {
	uintptr_t packet; /* where its first byte would be; only those from `at` on are in memory */
	uint64_t at;
	uint64_t limit; /* of what is in memory; never after `end` */
	uint64_t end;
	uint64_t cycles;
	struct ctf_value *values;
	struct ctf_scratch *scratch;
	struct ctf_roles *roles;
};

/** On failure, `at` and `cycles` are as they were. */
enum ctf_status ctf_decode(struct ctf_decoder *decoder, const struct ctf_step *plan);

/** Completes "the event ..." */
const char *ctf_status_text(enum ctf_status status);

/* The rest is the inner loop of ctf_decode(), here so that the reader can inline it too. */

/** The values of the array element being decoded, and those around it. */
struct ctf_frame {
	struct ctf_value *values;
	uint32_t depth;
	const struct ctf_frame *outer;
};

/** Any tail but a string or the end. `frame` may be NULL outside arrays. */
enum ctf_status ctf_run_tail(struct ctf_decoder *decoder, const struct ctf_step *step,
			     const struct ctf_frame *frame);

static inline const uint8_t *ctf_byte_at(const struct ctf_decoder *decoder, uint64_t bit)
{
	return (const uint8_t *)(decoder->packet + bit / 8);
}

/** Why the bits before `wanted` cannot be read. */
static inline enum ctf_status ctf_out_of_bits(const struct ctf_decoder *decoder, uint64_t wanted)
{
	return wanted > decoder->end ? CTF_PAST_END : CTF_NEEDS_BYTES;
}

static inline struct ctf_value *ctf_value_for(struct ctf_value *values, const struct ctf_load *load)
{
	return (struct ctf_value *)((char *)values + load->value_offset);
}

/**
 * strnlen(), inline: texts are short, and a call would cost the loops around it their registers.
 */
static ALWAYS_INLINE uint64_t ctf_text_length(const uint8_t *text, uint64_t most)
{
	for (uint64_t done = 0;; done += 32) {
		uint32_t zeros =
			byte_block_bits((byte_block)(byte_block_load(text + done) == 0)) |
			byte_block_bits((byte_block)(byte_block_load(text + done + 16) == 0)) << 16;
		if (likely(zeros))
			return MIN(done + (unsigned)__builtin_ctz(zeros), most);
		if (done + 32 >= most)
			return most;
	}
}

/** On failure, `at` and `cycles` mean nothing. */
static ALWAYS_INLINE enum ctf_status ctf_run_steps(struct ctf_decoder *decoder,
						   const struct ctf_step *step,
						   struct ctf_value *values,
						   const struct ctf_frame *frame)
{
	for (uint64_t at = decoder->at;; step++) {
		at = (at + step->alignment_mask) & ~step->alignment_mask;
		const uint8_t *run = ctf_byte_at(decoder, at);
		at += step->bits;
		if (unlikely(at > decoder->limit))
			return ctf_out_of_bits(decoder, at);

		for (const struct ctf_load *load = step->numbers, *end = step->numbers_end;
		     load != end; load++) {
			uint64_t bits = ctf_load_le64(run + load->offset) & load->mask;
			ctf_value_for(values, load)->u = (bits ^ load->sign_bit) - load->sign_bit;
		}
		for (const struct ctf_load *load = step->texts; load != step->texts_end; load++) {
			const uint8_t *text = run + load->offset;
			*ctf_value_for(values, load) = (struct ctf_value){
				.bytes = text, .length = ctf_text_length(text, load->text_bytes)
			};
		}

		if (step->tail == CTF_TAIL_END) {
			decoder->at = at;
			return CTF_DECODED;
		}
		if (likely(step->tail == CTF_TAIL_STRING)) {
			// If the NUL is not there, `at` passes the limit, which the next step
			// finds.
			uint64_t first = (at + 7) / 8, end = MAX(decoder->limit / 8, first);
			const uint8_t *text = (const uint8_t *)(decoder->packet + first);
			uint64_t length = ctf_text_length(text, end - first);
			values[step->slot] = (struct ctf_value){ .bytes = text, .length = length };
			at = (first + length + 1) * 8;
			continue;
		}
		decoder->at = at;
		enum ctf_status status = ctf_run_tail(decoder, step, frame);
		if (unlikely(status != CTF_DECODED))
			return status;
		at = decoder->at;
	}
}
