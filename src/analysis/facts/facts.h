/*
 * All that the model tells of a trace, kept in a file so that any stretch of time can be looked at
 * without reading up to it again. A large trace's file is cached beside the timelines.
 */
#pragma once

#include "analysis/facts/dict.h"
#include "analysis/facts/store.h"
#include "analysis/reports/summary.h"

enum {
	FACT_TEXT_BYTES = 64, /* of an id that is text; it is matched in full */
	SPAN_SERIES = 16,
	LENGTH_SERIES = 4,
};

/** Beside each, what it has besides a thread and times. */
enum fact_kind {
	FACT_STATE,	/* detail: enum thread_state; other: its waker; key: its CPU's serial */
	FACT_CALL,	/* name, file; detail: enum wait_ending; key: what it waits for */
	FACT_LOCK_WAIT, /* detail: enum lock_kind; key: address; name: late; stack; other: holder */
	FACT_LOCK_HOLD, /* key: address; stack; other: a waiter, if in another process */
	FACT_SAMPLE,	/* stack; key: its period */
	FACT_SLEEP,	/* stack: where it left the CPU to sleep */
	FACT_IO,	/* from the read-write instrument; name, file, stack */
	FACT_MENTION,	/* name: the field; key; detail: whether that is local to a process */
	FACT_SPAN, /* name; detail: enum span_outcome; key; text; other: enum id_style; ender */
	FACT_KIND_COUNT,
};

enum id_style {
	ID_ORDINAL, /* it has none, so those of one name are numbered as they end */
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
	uint32_t stack; /* late */
	uint8_t kind, detail;
};

/**
 * Facts are stored in series. Those of a thread's time are sorted by length, so that a few long
 * ones do not make every block overlap every range.
 */
enum fact_series {
	SERIES_OF_SPANS,
	SERIES_OF_MENTIONS = SERIES_OF_SPANS + SPAN_SERIES,
	SERIES_OF_THREADS,
	SERIES_COUNT = SERIES_OF_THREADS + LENGTH_SERIES,
};

struct fact_block {
	int64_t begin_ns, end_ns; /* the earliest and the latest */
	uint64_t offset;
	uint32_t size, series;
};

struct fact_thread {
	struct thread_label label;
	uint64_t process; /* see process_key() */
	uint64_t is_bystander;
};

struct fact_span_kind {
	uint32_t name, field; /* texts; no field if they have no ids */
	uint64_t is_from_rule, count;
};

struct fact_totals {
	uint64_t events;
	uint32_t kinds; /* a bit for each that occurs */
	uint32_t has_watched_locks;
	struct loss_totals loss;
};

struct facts {
	struct fact_totals totals;
	VECTOR(uint32_t) warnings, coverage_gaps; /* texts */
	VECTOR(struct fact_span_kind) span_kinds;
	struct dict dict;

	/* Its own. */
	VECTOR(struct fact_thread) threads; /* by serial */
	/* A stack or a lock's name may be defined after its use, so facts refer to them here. */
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

/** From the cache, or else by reading the whole trace. */
struct error *facts_open(const struct facts_input *input, struct facts **out);
void facts_close(struct facts *facts);
DEFINE_AUTO(facts_close, struct facts *)

/** The fact's text lasts for the call. */
typedef void fact_visitor(void *context, const struct fact *fact);

/** Those of a series that touch a range, in the order in which they ended. */
void facts_scan(struct facts *facts, enum fact_series series, int64_t begin_ns, int64_t end_ns,
		fact_visitor *visit, void *context);

/** Fails once the file could not be written or read back. */
struct error *facts_check(const struct facts *facts);

/** One with no ids if there is no such thread. */
const struct fact_thread *facts_thread(const struct facts *facts, uint32_t serial);

/** The number in `names` of a stack or of a lock's name. */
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

/* For facts_open(). */
struct error *facts_build(struct facts *facts, const struct facts_input *input);

#define FACT_BLOCK_BYTES (32 << 10)

/** Zero it. */
struct fact_writer {
	struct {
		struct fact_block block;
		int64_t previous_ns;
		uint8_t bytes[FACT_BLOCK_BYTES + 2 * FACT_TEXT_BYTES + 128];
	} series[SERIES_COUNT];
};

void fact_write(struct fact_writer *writer, struct facts *facts, const struct fact *fact);
void fact_writer_flush(struct fact_writer *writer, struct facts *facts);
