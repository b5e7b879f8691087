/*
 * A sample buffer is a table of slots (slots.h) in which the timer helper or the Java agent leaves
 * samples for the recorder. Each message is called a note. Unlike a ring, it needs no tracer
 * library in the program, and its writers make no system call. A helper and its recorder are always
 * of one release, so this layout may change freely.
 */
#pragma once

#include "base/compiler.h"
#include "inprocess/ring/slots/slots.h"

/* The environment variables that hold the paths of the two helpers' buffers. */
#define TIMER_SAMPLES_VARIABLE "TRACELIGHT_TIMER_SAMPLES"
#define JAVA_SAMPLES_VARIABLE "TRACELIGHT_JAVA_SAMPLES"

#define SAMPLE_SLOT_COUNT 1024
#define NOTE_HEADER_SIZE 64
#define NOTE_BODY_LIMIT ((64U << 10) - NOTE_HEADER_SIZE)

/* The timer names the objects that it meets again this often, so older lists can be dropped. */
#define LISTING_LIFE_NS 1000000000ULL

enum note_kind {
	/* For each loaded object: a handover_object, with its address as `place`, and a path. */
	NOTE_OBJECTS,
	/* A `struct registers`, and then the top of the stack. */
	NOTE_STACK_COPY,
	/* For each frame, innermost first: a 32-bit line, the method and the file. */
	NOTE_JAVA_FRAMES,
};

struct sample_note {
	uint32_t kind;
	uint32_t size; /* of the body */
	uint64_t time_ns;
	union {
		uint64_t period_ns;
		/* In NOTE_OBJECTS. A higher one cancels the process's earlier lists. */
		uint64_t generation;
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

/** The size of a buffer with this many slots, which is also the offset of the next slot. */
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

/** Add a slot, unless one is free. Not for a signal handler. */
void sample_buffer_make_room(struct sample_buffer *buffer);

/** Take a free slot, with its header zeroed. If there is none, count a loss and give NULL. */
struct sample_note *sample_buffer_take(struct sample_buffer *buffer, enum note_kind kind);
void sample_buffer_commit(struct sample_buffer *buffer, const struct sample_note *note);

static inline bool sample_buffer_is_closed(const struct sample_buffer *buffer)
{
	return __atomic_load_n(&buffer->is_closed, __ATOMIC_RELAXED);
}
