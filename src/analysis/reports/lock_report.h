/*
 * The lock report says, for each lock, which stacks waited for it and which held it meanwhile.
 * Waits are clipped to the scope's range of time.
 */
#pragma once

#include "analysis/reports/batches.h"
#include "analysis/reports/report_scope.h"
#include "base/distribution.h"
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

struct lock_identity {
	uint64_t process, address;
	struct task_id pid;
	enum lock_kind kind;
	const struct lock_name *name;
};

typedef VECTOR(struct lock_row *) lock_row_vector;

/** Set `scope`, and perhaps `batcher`, and zero the rest. The rows must not outlive the model. */
struct lock_report {
	const struct report_scope *scope;
	struct batcher *batcher;	   /* may be set, for a comparison */
	lock_row_vector locks, conditions; /* once finished: the most waited for first */

	/* Private to the report. The rest is of the hold whose waits are coming. */
	struct map rows;
	bool has_delayed;
	struct lock_identity delayed;
	uint64_t caused_ns;
};

struct model_observer lock_report_observer(struct lock_report *report);

/** Call it after the last fact. */
void lock_report_finish(struct lock_report *report);
void lock_report_fini(struct lock_report *report);
