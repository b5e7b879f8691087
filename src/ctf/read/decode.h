/* Runs plans over the bytes of one packet. Every read is checked against `limit`. */
#pragma once

#include "arch/byte_block.h"
#include "ctf/read/plan.h"
#include "ctf/read/scalar.h"

enum {
	/*
	 * Readable bytes that must follow `limit`, so that any field can be loaded by whole words.
	 */
	CTF_PADDING_BYTES = 64,
	/*
	 * The limit on an event in its file, and separately on its arrays' values in memory.
	 */
	CTF_MAX_EVENT_BYTES = 256 << 20,
};

enum ctf_status {
	CTF_DECODED,
	CTF_NEEDS_BYTES, /* more of the packet must be loaded first */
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

static inline const uint8_t *ctf_byte_at(const struct ctf_decoder *decoder, uint64_t bit)
{
	return (const uint8_t *)(decoder->packet + bit / 8);
}

/* The rest is the usual case of ctf_decode(), here so that the reader can inline it. */

static ALWAYS_INLINE uint32_t ctf_nul_bits(const uint8_t *block)
{
	return byte_block_bits((byte_block)(byte_block_load(block) == 0));
}

/**
 * The first NUL or, if there is none before `end`, some place from `end` on. Inline: texts are
 * short, and a call would cost the loops around it their registers.
 */
static ALWAYS_INLINE const uint8_t *ctf_find_nul(const uint8_t *text, const uint8_t *end)
{
	do {
		uint32_t nuls = ctf_nul_bits(text) | ctf_nul_bits(text + 16) << 16;
		if (likely(nuls))
			return text + (unsigned)__builtin_ctz(nuls);
		text += 32;
	} while (text < end);
	return text;
}

static ALWAYS_INLINE uint64_t ctf_text_length(const uint8_t *text, uint64_t most)
{
	return MIN((uint64_t)(ctf_find_nul(text, text + most) - text), most);
}

static ALWAYS_INLINE struct ctf_value *ctf_value_for(struct ctf_value *values,
						     const struct ctf_load *load)
{
	return (struct ctf_value *)((char *)values + load->value_offset);
}

static ALWAYS_INLINE void ctf_load_run(const struct ctf_step *step, const uint8_t *run,
				       struct ctf_value *values)
{
	const struct ctf_load *texts = step->numbers_end;
	for (const struct ctf_load *load = step->loads; load != texts; load++) {
		uint64_t bits = ctf_load_le64(run + load->offset) & load->mask;
		ctf_value_for(values, load)->u = (bits ^ load->sign_bit) - load->sign_bit;
	}
	for (const struct ctf_load *load = texts; load != step->texts_end; load++) {
		const uint8_t *text = run + load->offset;
		uint32_t ends = ctf_nul_bits(text) | load->end_bit;
		struct ctf_value *value = ctf_value_for(values, load);
		value->bytes = text;
		value->length = likely(ends) ? (unsigned)__builtin_ctz(ends)
					     : ctf_text_length(text, load->text_bytes);
	}
}

/**
 * ctf_decode() for a packed plan, from the start of a byte; without `loads`, it only finds the end.
 * If false, `at` is as it was, and ctf_decode() tells why.
 */
static ALWAYS_INLINE bool ctf_decode_packed(struct ctf_decoder *decoder,
					    const struct ctf_step *step, bool loads)
{
	const uint8_t *at = ctf_byte_at(decoder, decoder->at);
	const uint8_t *limit = ctf_byte_at(decoder, decoder->limit);
	struct ctf_value *values = decoder->values;
	for (;; step++) {
		const uint8_t *run = at;
		at += step->bits / 8;
		if (unlikely(at > limit))
			return false;
		if (loads)
			ctf_load_run(step, run, values);
		if (step->tail == CTF_TAIL_END)
			break;
		// If the NUL is not there, `at` passes the limit, which the next step finds.
		const uint8_t *nul = ctf_find_nul(at, limit);
		if (loads)
			values[step->slot] = (struct ctf_value){ .bytes = at, .length = nul - at };
		at = nul + 1;
	}
	decoder->at = ((uintptr_t)at - decoder->packet) * 8;
	return true;
}
