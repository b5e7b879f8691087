/*
 * The "host" is the recorder as a running collector sees it: its settings, and the functions by
 * which the collector emits events. Those go through a ring, like all other events.
 */
#pragma once

#include "record/stacks/stacks.h"
#include "trace/instruments/dtracelet.h"

#include <sys/types.h>

/* Where and when an event happened. Ids are as the thread itself sees them. */
struct collected_origin {
	uint64_t time_ns; /* on CLOCK_MONOTONIC; must not go back within one CPU */
	uint32_t cpu;
	int32_t pid, tid;
	uint32_t pid_namespace; /* 0 for the recorder's own */
	char name[16];
};

/* The value of one field of an event. A sequence follows the field that holds its length. */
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

struct collector_host {
	const struct dtracelet *instrument; /* its packet N is declared already, as class N */
	pid_t pid;			    /* of -p; 0 otherwise */
	const char *program;		    /* of the command, as execvp takes it; or NULL */
	bool is_whole_system;
	struct sampling sampling;
	uint64_t kernel_buffer_size; /* for each CPU, as the user's options give it */
	bool allows_slow_polls;	     /* the collection sets it if a poll every 10 ms is enough */
	struct stack_store *stacks;  /* the recorder writes what is added to it */

	uint32_t (*declare)(struct collector_host *host, const struct schema_event *event);
	void (*emit)(struct collector_host *host, uint32_t class_index,
		     const struct collected_origin *origin, const struct collected_value *values);
	void (*lose)(struct collector_host *host, uint32_t cpu, uint64_t count);
	/** The user sees it when recording ends, and whenever the trace is read. */
	void (*warn)(struct collector_host *host, const char *format, ...) PRINTF_LIKE(2, 3);
	/** The instrument saw only a part of this process, or none of it: see folder_miss(). */
	void (*miss)(struct collector_host *host, pid_t pid, const char *program,
		     const char *format, ...) PRINTF_LIKE(4, 5);
};
