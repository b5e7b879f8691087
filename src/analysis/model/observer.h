/*
 * The list of the kinds of fact, and the observer that takes them. A kind is a structure of the
 * model's, a line in the list below, and its columns in facts/schema.c. The store, SQL, Parquet and
 * the fleet all follow from those.
 *
 * The facts of a kind are the same, and in the same order, whatever else is observed. So it makes
 * no difference to an observer whether they come from the model or from the store.
 */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

/* Each is a kind, the observer's function for it, and its structure. */
#define FOR_EACH_FACT(X)                              \
	X(SPAN, span, span)                           \
	X(MENTION, mention, mention)                  \
	X(CALL, call, span)                           \
	X(IO, io, io)                                 \
	X(MICROSTATE, microstate, microstate_stretch) \
	X(STATE, interval, interval)                  \
	X(SLEEP, sleep, sleep)                        \
	X(SAMPLE, sample, sample)                     \
	X(REPLACED_SAMPLE, replaced_sample, sample)   \
	X(ALLOCATION, allocation, allocation)         \
	X(HEAP_EDGE, heap_edge, heap_edge)            \
	X(HEAP_BLOCK, heap_block, heap_block)         \
	X(LOCK_HOLD, lock_hold, lock_hold)            \
	X(LOCK_WAIT, lock_wait, lock_wait)            \
	X(SPAN_TOTAL, span_total, span_total)         \
	X(STACK, stack, stack_node)                   \
	X(THREAD, thread, thread_end)

#define DECLARE_STRUCTURE(KIND, name, type) struct type;
FOR_EACH_FACT(DECLARE_STRUCTURE)

#define DECLARE_KIND(KIND, name, type) FACT_##KIND,
enum fact_kind {
	FOR_EACH_FACT(DECLARE_KIND) FACT_KIND_COUNT
};

/** A bit for each kind. */
typedef uint32_t fact_set;

#define FACT_BIT(kind) ((fact_set)1 << (kind))
#define ALL_FACTS (FACT_BIT(FACT_KIND_COUNT) - 1)

/** The kinds that depend on the span rules, and on the binaries that name functions. */
#define SPAN_FACTS (FACT_BIT(FACT_SPAN) | FACT_BIT(FACT_MENTION) | FACT_BIT(FACT_SPAN_TOTAL))

#define foreach_fact_kind(kind, set)                                  \
	for (enum fact_kind kind = 0; kind < FACT_KIND_COUNT; kind++) \
		if ((set)&FACT_BIT(kind))

#define DECLARE_CALLBACK(KIND, name, type) void (*name)(void *context, const struct type *fact);

/** Any function may be NULL. The model skips the work for whatever nobody observes. */
struct model_observer {
	FOR_EACH_FACT(DECLARE_CALLBACK)

	/* For code that works from the schema: it takes the facts of `any_kinds`. */
	void (*any)(void *context, enum fact_kind kind, const void *fact);
	fact_set any_kinds;

	/*
	 * Set it if facts of different kinds must come in the order of their events. Otherwise the
	 * store gives them a kind at a time, in the order of the list, which is quicker.
	 */
	bool needs_order;
	void *context;
};

typedef VECTOR(struct model_observer) observer_vector;

#define ADD_KIND(KIND, name, type) | (observer->name ? FACT_BIT(FACT_##KIND) : 0)

static inline fact_set observer_kinds(const struct model_observer *observer)
{
	return observer->any_kinds FOR_EACH_FACT(ADD_KIND);
}

#define CALL_FOR_KIND(KIND, name, type)                  \
	case FACT_##KIND:                                \
		if (!observer->name)                     \
			break;                           \
		observer->name(observer->context, fact); \
		return;

/** Give an observer a fact, if it takes that kind. */
static ALWAYS_INLINE void observer_take(const struct model_observer *observer, enum fact_kind kind,
					const void *fact)
{
	switch (kind) {
		FOR_EACH_FACT(CALL_FOR_KIND)
	default:
		break;
	}
	if (observer->any_kinds & FACT_BIT(kind))
		observer->any(observer->context, kind, fact);
}
