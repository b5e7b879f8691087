/* Where one span's time went: a tree of parts, in which those of a part add up to it. */
#pragma once

#include "analysis/why/segments.h"
#include "base/map.h"

enum {
	WHY_THREAD_DEPTH = 6,	 /* threads that a chain is followed through */
	WHY_STRETCH_LIMIT = 200, /* kept of each part */
};

enum part_kind {
	PART_QUEUED, /* for its thread; its parts are what that thread did instead */
	PART_RUNNING,
	PART_CPU_WAIT,
	PART_BLOCKED,
	PART_UNKNOWN,
	TOP_PART_KINDS,

	/* Of a blocked part. The parts of the first two are what their thread did. */
	PART_HELD = TOP_PART_KINDS,
	PART_WOKEN,
	PART_NO_CAUSE, /* the lock is between holders, or no thread ended the wait */

	PART_BEHIND, /* of a wait for a CPU: a thread that had it, or none if that is unknown */

	/* Of a running or unknown part. */
	PART_CALL,
	PART_FUNCTION,
	PART_UNSAMPLED,
};

/** What tells a part from the others of its parent. Anything may be 0 or NULL. */
struct part_key {
	struct why_part *parent;
	const struct fact *request; /* another span, that the thread was working on */
	uint64_t lock_address;
	uint32_t kind, thread;
	uint32_t call, file, function, lock_name; /* texts */
	uint32_t lock_kind;
	uint32_t stack; /* a number in the facts' names */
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

/** What the trace would have needed, as bits. */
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
	double percentile; /* without an id */
	bool has_begin;	   /* only a span that begins at begin_ns will do */
	int64_t begin_ns;
};

/** Zero it. It lives no longer than the facts. */
struct why {
	struct facts *facts;
	const struct fact_span_kind *kind;
	struct fact span;
	enum span_outcome outcome;
	uint64_t count, faster_count, median_ns; /* of the complete spans of its name */
	uint64_t id_matches;			 /* spans with the id that was asked for */
	struct fact longest_unfinished;		 /* of its name; zero if none is */
	segment_vector segments;
	struct why_part whole;
	uint64_t time_ns[TOP_PART_KINDS];
	uint32_t gaps;

	struct fact_index index;
	struct map parts;
	struct id_map stacks;
	struct arena *arena;
};

#define AUTO_WHY __attribute__((cleanup(why_fini)))

struct error *why_ask(struct why *why, struct facts *facts, const struct why_question *question);
void why_fini(struct why *why);

/** The kind that a name means, with or without its provider. */
struct error *find_span_kind(const struct facts *facts, const char *name,
			     const struct fact_span_kind **kind);

struct span_search {
	const char *name;
	uint64_t least_ns, below_ns; /* how long they took */
	struct stretch begins;	     /* its end is left out */
	size_t limit;
};

/** Complete ones, the slowest first, with their texts in the arena. *count has no limit. */
struct error *find_slowest_spans(struct facts *facts, struct arena *arena,
				 const struct span_search *search, fact_vector *spans,
				 uint64_t *count);

/** Sets the kind, the span, its outcome and the counts. */
struct error *why_choose_span(struct why *why, const struct why_question *question);

struct id_text {
	char text[FACT_TEXT_BYTES + 1];
};

/** As --id takes it. */
struct id_text span_id_text(const struct fact *span);
