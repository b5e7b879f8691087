/*
 * A pass is one reading of a set of traces. It is the one place where a reader is connected to a
 * model, to warnings and to progress. A query can have several under way at once.
 *
 *	AUTO(pass_close) struct pass *pass = pass_new(set);
 *	model_observe(pass_add_model(pass), &observer);
 *	TRY(pass_open(pass));
 *	while (pass_next(pass))
 *		continue;
 *	pass_finish(pass);
 */
#pragma once

#include "analysis/facts/store/store.h"
#include "analysis/facts/trace_set.h"

struct pass_warning {
	fact_set kinds; /* of the facts that it bears on */
	char *text;
};

struct pass {
	struct trace_set *set;
	struct ctf_reader *reader; /* NULL until it is opened */
	struct model *model;	   /* NULL unless added */
	struct loss_totals loss;

	/* These may be set before it is opened. A class is skipped unless it or a model wants it.
	 */
	enum ctf_want (*meet_class)(void *context, const struct ctf_event_class *class);
	void (*notify)(void *context, const struct ctf_notice *notice);
	void *context;
	bool copies_bytes; /* as a cutter does, so no thread may read ahead */

	/* Private to this folder. */
	VECTOR(struct pass_warning) warnings;
	VECTOR(struct ctf_notice) early_notices; /* from opening, to be handed on after it */
	struct store_writer *writer;
	bool is_open, is_used;
	uint64_t coverage_bytes;
	uint64_t failed_reads; /* the count before its reader was opened */
};

/** It may come with a reader that was opened earlier, and has not been used. */
NEVER_NULL struct pass *pass_new(struct trace_set *set);
void pass_close(struct pass *pass);
DEFINE_AUTO(pass_close, struct pass *)

/** Close a pass that has read no event, or better, keep its reader for the next pass_new(). */
void pass_put_back(struct pass *pass);
DEFINE_AUTO(pass_put_back, struct pass *)

/** Give the pass a model, before it is opened. pass_next() then feeds it. */
struct model *pass_add_model(struct pass *pass);

/**
 * Have a pass that has a model store those of these kinds that the set lacks, if that is worth
 * doing and there is room. Unless they are only for later, even a small trace's are stored, and in
 * a temporary folder if need be. The set has the tables once the pass is finished.
 */
void pass_store(struct pass *pass, fact_set kinds, enum store_need need);

/** Whether it is storing anything. */
static inline bool pass_is_storing(const struct pass *pass)
{
	return pass->writer;
}

/** Open the traces, and check the span rules against them. */
struct error *pass_open(struct pass *pass);

/** Fails if some stream has no clock. */
struct error *pass_need_clocks(const struct pass *pass);

/** NULL at the end, and once cancelled. */
static inline const struct ctf_event *pass_next(struct pass *pass)
{
	const struct ctf_event *event =
		likely(!pass->set->is_cancelled) ? ctf_reader_next(pass->reader) : NULL;
	if (event && pass->model)
		model_take(pass->model, event);
	return event;
}

/** False if the system refused a read meanwhile. What it found must then stay out of the cache. */
static inline bool pass_is_repeatable(const struct pass *pass)
{
	return pass->failed_reads == ctf_failed_reads();
}

/** As ctf_reader_refresh(), for a trace that is followed. */
bool pass_refresh(struct pass *pass);

/** After the last event: have the model emit what is still open, and keep what was stored. */
void pass_finish(struct pass *pass);

/** The same in steps, as model_finish_some(). */
bool pass_finish_some(struct pass *pass);

/**
 * Give another set of the same traces the tables of these kinds, as if the traces ended now. One
 * that has seen the recording end gets none, since the pass may still be behind.
 */
void pass_lend(struct pass *pass, struct trace_set *borrower, fact_set kinds);

/** Visits every class that the traces declare. `break` leaves only the innermost of its loops. */
#define foreach_declared_class(class, reader)                                               \
	for (size_t trace_ = 0; ctf_reader_trace(reader, trace_); trace_++)                 \
		vector_foreach(stream_class_,                                               \
			       &ctf_reader_trace(reader, trace_)->metadata->stream_classes) \
			vector_foreach(class, &(*stream_class_)->events)
