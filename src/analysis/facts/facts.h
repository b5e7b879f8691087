/*
 * A fact is one thing that the model reports: a span, a system call, a thread's state for a while,
 * a lock wait, a sample. `why` needs the facts of a short range of time, and the model can only
 * find them by reading the trace from its start. So one pass writes all facts to a store, in blocks
 * that are indexed by time, and a question reads only the blocks that it needs. The store of a
 * large trace is kept as a cache file.
 *
 * Facts refer to threads by the model's serial numbers, and to texts by numbers in `dict`.
 */
#pragma once

#include "analysis/facts/dict.h"
#include "analysis/facts/store.h"
#include "analysis/reports/summary.h"

enum {
	/* A longer text id is cut to this for showing. Its key is a hash of the whole. */
	FACT_TEXT_BYTES = 64,
	SPAN_SERIES = 16,
	LENGTH_SERIES = 4,
};

/** Every fact has a thread and times. Each kind's comment says which other members it uses. */
enum fact_kind {
	/* `detail` is an enum thread_state, `other` the waker, and `key` the CPU's serial. */
	FACT_STATE,
	/* `name`, `file`; `detail` is an enum wait_ending, and `key` is from call_awaited(). */
	FACT_CALL,
	/*
	 * `key` is the lock's address, `name` its deferred name, and `detail` an enum lock_kind.
	 * `stack` is the waiter's. `other` is the holder, if no FACT_LOCK_HOLD tells of it.
	 */
	FACT_LOCK_WAIT,
	/* `key` is the lock's address; `stack`; `other` is a waiter in another process. */
	FACT_LOCK_HOLD,
	FACT_SAMPLE, /* `stack`; `key` is the sample's period */
	FACT_SLEEP,  /* `stack` is where the thread went to sleep */
	FACT_IO,     /* `name`, `file`, `stack`; from the read-write instrument only */
	/* `name` is the field, `key` its value, and `detail` whether the value is process-local. */
	FACT_MENTION,
	/*
	 * `name`; `detail` is an enum span_outcome; `key` and `text` are the span's id, and `other`
	 * is its enum id_style; `end_thread`.
	 */
	FACT_SPAN,
	FACT_KIND_COUNT,
};

enum id_style {
	ID_ORDINAL, /* the span has no id, so those of one name are numbered as they end */
	ID_UNSIGNED,
	ID_SIGNED,
	ID_TEXT,
};

struct fact {
	int64_t begin_ns, end_ns;
	uint64_t key;
	const char *text; /* may be NULL */
	uint32_t thread, other;
	uint32_t name; /* a text */
	union {
		uint32_t file;	     /* a text */
		uint32_t end_thread; /* the thread that ended a span, if a rule made it */
	};
	uint32_t stack; /* a deferred number: see facts_resolve() */
	uint8_t kind, detail;
};

/**
 * Each block holds facts of one series, so that a scan reads only what it is looking for. Spans are
 * divided among series by name. All the facts about what threads did are divided by length, so that
 * a few long ones do not make every block overlap every range.
 */
enum fact_series {
	SERIES_OF_SPANS,
	SERIES_OF_MENTIONS = SERIES_OF_SPANS + SPAN_SERIES,
	SERIES_OF_THREADS,
	SERIES_COUNT = SERIES_OF_THREADS + LENGTH_SERIES,
};

struct fact_block {
	int64_t begin_ns, end_ns; /* the range that its facts cover */
	uint64_t offset;
	uint32_t size, series;
};

struct fact_thread {
	struct thread_label label;
	uint64_t process; /* see process_key() */
	uint64_t is_bystander;
};

struct fact_span_kind {
	uint32_t name, field; /* texts; `field` holds the id, and is 0 if there is none */
	uint64_t is_from_rule, count;
};

struct fact_totals {
	uint64_t events;
	uint32_t kinds; /* a bit for each enum fact_kind that occurs */
	uint32_t has_watched_locks;
	struct loss_totals loss;
};

struct facts {
	struct fact_totals totals;
	VECTOR(uint32_t) warnings, coverage_gaps; /* texts */
	VECTOR(struct fact_span_kind) span_kinds;
	struct dict dict;

	/* Private to this module. */
	VECTOR(struct fact_thread) threads; /* by serial */
	/*
	 * A trace can define a stack or a lock's name after the event that uses it, when the fact
	 * has already been written. So a fact holds a "deferred number", an index into this table
	 * of dictionary numbers, which is filled in after the pass.
	 */
	VECTOR(uint32_t) deferred;
	VECTOR(struct fact_block) blocks;
	struct store store;
};

struct facts_input {
	const char *path;
	const span_rule_vector *rules;
	void (*progress)(void *context, double done); /* may be NULL */
	void *context;
};

/** Load the facts from the cache, or else build them by reading the whole trace. */
struct error *facts_open(const struct facts_input *input, struct facts **out);
void facts_close(struct facts *facts);
DEFINE_AUTO(facts_close, struct facts *)

/** The fact and its text are valid only during the call. */
typedef void fact_visitor(void *context, const struct fact *fact);

/** Visit the facts of a series that touch a range of time, in the order in which they ended. */
void facts_scan(struct facts *facts, enum fact_series series, int64_t begin_ns, int64_t end_ns,
		fact_visitor *visit, void *context);

/** Fails if any write or read of the store has failed, since scans then miss facts. */
struct error *facts_check(const struct facts *facts);

/** For an unknown serial number, returns a thread whose ids are all NO_ID. */
const struct fact_thread *facts_thread(const struct facts *facts, uint32_t serial);

/** Turn the deferred number of a stack or of a lock's name into its number in the dictionary. */
static inline uint32_t facts_resolve(const struct facts *facts, uint32_t deferred)
{
	return deferred < facts->deferred.count ? facts->deferred.items[deferred] : 0;
}

static inline bool facts_have(const struct facts *facts, enum fact_kind kind)
{
	return facts->totals.kinds >> kind & 1;
}

static inline uint64_t fact_length_ns(const struct fact *fact)
{
	return elapsed_ns(fact->begin_ns, fact->end_ns);
}

static inline enum fact_series span_series(uint32_t name)
{
	return SERIES_OF_SPANS + name % SPAN_SERIES;
}

/* The rest is private to this module. */
struct error *facts_build(struct facts *facts, const struct facts_input *input);

#define FACT_BLOCK_BYTES (32 << 10)

/** The block that is being filled for each series. A zeroed writer is ready. */
struct fact_writer {
	struct {
		struct fact_block block;
		int64_t previous_ns;
		uint8_t bytes[FACT_BLOCK_BYTES + 2 * FACT_TEXT_BYTES + 128];
	} series[SERIES_COUNT];
};

void fact_write(struct fact_writer *writer, struct facts *facts, const struct fact *fact);
void fact_writer_flush(struct fact_writer *writer, struct facts *facts);
