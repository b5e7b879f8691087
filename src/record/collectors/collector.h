/*
 * A collector is the code behind an instrument. It may have a helper loaded into the command,
 * switch on tracepoints, and run a collection inside the recorder, in any combination.
 */
#pragma once

#include "instruments/dtracelet.h"
#include "instruments/stacks.h"

#include <sys/types.h>

/* Where and when an event happened. Ids are as the thread itself sees them. */
struct collected_origin {
	uint64_t time_ns; /* on CLOCK_MONOTONIC; must not go back within one CPU */
	uint32_t cpu;
	int32_t pid, tid;
	uint32_t pid_namespace; /* 0 for the recorder's own */
	char name[16];
};

/* One for each field. A sequence follows the field that holds its length. */
struct collected_value {
	union {
		uint64_t number;
		double real;
		const char *text;
		const void *elements;
	};
};

/* How often the profilers sample, and how much of a stack is copied for unwinding. */
struct sampling {
	uint64_t period_ns;
	uint32_t stack_size;
};

#define SAMPLE_RATE_LIMIT 20000
#define STACK_SIZE_LIMIT (63 << 10) /* the size of a perf record has 16 bits */
#define DEFAULT_SAMPLING ((struct sampling){ NS_PER_MS, 16 << 10 })

/* The recorder, as a collection sees it. What is emitted goes through a ring, like all events. */
struct collector_host {
	const struct dtracelet *instrument; /* its packet N is declared already, as class N */
	pid_t pid;			    /* of -p; 0 otherwise */
	const char *program;		    /* of the command, as execvp takes it; or NULL */
	bool is_whole_system;
	struct sampling sampling;
	uint64_t kernel_buffer_size; /* for each CPU, as the user's options give it */
	bool is_unhurried; /* for the collection to set: a poll every 10 ms is always enough */
	struct stack_store *stacks; /* the recorder writes what is added to it */

	uint32_t (*declare)(struct collector_host *host, const struct schema_event *event);
	void (*emit)(struct collector_host *host, uint32_t class_index,
		     const struct collected_origin *origin, const struct collected_value *values);
	void (*lose)(struct collector_host *host, uint32_t cpu, uint64_t count);
	/** Told to the user at the end, and by every reader of the trace. */
	void (*warn)(struct collector_host *host, const char *format, ...) PRINTF_LIKE(2, 3);
	/** The instrument saw only a part of this process, or none of it: see folder_miss(). */
	void (*miss)(struct collector_host *host, pid_t pid, const char *program,
		     const char *format, ...) PRINTF_LIKE(4, 5);
};

/* All run on the recorder's thread, and all but `open` and `close` may be NULL. */
struct collection_operations {
	/** Before anything is traced. The host outlives the state. */
	struct error *(*open)(struct collector_host *host, void **state);
	/** `pid` is the command, which has yet to call exec; or that of -p; or 0 for -a. */
	struct error *(*start)(void *state, pid_t pid);
	/** Before a poll, each message that has come to the inbox. Any program may have sent it. */
	void (*receive)(void *state, const void *message, size_t size);
	/** Every 1 to 10 ms, and once after `stop`: emit everything up to the present. */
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
	const char *helper; /* a file of src/preload for LD_PRELOAD, so it needs a command */
	/* Patterns, each list ending with NULL. The kernel's are left out without the privilege. */
	const char *const *tracepoints, *const *kernel_events, *const *syscalls;
	const char *inbox; /* a tracepoint of the helper, for `receive`: see session/inbox.h */
	const struct collection_operations *collection;
	const char *bias; /* for the coverage: a way in which its figures are known to lean */
};

/** The one that the instrument names; for a script, the one that runs D. */
struct error *collector_for(const struct dtracelet *instrument, const struct collector **out);

/** What the coverage calls it. A copy of a built-in instrument is the same source. */
const char *instrument_source(const struct dtracelet *instrument);
