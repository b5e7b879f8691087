/*
 * The events of a timeline's trace in a range, read afresh from its files. Times are the
 * timeline's. It takes the timeline's lock when it needs to, so the caller must not hold that.
 */
#pragma once

#include "analysis/timeline/definitions.h"
#include "analysis/timeline/timeline.h"
#include "trace/selection.h"

/** Just before an event: its time, and how many with the same time come first. */
struct event_position {
	int64_t at_ns;
	uint64_t ties;
};

struct found_event {
	const struct ctf_event *event;
	struct event_position position;
	struct definition definition;
};

/** Any id can be NO_ID. The name lives as long as the event does, and may be empty. */
struct event_owner {
	int32_t cpu, pid, tid;
	struct ctf_value name;
};

struct event_searcher;

/** `selection` may be NULL, and must outlive the finder. */
struct error *searcher_open(struct timeline *timeline, struct selection *selection,
			    struct event_searcher **out);
void searcher_close(struct event_searcher *searcher);
DEFINE_AUTO(searcher_close, struct event_searcher *)

/** By its contexts, or else by who had its CPU then. */
struct event_owner searcher_owner(struct event_searcher *searcher, const struct found_event *found);

/** Set the first group. */
struct event_search {
	struct event_position from, to; /* `to` is not included */
	bool is_backward, wants_stack_definitions;
	size_t limit;
	uint64_t time_limit_ns;						 /* 0 for no end to it */
	bool (*accepts)(void *context, const struct found_event *found); /* may be NULL */
	/* In time order; going backward, in runs that are each in time order. */
	void (*take)(void *context, const struct found_event *found);
	void *context;

	bool is_exhausted;
};

/** Narrows the search's range to what is left, so running it again goes on from there. */
void searcher_run(struct event_searcher *searcher, struct event_search *search);

static inline int compare_positions(struct event_position a, struct event_position b)
{
	return DESCENDING(b.at_ns, a.at_ns) ?: DESCENDING(b.ties, a.ties);
}
