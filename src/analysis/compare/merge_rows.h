/* From a finished report to a measurement: rows of one name are put together, and get a noise. */
#pragma once

#include "analysis/compare/measured_run.h"
#include "analysis/reports/cpu_report.h"
#include "analysis/reports/heap_report.h"
#include "analysis/reports/lock_report.h"

/** Set the first group and zero the rest. Give it one report, and finish it. */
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

/** Divides the sums, and frees what the tally has. */
void row_merger_finish(struct row_merger *merger, uint64_t divisor);
