/*
 * Turns a finished report into a measurement. Addresses differ between runs, so rows can only be
 * matched by name: the report's rows of one name are merged, and each gets an estimate of its
 * noise.
 */
#pragma once

#include "analysis/compare/measured_run.h"
#include "analysis/reports/cpu_report.h"
#include "analysis/reports/heap_report.h"
#include "analysis/reports/lock_report.h"

/** Set `metric`, `batcher`, `arena` and `out`, and zero `sums`. Merge one report, then finish. */
struct row_merger {
	const struct metric *metric;
	const struct batcher *batcher; /* the report's */
	struct arena *arena;	       /* for what `out` points to */
	struct measurement *out;

	struct map sums; /* by name */
};

void merge_cpu_rows(struct row_merger *merger, const struct cpu_report *report);
void merge_span_rows(struct row_merger *merger, const struct span_report *report);
void merge_heap_rows(struct row_merger *merger, const struct heap_report *report);
void merge_lock_rows(struct row_merger *merger, const struct lock_report *report);

/** Divide the sums, turn them into estimates, and free the merger's memory. */
void row_merger_finish(struct row_merger *merger, uint64_t divisor);
