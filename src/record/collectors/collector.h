/*
 * An instrument is an XML definition, and a collector is the C code behind it. A collector may do
 * any of three things: have a helper library preloaded into the command, switch on tracepoints, and
 * run a "collection", which is code that the recorder polls and that emits events through host.h.
 *
 * To add one, define a struct collector, list it in collector.c, and name it in an instrument.
 */
#pragma once

#include "record/collectors/host.h"

/* All run on the recorder's thread, and all but `open` and `close` may be NULL. */
struct collection_operations {
	/** Before anything is traced. The host outlives the state. */
	struct error *(*open)(struct collector_host *host, void **state);
	/** `pid` is the command before its exec, the process given to -p, or 0 for -a. */
	struct error *(*start)(void *state, pid_t pid);
	/** Called before a poll for each message in the inbox. Messages are untrusted. */
	void (*receive)(void *state, const void *message, size_t size);
	/** Called every 1 to 10 ms, and once after `stop`, to emit everything up to now. */
	void (*poll)(void *state);
	/** A new chunk or snapshot begins: emit again what later events will refer to. */
	void (*dump_state)(void *state);
	void (*stop)(void *state);
	void (*close)(void *state);
};

struct collector {
	const char *name; /* as in <collector name="..."/> */
	/** Why it cannot run here; NULL if it can. May be NULL. */
	struct error *(*check)(void);
	const char *helper; /* a file of inprocess/preload for LD_PRELOAD, so it needs a command */
	/* Patterns, each list ending with NULL. The kernel's are left out without the privilege. */
	const char *const *tracepoints, *const *kernel_events, *const *syscalls;
	/* The helper's tracepoint whose events go to `receive`, and not into the trace. */
	const char *inbox;
	const struct collection_operations *collection;
	const char *bias; /* for the coverage: a way in which its figures are known to lean */
};

/** The one that the instrument names; for a script, the one that runs D. */
struct error *collector_for(const struct dtracelet *instrument, const struct collector **out);

/** What the coverage calls it. A copy of a built-in instrument is the same source. */
const char *instrument_source(const struct dtracelet *instrument);
