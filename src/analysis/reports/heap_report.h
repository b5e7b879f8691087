/*
 * The heap report says which stacks allocated the memory that was in use at the peak, and the
 * memory that was left at the end. Only what is allocated in scope counts, and what is live at the
 * scope's end is leaked. A process is not charged for what it inherits by fork, and what exec
 * discards is not a leak.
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

/** One stack, in all processes. Its `peak` is what it held at the moment of the overall peak. */
struct heap_row {
	const struct stack *stack; /* may be NULL */
	enum memory_kind kind;
	struct heap_figures figures;
	/*
	 * Its growth in the process where that is steadiest. The steadiness is scaled by that
	 * process's life as a share of the longest, so that brief processes count for little.
	 */
	struct trend_fit growth;
	struct batch_sums *batches; /* of what was allocated; only with a batcher */

	/* Private to the report. */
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

	/* Private to the report. */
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

/**
 * Set `scope`, `wants_growth` and perhaps `batcher`, and zero the rest. The rows must not outlive
 * the model.
 */
struct heap_report {
	const struct report_scope *scope;
	bool wants_growth;
	struct batcher *batcher; /* may be set, for a comparison */

	struct heap_total totals[MEMORY_KIND_COUNT];
	VECTOR(struct heap_row *) rows;
	VECTOR(struct heap_process) processes; /* once finished: the highest peak first */

	struct id_map running; /* by process_key() */
	uint64_t longest_life_ns;
};

struct model_observer heap_report_observer(struct heap_report *report);

/** Call it after the last fact. */
void heap_report_finish(struct heap_report *report);
void heap_report_fini(struct heap_report *report);

/** What a row is ranked by; 0 if it has no part in that ranking. */
double heap_row_weight(const struct heap_row *row, enum heap_order order);

/** Sort the rows by heap_row_weight(), the greatest first. */
void heap_report_sort(struct heap_report *report, enum heap_order order);
