/*
 * The clock profiler where perf events are denied. Each thread has a timer on its own CPU clock,
 * and the handler leaves the registers and the top of the stack in a sample buffer. Such a timer
 * fires on the way back to user mode, so it interrupts no system call.
 *
 * The handler makes no system call, and calls nothing that a sanitizer may have wrapped.
 */
#pragma once

#include "arch/registers.h"
#include "inprocess/preload/stacks/readable.h"
#include "inprocess/ring/slots/sample_buffer.h"

#include <signal.h>

#include ARCH_HEADER(timer.h)

/* What the handler would otherwise have to ask the kernel. */
struct sampled_thread {
	pid_t tid;
	char first_name[16], new_name[16]; /* another thread may give the second at any time */
	struct extent stack;
};

/* timer.c */
extern struct sample_buffer *samples;
extern PER_THREAD struct sampled_thread sampled_thread;

/* timer_sample.c */

/** At load, and in the child of a fork. */
void samples_begin_process(void);
void take_sample(const ucontext_t *context, uint64_t periods);

/** Take a note from the buffer, and fill in the time and the thread. NULL if there is no room. */
struct sample_note *take_note(enum note_kind kind);
uint64_t handler_time_ns(void);

/* timer_objects.c */
void objects_begin_process(void);

/** Tell the recorder of each object that the copy points into, unless that was done lately. */
void objects_send_new(const struct stack_copy *copy);

/*
 * timer_signal.c. This is the signal that glibc keeps for setuid(). It lets no program block it,
 * wait for it or handle it, so every signal that a program can use stays the program's alone.
 */
#define SAMPLE_SIGNAL 33

/** Put our handler in front of whatever is there. */
bool signal_claim(void);

/** After a thread was started: glibc installs its own handler along with the first. */
void signal_reclaim(void);

/**
 * Make a signal stack for a thread whose own stack has this size. Its first page is a guard. Its
 * `start` is 0 if there is no memory.
 */
struct extent signal_stack_new(size_t thread_stack_size);
void signal_stack_free(struct extent stack);

/** Have this thread take the signal, on that stack unless it has its own. False if it must not. */
bool signal_begin_thread(struct extent stack);
void signal_end_thread(void);

/** The calling thread's signal stack is about to be this. False if our handler would not fit. */
bool signal_fits(const stack_t *stack);

/* timer.c */
void stop_own_timer(void);
