/* Waits for locks and conditions, and the holds that caused them, as the model hands them on. */
#pragma once

#include "analysis/model/stacks.h"
#include "analysis/model/threads/thread.h"
#include "trace/instruments/lock_kind.h"

/** Of a static variable. One for each; like a stack, it may be filled in after its first use. */
struct lock_name {
	const char *text; /* NULL until then */
};

struct lock_wait {
	const struct thread *thread;
	uint64_t address;
	enum lock_kind kind;
	const struct lock_name *name; /* NULL for a lock on the heap or a stack */
	const struct stack *stack;    /* may be NULL */
	int64_t begin_ns, end_ns;
	bool is_unfinished; /* end_ns is when its program or the trace ended */

	/* Who had the lock as the wait began. Others may have had it since: see struct lock_hold.
	 */
	int32_t holder_id;	     /* its own id; NO_ID if unknown, and for readers */
	const struct thread *holder; /* at the wait's end, if the model knows it */
	bool has_met_hold;

	/* The model's own. */
	struct lock_wait *next; /* for the same address */
};

/** Told as the lock is let go, and so before the end of any wait that it caused. */
struct lock_hold {
	const struct thread *thread;
	uint64_t address;
	const struct stack *stack; /* where it let go; may be NULL */
	int64_t begin_ns, end_ns;
	const struct lock_wait *const
		*waits; /* that it has held up: at least one, all still open */
	size_t wait_count;
};
