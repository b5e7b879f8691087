/* From a finished report to a measurement: rows of one name are put together, and get a noise. */
#pragma once

#include "analysis/compare/measured_run.h"
#include "analysis/reports/cpu_report.h"
#include "analysis/reports/heap_report.h"
#include "analysis/reports/lock_report.h"

/** Set the first group and zero the rest. Give it one report, and finish it. */
struct tally {
	const struct metric *metric;
	const struct batcher *batcher; /* the report's */
	struct arena *arena;	       /* for what `out` points to */
	struct measurement *out;

	struct map sums; /* by name */
};

void tally_cpu(struct tally *tally, const struct cpu_report *report);
void tally_spans(struct tally *tally, const struct span_report *report);
void tally_heap(struct tally *tally, const struct heap_report *report);
void tally_locks(struct tally *tally, const struct lock_report *report);

/** Divides the sums, and frees what the tally has. */
void tally_finish(struct tally *tally, uint64_t divisor);
