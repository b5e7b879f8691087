/*
 * A trace set is the traces that a command asks about, with all that reading them has found out:
 * their loss, warnings and coverage, and the tables of facts that are stored for them. Ask it for
 * facts with facts.h, and for events with pass.h. Use it from one thread at a time.
 */
#pragma once

#include "analysis/facts/loss_totals.h"
#include "analysis/model/model.h"
#include "base/map.h"
#include "trace/gaps.h"

enum {
	MAX_WARNINGS_KEPT = 1000
};

struct trace_set;

struct trace_set_options {
	struct ctf_reader_options traces; /* its callbacks are ignored */
	const span_rule_vector *rules;	  /* may be NULL */

	bool is_read_once; /* so nothing of them is worth a place in the cache */

	bool is_read_often; /* then even a trace that is quick to read is worth storing */

	/* Either may be NULL. */
	void (*warn)(void *context, const char *message); /* once for each message */
	/* Called often, with how far a pass is from 0 to 1, or -1 between passes. False cancels. */
	bool (*proceed)(void *context, double progress);
	void *context;

	/* May be set, to get tables that the cache lacks from a pass that is under way elsewhere.
	 */
	void (*lend)(void *lender, struct trace_set *set, fact_set kinds);
	void *lender;
};

/** Set `options`, whose pointers must outlive it, and zero the rest. It must not move. */
struct trace_set {
	struct trace_set_options options;
	bool is_cancelled;

	struct loss_totals loss;	 /* the most that any reading has met */
	struct model_totals totals;	 /* likewise */
	string_vector warnings;		 /* the first MAX_WARNINGS_KEPT */
	struct trace_coverage *coverage; /* as of when a reader was first opened */
	bool has_own_ids;		 /* some events have the context vtid or vpid */

	/* Private to this folder. */
	struct map told;
	unsigned gaps_told[TOPIC_COUNT];
	struct pass *spare;    /* opened and not used: opening one parses all the metadata */
	struct pass *metadata; /* see trace_set_metadata() */
	struct pass *latest;   /* of the last facts_read(), whose facts point into its model */
	struct fact_store *store;
};

/**
 * Check that the traces can be read, and learn their coverage. Call it before asking for facts, and
 * again before a new question if they may have changed since.
 */
struct error *trace_set_open(struct trace_set *set);
void trace_set_fini(struct trace_set *set);

/** A reader that must not be moved. It lasts until the set is opened again. */
struct error *trace_set_metadata(struct trace_set *set, const struct ctf_reader **out);

/** Fails if some stream has no clock. */
struct error *trace_set_need_clocks(struct trace_set *set);

/** When the traces begin; and when they end, unless `end_ns` is NULL. False if they have no times.
 */
bool trace_set_times(struct trace_set *set, int64_t *begin_ns, int64_t *end_ns);

void trace_set_warn(struct trace_set *set, const char *message);

/** Warn, once, of the coverage's gaps of these kinds. */
void trace_set_tell_gaps(struct trace_set *set, enum topic topic, unsigned kinds);

/** Take in what one reading has found. `totals` may be NULL. */
void trace_set_add(struct trace_set *set, const struct loss_totals *loss,
		   const struct model_totals *totals);

/** Tell `proceed` of the progress. False once the reading is cancelled. */
bool trace_set_proceed(struct trace_set *set, double progress);

/**
 * Choose the id that the traces' events use. Without vtid or vpid contexts, that is the kernel's,
 * as in sched_switch.
 */
static inline int32_t trace_set_task_id(const struct trace_set *set, struct task_id id)
{
	return set->has_own_ids || id.kernel == NO_ID ? task_id_shown(id) : id.kernel;
}
