/*
 * A sample buffer is shared memory in which the timer and the Java agent leave samples for the
 * recorder. Unlike a ring, it needs no tracer in the program, and its writers make no system call.
 * Helper and recorder are always of one release.
 */
#pragma once

#include "base/compiler.h"
#include "inprocess/ring/slots/slots.h"

/* In the environment: the path of each one's buffer. */
#define TIMER_SAMPLES_VARIABLE "TRACELIGHT_TIMER_SAMPLES"
#define JAVA_SAMPLES_VARIABLE "TRACELIGHT_JAVA_SAMPLES"

#define SAMPLE_SLOT_COUNT 1024
#define NOTE_HEADER_SIZE 64
#define NOTE_BODY_LIMIT ((64U << 10) - NOTE_HEADER_SIZE)

/* The timer names the objects that it meets again this often, so older lists can be dropped. */
#define LISTING_LIFE_NS 1000000000ULL

enum note_kind {
	NOTE_OBJECTS, /* for each, a struct handover_object with its address as `place`, and a path
		       */
	NOTE_STACK_COPY,  /* struct registers, and then the stack */
	NOTE_JAVA_FRAMES, /* for each, innermost first: a 32-bit line, the method and the file */
};

struct sample_note {
	uint32_t kind;
	uint32_t size; /* of the body */
	uint64_t time_ns;
	union {
		uint64_t period_ns;
		uint64_t
			generation; /* of objects: a higher one voids the process's earlier notes */
	};
	uint32_t cpu, pid_namespace;
	int32_t pid, tid;
	char name[16];
	uint32_t is_cut;
	uint32_t is_in_generated_code;
	_Alignas(8) char body[NOTE_BODY_LIMIT];
};

struct sample_buffer {
	uint64_t period_ns;
	uint32_t stack_size;
	uint32_t body_limit; /* up to NOTE_BODY_LIMIT; a slot ends there */
	uint32_t is_closed;
	uint64_t lost;
	uint64_t program_count; /* that have joined */
	uint32_t states[SAMPLE_SLOT_COUNT];
	_Alignas(4096) char slots[];
};

/** The size of a sample buffer with this many slots, and so the offset of the next. */
static inline size_t sample_buffer_size(uint32_t body_limit, int slot_count)
{
	return sizeof(struct sample_buffer) +
	       ALIGN_UP((size_t)NOTE_HEADER_SIZE + body_limit, 64) * slot_count;
}

static inline struct sample_note *sample_buffer_note(struct sample_buffer *buffer,
						     uint32_t body_limit, int slot)
{
	return (struct sample_note *)((char *)buffer + sample_buffer_size(body_limit, slot));
}

/** Put memory behind one more of the first slots. False if there is none, or no room. */
bool sample_buffer_add_slot(struct sample_buffer *buffer, uint32_t body_limit, int slot_count);

/* The rest is for helpers. */

/** Map as much of the buffer that the variable names as the program can spare. NULL if none. */
struct sample_buffer *sample_buffer_join(const char *variable);

/** Unless a slot is free. Not for a signal handler. */
void sample_buffer_make_room(struct sample_buffer *buffer);

/** With the rest of its header zeroed. NULL, and a loss, if there is no room. */
struct sample_note *sample_buffer_take(struct sample_buffer *buffer, enum note_kind kind);
void sample_buffer_commit(struct sample_buffer *buffer, const struct sample_note *note);

static inline bool sample_buffer_is_closed(const struct sample_buffer *buffer)
{
	return __atomic_load_n(&buffer->is_closed, __ATOMIC_RELAXED);
}
