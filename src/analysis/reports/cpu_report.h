/* Where CPU time went: the profilers' samples, summed by stack and by function. */
#pragma once

#include "analysis/reports/batches.h"
#include "analysis/reports/report_scope.h"
#include "base/arena.h"
#include "base/id_map.h"

struct cpu_share {
	uint64_t samples, time_ns;
};

struct cpu_stack {
	const struct stack *stack;
	struct cpu_share share;
	struct batch_sums *batches; /* with a slicer */
};

struct cpu_function {
	const struct frame *frame;			 /* at the line that has most of its time */
	struct cpu_share self, total;			 /* recursion counts once */
	bool is_inlined;				 /* wherever it was seen */
	struct batch_sums *self_batches, *total_batches; /* with a slicer */

	/* The report's own. */
	uint64_t line_ns;
	const struct cpu_stack *counted_for;
};

/** Set the first member and zero the rest. It lives no longer than the model. */
struct cpu_report {
	const struct report_scope *scope;
	struct batcher *batcher; /* may be set, for a comparison */
	bool has_any;		 /* in the trace, if not in scope */
	struct cpu_share all;
	uint64_t shortest_period_ns;
	uint64_t replaced_samples;	   /* native ones, of threads that have Java samples */
	VECTOR(struct cpu_stack *) stacks; /* once finished: the heaviest first */

	/* Once finished. */
	struct cpu_share cut;
	VECTOR(struct cpu_function *) functions; /* by self time, then total */

	struct arena *arena;
	struct id_map by_stack;
};

#define AUTO_CPU_REPORT __attribute__((cleanup(cpu_report_fini)))

void cpu_report_observe(struct cpu_report *report, struct model *model);

/** In place of observing: samples that were summed elsewhere. */
void cpu_report_add(struct cpu_report *report, const struct stack *stack, struct cpu_share share,
		    uint64_t shortest_period_ns);

/** After model_finish(). */
void cpu_report_finish(struct cpu_report *report);
void cpu_report_fini(struct cpu_report *report);
