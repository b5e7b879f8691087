/*
 * The lock report says, for each lock, which stacks waited for it and which held it meanwhile.
 * Waits are clipped to the scope's range of time.
 */
#pragma once

#include "analysis/reports/batches.h"
#include "analysis/reports/distribution.h"
#include "analysis/reports/report_scope.h"
#include "base/id_map.h"
#include "base/map.h"

enum {
	/* Past this, the further locks of a kind are summed in one row with the address 0. */
	MAX_LOCK_ROWS = 10000
};

/** The waits, or the holds, at one stack. */
struct lock_user {
	const struct stack *stack;  /* may be NULL */
	struct thread_label thread; /* the thread of the longest; has no ids if unknown */
	uint64_t count, total_ns, max_ns;
	uint64_t caused_ns; /* of holds: the waiting that overlapped them */
};

struct lock_users {
	VECTOR(struct lock_user *) list; /* once finished: the most waiting first */
	struct id_map by_stack;
};

struct lock_row {
	char *name; /* once finished */
	enum lock_kind kind;
	uint64_t address;
	struct task_id pid;
	struct distribution waits;
	uint64_t unfinished; /* how many of the waits never ended */
	struct lock_users waiters, holders;
	struct batch_sums *batches; /* of the waits; only with a batcher */

	const struct lock_name *variable;
};

typedef VECTOR(struct lock_row *) lock_row_vector;

/** Set `scope`, and perhaps `batcher`, and zero the rest. The rows must not outlive the model. */
struct lock_report {
	const struct report_scope *scope;
	struct batcher *batcher; /* may be set, for a comparison */
	bool has_any; /* once finished: the instrument was in a program, whether or not it waited */
	lock_row_vector locks, conditions; /* once finished: the most waited for first */
	struct map rows;
};

void lock_report_observe(struct lock_report *report, struct model *model);

/** Call it after model_finish(). */
void lock_report_finish(struct lock_report *report, const struct model *model);
void lock_report_fini(struct lock_report *report);

const char *lock_kind_name(enum lock_kind kind);
