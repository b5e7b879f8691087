/*
 * A plan is a list of steps that decodes some scopes. It is compiled once, so that the decoder
 * walks no type: neighbouring fields of fixed size form a run, which costs one alignment and one
 * bounds check, and whose fields are then loaded from constant offsets, or not at all.
 */
#pragma once

#include "ctf/metadata/metadata.h"

/** A field at a constant place in its run: a little-endian number, or text of a fixed size. */
struct ctf_load {
	uint32_t offset;       /* bytes into the run */
	uint32_t value_offset; /* bytes into the values, which saves a shift */
	union {
		uint64_t mask;
		uint64_t text_bytes;
	};
	union {
		uint64_t sign_bit; /* 0 if unsigned */
		uint32_t end_bit;  /* 1 << text_bytes, if the text fits one block; else 0 */
	};
};

/** What follows a step's run. */
enum ctf_tail {
	CTF_TAIL_END,
	CTF_TAIL_NONE,
	CTF_TAIL_STRING,     /* UTF-8 up to a NUL */
	CTF_TAIL_ROLES,	     /* act on the roles of the integer just decoded */
	CTF_TAIL_FIELD,	     /* any other field */
	CTF_TAIL_SKIP_ARRAY, /* step over an array of plain numbers */
};

/** A run, which may be empty, and then one thing that cannot be part of a run. */
struct ctf_step {
	uint64_t alignment_mask;
	uint64_t bits;
	const struct ctf_load *loads, *numbers_end, *texts_end; /* numbers, then texts */
	enum ctf_tail tail;
	uint32_t slot;
	const struct ctf_field *field;
	const struct ctf_step **branches; /* a plan for each member; NULL for plain numbers */
};

/**
 * LTTng's event headers, which most traces have, and which need no plan: a small id and the low
 * bits of the time in one word, or an escape followed by both in full. Zeroed for any other header.
 */
struct ctf_lttng_header {
	uint64_t alignment_mask;
	uint64_t id_mask; /* all ones is the escape */
	uint64_t time_shift, time_mask;
	uint64_t short_bits, long_bits;
	uint64_t long_id_offset, long_time_offset; /* bytes, to 32 and to 64 bits */
};

/** As much of a packed plan as it takes to find an event's end, one load away from its id. */
struct ctf_outline {
	bool is_packed;
	uint32_t first_bytes;
	const struct ctf_step *after_string; /* NULL if no string follows those bytes */
};

struct ctf_stream_plans {
	struct ctf_lttng_header lttng_header;
	/* By id: the classes that may be reached through that header, once planned; else NULL. */
	const struct ctf_event_class **quick_classes;
	struct ctf_outline *outlines; /* of the same classes */
	uint64_t quick_class_count;
	uint32_t most_slots; /* of any class planned so far */
	const struct ctf_step *event_header;
	const struct ctf_step *packet_context;
};

static inline uint64_t ctf_low_bits(uint64_t count)
{
	return count >= 64 ? UINT64_MAX : (1ULL << count) - 1;
}

/** These compile on first use, into the metadata's arena. */
const struct ctf_step *ctf_plan_packet_header(struct ctf_metadata *metadata);
struct ctf_stream_plans *ctf_plan_stream(struct ctf_metadata *metadata,
					 struct ctf_stream_class *class);

/**
 * Sets class->plan, for all after the header. If no field is wanted, it only finds the end. The
 * plan is packed if it is just runs of whole bytes with strings between them, and no padding.
 */
void ctf_plan_event(struct ctf_metadata *metadata, struct ctf_event_class *class);
