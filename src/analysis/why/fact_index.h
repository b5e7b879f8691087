/* What every thread did during one span, in memory, to be looked up by thread and time. */
#pragma once

#include "analysis/facts/facts.h"
#include "base/id_map.h"

#define FACT_INDEX_LIMIT 3000000

/** By their ends. */
typedef VECTOR(struct fact) fact_vector;

/** Set the first three members and zero the rest. */
struct fact_index {
	struct facts *facts;
	const struct fact_span_kind *kind;
	const struct fact *span;

	fact_vector mentions; /* of the span itself, in any thread */

	struct id_map by_thread, holds_by_lock, runs_by_cpu, spans_by_key;
	struct id_map processes_with_ids; /* those that begin spans of the kind, at any time */
	struct arena *arena;
	uint32_t id_fields[3];
	int64_t earliest_ns; /* at which any span of the kind that overlaps this one began */
	size_t count;
};

struct error *fact_index_load(struct fact_index *index);
void fact_index_fini(struct fact_index *index);

/** The first that ends after the time; NULL if there is none. `facts` may be NULL. */
const struct fact *fact_after(const fact_vector *facts, int64_t time_ns);

/** NULL after the last. */
static inline const struct fact *fact_next(const fact_vector *facts, const struct fact *fact)
{
	return fact + 1 < facts->items + facts->count ? fact + 1 : NULL;
}

/** The one that has begun and not ended, or NULL. Lowers *until_ns to when that changes. */
const struct fact *fact_at(const fact_vector *facts, int64_t time_ns, int64_t *until_ns);

/** May be NULL. A thread's mentions are only those of spans of the kind that are open. */
const fact_vector *thread_facts(const struct fact_index *index, uint32_t thread,
				enum fact_kind kind);

static inline const struct fact *fact_of_thread_at(const struct fact_index *index, uint32_t thread,
						   enum fact_kind kind, int64_t time_ns)
{
	return fact_at(thread_facts(index, thread, kind), time_ns, &(int64_t){ 0 });
}

/** Its system calls, or failing those its I/O. May be NULL. */
static inline const fact_vector *thread_calls(const struct fact_index *index, uint32_t thread)
{
	return thread_facts(index, thread, FACT_CALL) ?: thread_facts(index, thread, FACT_IO);
}

/** Of the lock that a wait is for. May be NULL. */
const fact_vector *lock_holds(const struct fact_index *index, const struct fact *wait);

/** The turns that threads took on the CPU that a runnable one is waiting for. May be NULL. */
const fact_vector *cpu_runs(const struct fact_index *index, const struct fact *wait);

/** The span of the kind that a thread is working on, or NULL. Lowers *until_ns likewise. */
const struct fact *thread_span_at(const struct fact_index *index, uint32_t thread, int64_t time_ns,
				  int64_t *until_ns);

static inline bool is_same_span(const struct fact *a, const struct fact *b)
{
	return a->key == b->key && a->begin_ns == b->begin_ns && a->thread == b->thread;
}
