/*
 * `why` holds up to millions of facts in memory at once, so it keeps each in one small structure,
 * with only what it needs. Threads are the model's serial numbers.
 */
#pragma once

#include "analysis/reports/report_scope.h"

/* A longer text id is cut to this for showing. Its key is a hash of the whole. */
#define FACT_TEXT_BYTES 64

/**
 * Every fact has a thread and times. The rest depends on its kind:
 *
 * FACT_STATE      `detail` is an enum thread_state, `other` the waker, and `key` the CPU's serial.
 * FACT_CALL       `name`, `file`; `detail` is an enum wait_ending, and `key` what it awaited.
 * FACT_LOCK_WAIT  `key` is the lock's address, `detail` an enum lock_kind; `lock_name`, `stack`.
 *                 `other` is the holder, if no FACT_LOCK_HOLD tells of it.
 * FACT_LOCK_HOLD  `key` is the lock's address; `stack`; `other` is a waiter in another process.
 * FACT_SAMPLE     `stack`; `key` is the sample's period.
 * FACT_SLEEP      `stack` is where the thread went to sleep.
 * FACT_IO         `name`, `file`, `stack`; from the read-write instrument only.
 * FACT_MENTION    `key` is the field's value, and `detail` whether that is process-local.
 * FACT_SPAN       `name`, `end_thread`; `detail` is an enum span_outcome; `key` and `text` are its
 *                 id, and `other` is its enum id_style.
 */
struct fact {
	int64_t begin_ns, end_ns;
	uint64_t key;
	const char *name; /* this and `file` are from index_text(), or NULL */
	union {
		const char *file;
		const char *text; /* may be NULL */
		const struct lock_name *lock_name;
	};
	union {
		const struct stack *stack;
		uint32_t end_thread;
	};
	uint32_t thread, other;
	uint8_t kind, detail;
};

typedef VECTOR(struct fact) fact_vector;

/** The spans of one name. */
struct fact_span_kind {
	const char *name;
	const char *field; /* that holds the id; NULL if there is none */
	uint32_t index;
	bool is_from_rule;
};

/** The text of its id, if it has one, goes in the arena. */
struct fact fact_of_span(const struct fact_span_kind *kind, const struct span *span,
			 struct arena *arena);

static inline uint64_t fact_length_ns(const struct fact *fact)
{
	return elapsed_ns(fact->begin_ns, fact->end_ns);
}

struct id_text {
	char text[FACT_TEXT_BYTES + 1];
};

/** Format a span's id as --id takes it. */
struct id_text span_id_text(const struct fact *span);

/** The same, of a span that is not kept. */
struct id_text id_text_of(const struct span *span);

typedef VECTOR(struct id_range) id_range_vector;

/** All that is known of the spans of one name, without reading them. It starts zeroed. */
struct span_summary {
	struct fact_span_kind kind;
	bool has_text_ids;
	struct distribution durations;
	id_range_vector id_ranges;
};

/** Find the spans that a name means. It may lack its provider. Texts go in the arena. */
struct error *span_summary_read(struct span_summary *summary, struct trace_set *traces,
				const char *name, struct arena *arena);
void span_summary_fini(struct span_summary *summary);
