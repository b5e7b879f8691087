/*
 * A tray is shared memory in which the timer and the Java agent leave samples for the recorder.
 * Unlike a ring, it needs no tracer in the program, and its writers make no system call. Helper and
 * recorder are always of one release.
 */
#pragma once

#include "base/compiler.h"
#include "inprocess/ring/slots/slots.h"

/* In the environment: the path of each one's tray. */
#define TIMER_TRAY_VARIABLE "TRACELIGHT_TIMER_TRAY"
#define JAVA_TRAY_VARIABLE "TRACELIGHT_JAVA_TRAY"

#define TRAY_SLOT_COUNT 1024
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

struct note {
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

struct tray {
	uint64_t period_ns;
	uint32_t stack_size;
	uint32_t body_limit; /* up to NOTE_BODY_LIMIT; a slot ends there */
	uint32_t is_closed;
	uint64_t lost;
	uint64_t program_count; /* that have joined */
	uint32_t states[TRAY_SLOT_COUNT];
	_Alignas(4096) char slots[];
};

/** The size of a tray with this many slots, and so the offset of the next. */
static inline size_t tray_size(uint32_t body_limit, int slot_count)
{
	return sizeof(struct tray) +
	       ALIGN_UP((size_t)NOTE_HEADER_SIZE + body_limit, 64) * slot_count;
}

static inline struct note *tray_note(struct tray *tray, uint32_t body_limit, int slot)
{
	return (struct note *)((char *)tray + tray_size(body_limit, slot));
}

/** Put memory behind one more of the first slots. False if there is none, or no room. */
bool tray_add_slot(struct tray *tray, uint32_t body_limit, int slot_count);

/* The rest is for helpers. */

/** Map as much of the tray that the variable names as the program can spare. NULL if none. */
struct tray *tray_join(const char *variable);

/** Unless a slot is free. Not for a signal handler. */
void tray_make_room(struct tray *tray);

/** With the rest of its header zeroed. NULL, and a loss, if there is no room. */
struct note *tray_take(struct tray *tray, enum note_kind kind);
void tray_leave(struct tray *tray, const struct note *note);

static inline bool tray_is_closed(const struct tray *tray)
{
	return __atomic_load_n(&tray->is_closed, __ATOMIC_RELAXED);
}
