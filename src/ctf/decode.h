/* Runs plans over the bytes of one packet. Every read is checked against `limit`. */
#pragma once

#include "ctf/plan.h"

enum {
	/* Readable bytes that must follow `limit`, so that any field can be loaded by whole words.
	 */
	CTF_PADDING_BYTES = 64,
	/* Of an event in its file, and again of its array elements in memory, at 16 bytes a value.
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
enum ctf_status ctf_decode(struct ctf_decoder *decoder, const struct ctf_op *plan);

/** Completes "the event ..." */
const char *ctf_status_text(enum ctf_status status);
