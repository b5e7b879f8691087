/*
 * Catching every signal that would end this process, so that none costs a recording. They are
 * caught rather than ignored or blocked, which the programs that we start would inherit.
 */
#pragma once

#include "base/format/units.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* One request to end may arrive twice in this time, as from `timeout`, or also through sudo. */
#define SAME_INTERRUPT_NS (100 * NS_PER_MS)

/* The kernel's SIGRTMIN. The C library's lies above the signals that it keeps for itself. */
#define FIRST_QUEUED_SIGNAL 32

/** Runs in a handler, in any thread, with every signal blocked. */
typedef void signal_fn(const siginfo_t *info);

enum signal_range {
	SIGNALS_UNEXPECTED, /* those that would end us, except interrupts and ignored ones */
	SIGNALS_FATAL,	    /* those and the interrupts, though not SIGHUP under nohup */
	SIGNALS_ALL,	    /* every one that can be caught, even if it was ignored or blocked */
};

/**
 * `on_signal` may be NULL. It does not hear of SIGCHLD, nor of the SIGPIPE or SIGXFSZ of a write of
 * ours, which simply fails. A fault of our own still ends us.
 */
void signals_catch(enum signal_range range, signal_fn *on_signal);

/** In a child: go back to the actions and the mask that this process started with. */
void signals_restore(void);

/** Whether it was ignored when this process started. Valid after signals_catch(). */
bool signal_was_ignored(int signal);

/** One that asks a program to end: SIGINT, SIGTERM, SIGHUP or SIGQUIT. */
bool signal_is_interrupt(int signal);

/** Stop or end as this signal does by default. */
void signal_act_by_default(int signal);

/** Start a thread that leaves signals to the main one. Returns as pthread_create() does. */
int thread_start_without_signals(pthread_t *thread, void *(*body)(void *), void *argument);
