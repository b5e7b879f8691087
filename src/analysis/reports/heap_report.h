/*
 * Who allocated what was in use at the peak, and what was left at the end. Only what is allocated
 * in scope counts, and the scope's end is the end. A process has none of what it inherits by fork,
 * and what exec discards is not leaked.
 */
#pragma once

#include "analysis/model/live_blocks.h"
#include "analysis/reports/batches.h"
#include "analysis/reports/report_scope.h"
#include "analysis/reports/trend.h"

struct heap_amount {
	uint64_t bytes, blocks;
};

struct heap_figures {
	struct heap_amount allocated, peak, leaked;
};

/** One stack, in all processes. Its peak is its part in the peak of the whole. */
struct heap_row {
	const struct stack *stack; /* may be NULL */
	enum memory_kind kind;
	struct heap_figures figures;
	/* In the process where it is steadiest, times that one's share of the longest life. */
	struct trend_fit growth;
	struct batch_sums *batches; /* of what was allocated, with a slicer */

	/* The report's own. */
	struct heap_amount live;
	uint64_t peak_serial, serial;
};

enum heap_ending {
	HEAP_NO_END, /* it was killed, or ran on */
	HEAP_EXITED,
	HEAP_REPLACED, /* by exec */
};

/** One program's time in one process. Mappings are left out of its figures. */
struct heap_process {
	struct thread_label thread;
	char *program; /* may be NULL */
	enum heap_ending ending;
	struct heap_figures figures;
};

struct heap_total {
	struct heap_figures figures;
	int64_t peak_ns;

	/* The report's own. */
	struct heap_amount live;
	uint64_t peak_serial;
	struct id_map rows; /* by stack */
};

enum heap_order {
	BY_PEAK,
	BY_LEAK,
	BY_CALLS,
	BY_GROWTH,
};

/** Set the first two members and zero the rest. The rows live no longer than the model. */
struct heap_report {
	const struct report_scope *scope;
	bool wants_growth;
	struct batcher *batcher; /* may be set, for a comparison */

	bool has_any; /* in the trace, if not in scope */
	struct heap_total totals[MEMORY_KIND_COUNT];
	VECTOR(struct heap_row *) rows;
	VECTOR(struct heap_process) processes; /* once finished: the highest peak first */

	struct id_map running; /* by process_key() */
	uint64_t longest_life_ns;
};

void heap_report_observe(struct heap_report *report, struct model *model);

/** After model_finish(). */
void heap_report_finish(struct heap_report *report);
void heap_report_fini(struct heap_report *report);

/** What a row is ranked by; 0 if it has no part in that ranking. */
double heap_row_weight(const struct heap_row *row, enum heap_order order);

/** The heaviest first. */
void heap_report_sort(struct heap_report *report, enum heap_order order);
