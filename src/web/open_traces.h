/*
 * The traces that the server has open, each with its timeline. They are counted references: a
 * request holds its trace, so another may close it meanwhile. Any thread may call these.
 */
#pragma once

#include "analysis/timeline/timeline.h"

#define OPEN_TRACE_LIMIT 16

struct open_trace {
	uint64_t id;
	struct timeline *timeline;
	_Atomic unsigned holds;
};

typedef VECTOR(struct open_trace *) open_trace_vector;

/** A zeroed one is empty. */
struct open_traces {
	pthread_mutex_t lock; /* guards the rest */
	open_trace_vector all;
	uint64_t last_id;
};

void open_traces_fini(struct open_traces *traces);

/* Each trace that these give is held, and must be released. */

/** Open a trace, or find it if it is open already and its files have not changed since. */
struct error *open_traces_add(struct open_traces *traces, const struct timeline_input *input,
			      struct open_trace **out);

/** NULL if there is none. */
struct open_trace *open_traces_find(struct open_traces *traces, uint64_t id);
void open_traces_list(struct open_traces *traces, open_trace_vector *list);

/** Take a trace that the caller holds off the list. It closes when the last hold is released. */
void open_traces_remove(struct open_traces *traces, struct open_trace *unwanted);

/** The same for the one that has this real path, if any has. */
void open_traces_close_path(struct open_traces *traces, const char *path);

void open_trace_release(struct open_trace *trace);
DEFINE_AUTO(open_trace_release, struct open_trace *)
