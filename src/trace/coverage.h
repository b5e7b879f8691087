/*
 * A recording's coverage says what it could see: which sources were on, when, and which processes
 * each could not reach. It is how a reader tells "this did not happen" from "this was not
 * recorded". The recorder keeps it in a side file, as one JSON object on each line.
 *
 * A source is one of the three names below, or an instrument's.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

#define SOURCE_SYSCALLS "syscalls"
#define SOURCE_KERNEL "kernel" /* its tracepoints and probes */
#define SOURCE_TRACEPOINTS "tracepoints"

/* Some or all of a source's events, being recorded. */
struct coverage_rule {
	const char *source;
	string_vector names, exclusions; /* patterns; an instrument has only "*" */
	const char *filter;		 /* which events must also pass; or NULL */
	const char *bias;		 /* a way in which the source is known to lean; or NULL */
	bool is_tracked;		 /* only in the processes that a session's trackers list */
};

/* All that was on, from this time until the next period. With no rules, recording was stopped. */
struct coverage_period {
	int64_t begin_ns; /* on CLOCK_MONOTONIC, like the events' own timestamps */
	VECTOR(struct coverage_rule) rules;
};

/* How the reason begins for events that the kernel did not report, and so are not counted as lost.
 */
#define LEFT_OUT_BY_KERNEL "the kernel left out at least "

/* A process that a source saw only in part, or not at all. */
struct coverage_miss {
	const char *source;
	int32_t pid;	     /* 0 if it is not about one process */
	const char *program; /* may be empty */
	const char *reason;  /* a clause, such as "it is linked statically" */
	bool is_left_out;    /* the source could not be switched on at all */
};

/** A zeroed one is empty. */
struct coverage {
	VECTOR(struct coverage_period) periods; /* in the order of time */
	VECTOR(struct coverage_miss) misses;
};

/* The strings are the caller's, and are not freed. */
void coverage_period_fini(struct coverage_period *period);
void coverage_fini(struct coverage *coverage);

/** Add a rule that takes no name yet. It stays in place until the next is added. */
struct coverage_rule *coverage_period_add(struct coverage_period *period, const char *source);

/** Whether something that was on in one period is not, or not in the same way, in the next. */
bool coverage_period_drops_any(const struct coverage_period *before,
			       const struct coverage_period *after);

/* A line of the file, with its end. To be freed. */
char *coverage_period_line(const struct coverage_period *period);
char *coverage_miss_line(const struct coverage_miss *miss);

/**
 * Add the file's lines, with their strings in the arena. Those that are damaged are passed over,
 * and the error names the first.
 */
struct error *coverage_parse(struct coverage *coverage, struct arena *arena, const char *text,
			     size_t length);
