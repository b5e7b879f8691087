/*
 * A pass is one reading of the traces, with its own reader and perhaps its own model. A query makes
 * one for each use of a table, so several can be under way at once.
 */
#pragma once

#include "analysis/model/model.h"
#include "analysis/reports/summary.h"

struct pass_options {
	const char *const *paths;
	size_t path_count;
	const span_rule_vector *rules; /* may be NULL */

	/* Either may be NULL. */
	void (*warn)(void *context, const char *message); /* once for each message */
	/* Called often, with how far a pass is from 0 to 1, or -1 between passes. False cancels. */
	bool (*proceed)(void *context, double progress);
	void *context;
};

/** What the passes share. Set `options`, whose pointers must outlive it, and zero the rest. */
struct passes {
	struct pass_options options;
	struct loss_totals loss; /* the most that any pass has met */
	bool is_cancelled;
	struct map warnings;
	struct trace_coverage *coverage; /* from the first pass */
	unsigned gaps_told[TOPIC_COUNT];
	struct pass *unused; /* a pass kept for reuse, since opening one parses all the metadata */
};

struct pass {
	struct passes *all;
	struct ctf_reader *reader;
	struct model *model; /* NULL unless added */
	bool has_own_ids;    /* known with a model: some events have the context vtid or vpid */
	struct loss_totals loss;

	/* May be set before the first event. */
	enum ctf_want (*meet_class)(void *context, const struct ctf_event_class *class);
	void *context;
};

void passes_fini(struct passes *passes);

/** Warn, once, of the coverage's gaps of these kinds. After a pass has been opened. */
void passes_tell_gaps(struct passes *passes, enum topic topic, unsigned kinds);

struct error *pass_open(struct passes *passes, struct pass **out);
void pass_close(struct pass *pass);
DEFINE_AUTO(pass_close, struct pass *)

/**
 * Keep a pass for reuse instead of closing it. It must not have read an event, or sought a time.
 */
void pass_put_back(struct pass *pass);

/** Give the pass a model, before its first event. pass_next() then feeds it. */
void pass_add_model(struct pass *pass, bool attributes_events);

/**
 * Choose the id that the trace's events use. Without vtid or vpid contexts, that is the kernel's,
 * as in sched_switch.
 */
static inline int32_t pass_task_id(const struct pass *pass, struct task_id id)
{
	return pass->has_own_ids || id.kernel == NO_ID ? task_id_shown(id) : id.kernel;
}

/** NULL at the end, and once cancelled. */
static inline const struct ctf_event *pass_next(struct pass *pass)
{
	const struct ctf_event *event =
		likely(!pass->all->is_cancelled) ? ctf_reader_next(pass->reader) : NULL;
	if (event && pass->model)
		model_take(pass->model, event);
	return event;
}

/** Visits every class that the traces declare. `break` leaves only the innermost of its loops. */
#define foreach_declared_class(class, reader)                                               \
	for (size_t trace_ = 0; ctf_reader_trace(reader, trace_); trace_++)                 \
		vector_foreach(stream_class_,                                               \
			       &ctf_reader_trace(reader, trace_)->metadata->stream_classes) \
			vector_foreach(class, &(*stream_class_)->events)
