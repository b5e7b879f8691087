/*
 * A tray is shared memory in which the timer and the Java agent leave samples for the recorder.
 * Unlike a ring, it needs no tracer in the program. A writer takes any free slot or counts a loss,
 * so it never waits and may be a signal handler. Helper and recorder are always of one release.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In the environment: the path of each one's tray. */
#define TIMER_TRAY_VARIABLE "TRACELIGHT_TIMER_TRAY"
#define JAVA_TRAY_VARIABLE "TRACELIGHT_JAVA_TRAY"

#define TRAY_SLOT_COUNT 1024
#define TRAY_SLOT_SIZE (64U << 10)
#define NOTE_HEADER_SIZE 64
#define NOTE_BODY_LIMIT (TRAY_SLOT_SIZE - NOTE_HEADER_SIZE)

/* The timer lists its process's mappings again this often, so older lists can be dropped. */
#define LISTING_LIFE_NS 1000000000ULL

enum slot_state {
	SLOT_UNUSED, /* there may be no memory behind it */
	SLOT_FREE,
	SLOT_TAKEN,
	SLOT_READY,
};

enum note_kind {
	NOTE_MAPPINGS,	  /* the lines of /proc/self/maps that are of code */
	NOTE_STACK_COPY,  /* struct registers, and then the stack */
	NOTE_JAVA_FRAMES, /* for each, innermost first: a 32-bit line, the method and the file */
};

struct note {
	uint32_t kind;
	uint32_t size; /* of the body */
	uint64_t time_ns;
	uint64_t period_ns;
	uint32_t cpu, pid_namespace;
	int32_t pid, tid;
	char name[16];
	uint32_t is_cut;
	_Alignas(8) char body[NOTE_BODY_LIMIT];
};

struct tray {
	uint64_t period_ns;
	uint32_t stack_size;
	uint32_t is_closed;
	uint64_t lost;
	uint64_t program_count; /* that have joined */
	uint32_t states[TRAY_SLOT_COUNT];
	_Alignas(4096) struct note notes[TRAY_SLOT_COUNT];
};

_Static_assert(sizeof(struct note) == TRAY_SLOT_SIZE, "each slot is whole pages");

/* The rest is for helpers. */

/** Map the tray that the variable names. NULL if there is none. Keeps no descriptor. */
struct tray *tray_join(const char *variable);

/** With its time and the calling thread's identity, and an empty body. NULL if there is no room. */
struct note *tray_take(struct tray *tray, enum note_kind kind);
void tray_leave(struct tray *tray, const struct note *note);

static inline bool tray_is_closed(const struct tray *tray)
{
	return __atomic_load_n(&tray->is_closed, __ATOMIC_RELAXED);
}
