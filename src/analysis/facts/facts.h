/*
 * The way to ask a set of traces for facts. They come from the store if it has every kind that is
 * asked for. Otherwise they come from a pass, which also stores them for the next question. The
 * answers are the same either way.
 */
#pragma once

#include "analysis/facts/schema.h"
#include "analysis/facts/trace_set.h"

/** A range for one member that is a number. For a fact's end, it is a range of durations. */
struct fact_test {
	struct member member;
	int64_t least, most;
};

/**
 * The range, the test and `is_done` only let the store skip facts. A pass gives them all, so an
 * observer must itself ignore those that it does not want.
 */
struct fact_query {
	const struct model_observer *observers;
	size_t observer_count;
	int64_t begin_ns, end_ns; /* facts that touch this range, inclusive */
	struct fact_test test;	  /* may be zeroed; only for a query on one kind */
	const bool *is_done;	  /* may be NULL */
	/* May be set if the kinds are stored, to correct their threads. */
	const struct final_threads *final_threads;
};

/** A query for one observer and the whole of time. */
#define WHOLE_QUERY(observer)                          \
	((struct fact_query){ .observers = (observer), \
			      .observer_count = 1,     \
			      .begin_ns = INT64_MIN,   \
			      .end_ns = INT64_MAX })

/**
 * Give the observers their facts, and bring the set's loss, warnings and totals up to date. What
 * lasts in a fact, such as a stack, lasts until the next call. Fails if it is cancelled.
 */
struct error *facts_read(struct trace_set *set, const struct fact_query *query);

/**
 * Store these kinds now, even those of a small trace, because they will be read several times.
 * Having no room for them is no error, but only slow.
 */
struct error *facts_prepare(struct trace_set *set, fact_set kinds);

/** Whether the traces have a fact of some of these kinds, at any time. They must have been read. */
static inline bool facts_exist(const struct trace_set *set, fact_set kinds)
{
	return set->totals.kinds & kinds;
}

struct stored_table;

/** For a scan of its own (store/table_cursor.h): a kind's table, or NULL if it is not stored. */
struct stored_table *facts_find_table(struct trace_set *set, enum fact_kind kind);

/** Store these kinds if need be, whatever TRACELIGHT_CACHE says, so that each has a table. */
struct error *facts_need_tables(struct trace_set *set, fact_set kinds);
