/*
 * The CPU report says where CPU time went. It sums the profilers' samples by stack, and then the
 * stacks by function.
 */
#pragma once

#include "analysis/reports/report.h"
#include "base/arena.h"
#include "base/id_map.h"

struct cpu_share {
	uint64_t samples, time_ns;
};

struct cpu_stack {
	const struct stack *stack;
	struct cpu_share share;
	struct batch_sums *batches; /* only with a batcher */
};

struct cpu_function {
	const struct frame *frame;			 /* at the line that has most of its time */
	struct cpu_share self, total;			 /* recursion counts once */
	bool is_inlined;				 /* in every stack that has it */
	struct batch_sums *self_batches, *total_batches; /* only with a batcher */

	/* Private to the report. */
	uint64_t line_ns;
	const struct cpu_stack *counted_for;
};

/** Set `scope`, and perhaps `batcher`, and zero the rest. It must not outlive the model. */
struct cpu_report {
	const struct report_scope *scope;
	struct batcher *batcher; /* may be set, for a comparison */
	struct cpu_share all;
	uint64_t shortest_period_ns;
	uint64_t replaced_samples;	   /* native ones, of threads that have Java samples */
	VECTOR(struct cpu_stack *) stacks; /* once finished: the heaviest first */

	/* Set by cpu_report_finish(). */
	struct cpu_share cut;			 /* in stacks that lack their outer frames */
	VECTOR(struct cpu_function *) functions; /* by self time, then total */

	struct arena *arena;
	struct id_map by_stack;
};

struct model_observer cpu_report_observer(struct cpu_report *report);

/** Add samples that were summed elsewhere, as a fleet's are, instead of observing a model. */
void cpu_report_add(struct cpu_report *report, const struct stack *stack, struct cpu_share share,
		    uint64_t shortest_period_ns);

/** Call it after the last fact. */
void cpu_report_finish(struct cpu_report *report);
void cpu_report_fini(void *sums);

/** "12.5% of the time (40 of 320 samples) has a truncated stack...", to be freed; or NULL. */
char *cpu_report_cut_warning(const struct cpu_report *report);
