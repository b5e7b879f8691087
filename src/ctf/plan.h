/*
 * A plan is a list of steps that decodes some scopes. It is compiled once, so that the decoder
 * walks no type: neighbouring fields of fixed size form a run, which costs one alignment and one
 * bounds check, and whose fields are then loaded from constant offsets, or not at all.
 */
#pragma once

#include "ctf/metadata.h"

enum ctf_opcode {
	CTF_OP_END,
	CTF_OP_RUN,	    /* align by `mask`, and step over `size` bits */
	CTF_OP_LOAD,	    /* little-endian bits under `mask`, from byte `offset` of the run */
	CTF_OP_LOAD_TEXT,   /* at most `size` bytes, from byte `offset` of the run */
	CTF_OP_LOAD_SCALAR, /* any other number, from bit `offset` of the run */
	CTF_OP_STRING,	    /* UTF-8 up to a NUL */
	CTF_OP_ROLES,	    /* act on the roles of the integer just decoded */
	CTF_OP_FIELD,	    /* anything else; `branches` has a plan for each member */
	CTF_OP_SKIP_ARRAY,  /* step over a sequence of plain numbers */
};

struct ctf_op {
	uint8_t code;
	uint8_t shift;
	uint32_t slot;
	uint32_t offset;
	uint32_t size;
	union {
		struct {
			uint64_t mask;
			uint64_t sign_bit; /* 0 if unsigned */
		};
		struct {
			const struct ctf_field *field;
			const struct ctf_op **branches; /* NULL for an array of plain numbers */
		};
	};
};

/**
 * Nearly every event of LTTng's layout starts with a small id and the low bits of the time, which
 * one load gives. `bits` is 0 if the stream's header has no such form.
 */
struct ctf_short_header {
	uint32_t bits;
	uint32_t time_shift;
	uint64_t alignment_mask;
	uint64_t id_mask;
	uint64_t last_id; /* a higher one announces the long form */
	uint64_t time_mask;
	uint32_t id_slot; /* a payload may depend on the id */
};

struct ctf_stream_plans {
	struct ctf_short_header short_header;
	const struct ctf_op *event_header;
	const struct ctf_op *packet_context;
};

static inline uint64_t ctf_low_bits(uint64_t count)
{
	return count >= 64 ? UINT64_MAX : (1ULL << count) - 1;
}

/** These compile on first use, into the metadata's arena. */
const struct ctf_op *ctf_plan_packet_header(struct ctf_metadata *metadata);
const struct ctf_stream_plans *ctf_plan_stream(struct ctf_metadata *metadata,
					       struct ctf_stream_class *class);

/** All that follows an event's header. Without `loads_values`, it only finds the event's end. */
const struct ctf_op *ctf_plan_event(struct ctf_metadata *metadata,
				    const struct ctf_event_class *class, bool loads_values);
