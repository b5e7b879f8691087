/*
 * An index, in memory, of all the facts that overlap one span. `why` follows waits from thread to
 * thread, so it needs quick answers to what a thread was doing at a time, who held a lock, and who
 * had a CPU.
 */
#pragma once

#include "analysis/why/fact.h"
#include "base/id_map.h"

#define FACT_INDEX_LIMIT 3000000

/** The kinds that it reads. */
#define INDEXED_FACTS                                                                      \
	(SPAN_FACTS | FACT_BIT(FACT_THREAD) | FACT_BIT(FACT_STATE) | FACT_BIT(FACT_CALL) | \
	 FACT_BIT(FACT_IO) | FACT_BIT(FACT_SLEEP) | FACT_BIT(FACT_SAMPLE) |                \
	 FACT_BIT(FACT_LOCK_WAIT) | FACT_BIT(FACT_LOCK_HOLD))

/** A thread as it was at its end. */
struct fact_thread {
	struct thread_label label;
	uint64_t process; /* see process_key() */
	bool is_bystander;
};

/** Set `traces`, `kind` and `span`, zero the rest, and call fact_index_load(). */
struct fact_index {
	struct trace_set *traces;
	const struct fact_span_kind *kind;
	const struct fact *span;

	fact_vector mentions; /* events in any thread that carry the span's id */

	/* Each of these has vectors of facts, sorted by their ends. */
	struct id_map by_thread, holds_by_lock, runs_by_cpu, spans_by_key;
	struct id_map processes_with_ids; /* processes that ever begin a span of this kind */
	struct arena *arena;
	VECTOR(struct fact_thread) threads; /* by serial */
	struct map texts;
};

struct error *fact_index_load(struct fact_index *index);
void fact_index_fini(struct fact_index *index);

/** For an unknown serial number, returns a thread whose ids are all NO_ID. */
const struct fact_thread *index_thread(const struct fact_index *index, uint32_t serial);

/** A copy that lasts, with one address for all equal texts. NULL for NULL or an empty one. */
const char *index_text(struct fact_index *index, const char *text);

/* The keys of `by_thread` and of `holds_by_lock`. */
static inline uint64_t thread_key(uint32_t thread, enum fact_kind kind)
{
	return (uint64_t)thread * FACT_KIND_COUNT + kind;
}

uint64_t lock_key(const struct fact_index *index, uint32_t thread, uint64_t address);

/** The span that a mention refers to, or NULL. */
const struct fact *span_mentioned(const struct fact_index *index, const struct fact *mention);

/** The first fact that ends after a time, or NULL. `facts` may be NULL. */
const struct fact *fact_after(const fact_vector *facts, int64_t time_ns);

/** NULL after the last. */
static inline const struct fact *fact_next(const fact_vector *facts, const struct fact *fact)
{
	return fact + 1 < facts->items + facts->count ? fact + 1 : NULL;
}

/** The fact that covers a time, or NULL. Lowers *until_ns to when that answer next changes. */
const struct fact *fact_at(const fact_vector *facts, int64_t time_ns, int64_t *until_ns);

/** A thread's facts of one kind, or NULL. Only mentions of open spans of `kind` are included. */
const fact_vector *thread_facts(const struct fact_index *index, uint32_t thread,
				enum fact_kind kind);

static inline const struct fact *fact_of_thread_at(const struct fact_index *index, uint32_t thread,
						   enum fact_kind kind, int64_t time_ns)
{
	return fact_at(thread_facts(index, thread, kind), time_ns, &(int64_t){ 0 });
}

/** A thread's system calls, or failing those its I/O from the instrument, or NULL. */
static inline const fact_vector *thread_calls(const struct fact_index *index, uint32_t thread)
{
	return thread_facts(index, thread, FACT_CALL) ?: thread_facts(index, thread, FACT_IO);
}

/** The holds of the lock that a wait is for, or NULL. */
const fact_vector *lock_holds(const struct fact_index *index, const struct fact *wait);

/** The times that threads ran on the CPU that a runnable thread waits for, or NULL. */
const fact_vector *cpu_runs(const struct fact_index *index, const struct fact *wait);

/** The span of `kind` that a thread is working on, or NULL. Lowers *until_ns like fact_at(). */
const struct fact *thread_span_at(const struct fact_index *index, uint32_t thread, int64_t time_ns,
				  int64_t *until_ns);

static inline bool is_same_span(const struct fact *a, const struct fact *b)
{
	return a->key == b->key && a->begin_ns == b->begin_ns && a->thread == b->thread;
}
