/*
 * The span report says how long system calls or spans took, by name. A span is in scope if it began
 * in the range. Those that began before it and were still under way are counted apart.
 */
#pragma once

#include "analysis/reports/report.h"
#include "base/id_map.h"

enum {
	SLOWEST_KEPT = 5
};

struct slow_span {
	int64_t begin_ns;
	uint64_t duration_ns;
	struct thread_label thread;
	struct kept_event begin;
	bool has_result;
	int64_t result;
	char *file;
	/* Set only in a fleet's report, which has no `begin`. */
	const char *host, *fields_json, *fields_text;
};

struct span_row {
	const char *name;
	uint64_t count; /* of calls, all that began; of spans, the complete ones */
	uint64_t errors;
	uint64_t outcomes[SPAN_OUTCOME_COUNT];
	struct distribution durations;	  /* of the complete ones */
	uint64_t repeated_ns;		  /* the part of their total that recursion counts twice */
	uint64_t self_count, self_ns;	  /* of those that have a self time */
	uint64_t under_way, under_way_ns; /* those open as the range began, and their time in it */
	uint64_t unfinished_ns, longest_unfinished_ns; /* until the trace or their thread ended */
	size_t slowest_count;
	struct slow_span slowest[SLOWEST_KEPT]; /* the slowest first */

	/* Only with a batcher. */
	struct batch_sums *batches;
	struct subsample subsample; /* of the durations */

	/* Private to the report: the time counted inside each open span, by inner_key(). */
	struct id_map counted_inside;
};

/**
 * Set `scope`, `is_of_calls` and perhaps `batcher`, and zero the rest. The rows must not outlive
 * the model.
 */
struct span_report {
	const struct report_scope *scope;
	bool is_of_calls;
	string_vector names; /* if any, only these are wanted */
	bool has_rules;
	struct batcher *batcher;	/* may be set, for a comparison */
	VECTOR(struct span_row *) rows; /* once finished: the largest total first */
};

struct model_observer span_report_observer(struct span_report *report);

/** Call it after the last fact. */
void span_report_sort(struct span_report *report);
void span_report_fini(void *sums);
