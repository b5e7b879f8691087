/*
 * `why` explains where one span's time went. The answer is a tree of "parts", in which the children
 * of a part add up to it. The top parts say whether the span was queued, running, waiting for a CPU
 * or blocked. Below a wait is the thread that it waited for, and below that is what that thread was
 * doing meanwhile, and so on down the chain.
 *
 * why_ask() chooses the span (choose_span.c), loads the facts of its time (fact_index.h), finds
 * which thread had it when (segments.h), and then walks along those threads (why.c).
 */
#pragma once

#include "analysis/why/segments.h"
#include "base/map.h"

enum {
	WHY_THREAD_DEPTH = 6,	 /* how many threads a chain of waits is followed through */
	WHY_STRETCH_LIMIT = 200, /* how many stretches of time each part keeps */
};

enum part_kind {
	/*
	 * Waiting for its next thread to take it up. The children are what that thread did instead.
	 */
	PART_QUEUED,
	PART_RUNNING,
	PART_CPU_WAIT,
	PART_BLOCKED,
	PART_UNKNOWN,
	TOP_PART_KINDS,

	/*
	 * The children of a blocked part: the lock's holder, or the thread that ended the sleep.
	 * The children of those two are what that thread did.
	 */
	PART_HELD = TOP_PART_KINDS,
	PART_WOKEN,
	PART_NO_CAUSE, /* the lock is between holders, or no thread ended the wait */

	/* The child of a wait for a CPU: the thread that had the CPU, or thread 0 if unknown. */
	PART_BEHIND,

	/* The children of a running or unknown part. */
	PART_CALL,
	PART_FUNCTION,
	PART_UNSAMPLED,
};

/** What tells a part from its siblings. Members that do not apply are 0 or NULL. */
struct part_key {
	struct why_part *parent;
	const struct fact *request; /* another span, which the thread was working on */
	uint64_t lock_address;
	const char *call, *file, *function, *lock_name; /* from index_text() */
	const struct stack *stack;			/* from why_stack() */
	uint64_t lock_kind;
	uint32_t kind, thread;
};

struct stretch {
	int64_t begin_ns, end_ns;
};

struct why_part {
	struct part_key key;
	uint64_t time_ns;
	uint64_t samples;
	const struct stack *stack;	  /* may be NULL */
	VECTOR(struct stretch) stretches; /* none for functions, whose times are estimates */
	VECTOR(struct why_part *) parts;  /* the longest first */
};

/** What the trace lacks that would have explained more. These number the bits of `gaps`. */
enum why_gap {
	GAP_SCHEDULING,
	GAP_CALLS,
	GAP_SAMPLES,
	GAP_LOCKS,
	GAP_BLOCK_STACKS,
	GAP_COUNT,
};

struct why_question {
	const char *name;
	const char *id;	   /* or NULL; of several spans that have it, the slowest is taken */
	double percentile; /* chooses the span if there is no id */
	bool has_begin;	   /* only a span that begins at begin_ns will do */
	int64_t begin_ns;
};

/** An answer. It starts zeroed, and must not outlive the traces. */
struct why {
	struct trace_set *traces;
	struct fact_span_kind kind;
	struct fact span;
	struct text fields; /* of its beginning, as in `a = 1, b = "two"` */
	enum span_outcome outcome;
	uint64_t count, faster_count, median_ns; /* of the complete spans of its name */
	uint64_t id_matches;			 /* how many spans have the id that was asked for */
	struct fact longest_unfinished;		 /* of its name; zero if none is */
	segment_vector segments;
	struct why_part whole;
	uint64_t time_ns[TOP_PART_KINDS];
	uint32_t gaps;
	string_vector coverage_gaps;

	struct fact_index index;
	struct map parts, stacks_by_lines;
	struct id_map stacks;
	struct arena *arena;
};

struct error *why_ask(struct why *why, struct trace_set *traces,
		      const struct why_question *question);
void why_fini(struct why *why);

struct span_search {
	const char *name;
	uint64_t least_ns, below_ns; /* how long they took */
	struct stretch begins;	     /* when they began; the end is exclusive */
	size_t limit;
};

struct found_span {
	int64_t begin_ns;
	uint64_t duration_ns;
	struct id_text id;
};

typedef VECTOR(struct found_span) found_span_vector;

/**
 * Find the slowest complete spans that match, slowest first. *count
 * becomes the number of all that match, however low the limit.
 */
struct error *find_slowest_spans(struct trace_set *traces, const struct span_search *search,
				 found_span_vector *spans, uint64_t *count);

/** Choose the span that a question is about, and set its kind, outcome and counts in `why`. */
struct error *why_choose_span(struct why *why, const struct why_question *question);
