/*
 * Finds the events in a range of a timeline, for the page's event table and an item's details. The
 * timeline keeps no events, so they are read again from the trace. Times are the timeline's.
 *
 * These functions take the timeline's lock when they need it, so the caller must not hold it.
 */
#pragma once

#include "analysis/timeline/timeline.h"
#include "trace/instruments/definitions.h"
#include "trace/selection.h"

/** The place just before an event: its time, and how many events at that time precede it. */
struct event_position {
	int64_t at_ns;
	uint64_t ties;
};

/** Of the event behind the end of an item that is at `at_ns`. */
static inline struct event_position item_event_position(int64_t at_ns, struct item_event event)
{
	return (struct event_position){ at_ns + event.lag_ns, event.ties };
}

struct found_event {
	const struct ctf_event *event;
	struct event_position position;
	struct definition definition;
};

/** Who made an event. Any id can be NO_ID. The name may be empty, and lives as the event does. */
struct event_owner {
	int32_t cpu, pid, tid;
	struct ctf_value name;
};

struct event_searcher;

/** `selection` may be NULL, and must outlive the searcher. */
struct error *searcher_open(struct timeline *timeline, struct selection *selection,
			    struct event_searcher **out);
void searcher_close(struct event_searcher *searcher);
DEFINE_AUTO(searcher_close, struct event_searcher *)

/** The owner comes from the event's contexts, or else from which thread had its CPU then. */
struct event_owner searcher_owner(struct event_searcher *searcher, const struct found_event *found);

/** What to look for. The caller sets every member but `is_exhausted`. */
struct event_search {
	struct event_position from, to; /* `to` is not included */
	bool is_backward, wants_stack_definitions;
	size_t limit;
	uint64_t time_limit_ns;						 /* 0 for none */
	bool (*accepts)(void *context, const struct found_event *found); /* may be NULL */
	/*
	 * Gets the matches in time order. Going backward, it gets them in groups, the latest group
	 * first, each in time order.
	 */
	void (*take)(void *context, const struct found_event *found);
	void *context;

	bool is_exhausted;
};

/** Run until a limit is reached, and narrow the range to what is left, for the next run. */
void searcher_run(struct event_searcher *searcher, struct event_search *search);

static inline int compare_positions(struct event_position a, struct event_position b)
{
	return DESCENDING(b.at_ns, a.at_ns) ?: DESCENDING(b.ties, a.ties);
}
