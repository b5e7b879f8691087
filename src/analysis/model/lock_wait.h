/*
 * Waits for locks and condition variables, and the holds that caused them, as the model emits them.
 * They come from the locks instrument.
 */
#pragma once

#include "analysis/model/stacks.h"
#include "analysis/model/threads/thread.h"
#include "trace/instruments/lock_kind.h"

extern const char *const lock_kind_names[LOCK_KIND_COUNT];

/** The name of a lock that is a static variable. It may be filled in after its first use. */
struct lock_name {
	const char *text; /* NULL until the trace defines it */
};

struct lock_wait {
	const struct thread *thread;
	uint64_t address;
	enum lock_kind kind;
	const struct lock_name *name; /* NULL for a lock on the heap or a stack */
	const struct stack *stack;    /* may be NULL */
	int64_t begin_ns, end_ns;
	bool is_unfinished; /* end_ns is when its program or the trace ended */

	/* Who had the lock as the wait began. Later holders are each a struct lock_hold. */
	int32_t holder_id;		  /* in its own namespace; NO_ID if unknown, or readers */
	const struct thread *holder;	  /* at the wait's end, if the model knows it */
	const struct stack *holder_stack; /* of an unfinished wait: where that one waits in turn */
	/* A struct lock_hold has been emitted for this wait. */
	bool has_met_hold;

	/* Private to the model. */
	struct lock_wait *next; /* the next open wait for the same address */
};

/**
 * Emitted when the lock is released, and so before the end of any wait that it caused. It comes
 * once for each of those waits, one after the other.
 */
struct lock_hold {
	const struct thread *thread;
	uint64_t address;
	const struct stack *stack; /* where it unlocked; may be NULL */
	int64_t begin_ns, end_ns;
	uint32_t wait_count, waits_left; /* the latter is 0 the last time */

	/* Of the wait. */
	const struct thread *waiter;
	int64_t wait_begin_ns;
	enum lock_kind kind;
	const struct lock_name *name;
};
