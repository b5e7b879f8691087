#include "web/open_traces.h"

#include <string.h>

static struct open_trace *hold(struct open_trace *trace)
{
	trace->holds++;
	return trace;
}

void open_trace_release(struct open_trace *trace)
{
	if (--trace->holds)
		return;
	timeline_close(trace->timeline);
	free(trace);
}

void open_traces_fini(struct open_traces *traces)
{
	vector_foreach(trace, &traces->all)
		open_trace_release(*trace);
	vector_fini(&traces->all);
}

void open_traces_remove(struct open_traces *traces, struct open_trace *unwanted)
{
	HOLD(&traces->lock);
	size_t kept = 0;
	vector_foreach(trace, &traces->all)
		if (*trace != unwanted)
			traces->all.items[kept++] = *trace;
	unwanted->holds -= traces->all.count - kept;
	traces->all.count = kept;
}

static struct open_trace *find_path(const struct open_traces *traces, const char *path)
{
	vector_foreach(trace, &traces->all)
		if (path && strcmp((*trace)->timeline->path, path) == 0)
			return hold(*trace);
	return NULL;
}

static struct open_trace *lock_and_find(struct open_traces *traces, const char *path)
{
	HOLD(&traces->lock);
	return find_path(traces, path);
}

void open_traces_close_path(struct open_traces *traces, const char *path)
{
	AUTO(open_trace_release) struct open_trace *trace = lock_and_find(traces, path);
	if (trace)
		open_traces_remove(traces, trace);
}

static struct open_trace *find_current(struct open_traces *traces, const char *path)
{
	AUTO_FREE char *real_path = realpath(path, NULL);
	AUTO(open_trace_release) struct open_trace *trace = lock_and_find(traces, real_path);
	if (!trace || timeline_is_current(trace->timeline))
		return TAKE(trace);
	open_traces_remove(traces, trace);
	return NULL;
}

/* Opening walks a folder of any size, so it holds no lock, and another request may win the race. */
struct error *open_traces_add(struct open_traces *traces, const struct timeline_input *input,
			      struct open_trace **out)
{
	if ((*out = find_current(traces, input->path)))
		return NULL;
	AUTO(timeline_close) struct timeline *timeline = NULL;
	TRY(timeline_open(input, &timeline));
	HOLD(&traces->lock);
	if ((*out = find_path(traces, timeline->path)))
		return NULL;
	if (traces->all.count == OPEN_TRACE_LIMIT)
		return error_new(ERROR_FAILED, "%d traces are open: close one first",
				 OPEN_TRACE_LIMIT);
	struct open_trace *trace = NEW(struct open_trace);
	trace->id = ++traces->last_id;
	trace->timeline = TAKE(timeline);
	vector_push(&traces->all, hold(trace));
	*out = hold(trace);
	return NULL;
}

struct open_trace *open_traces_find(struct open_traces *traces, uint64_t id)
{
	HOLD(&traces->lock);
	vector_foreach(trace, &traces->all)
		if ((*trace)->id == id)
			return hold(*trace);
	return NULL;
}

void open_traces_list(struct open_traces *traces, open_trace_vector *list)
{
	HOLD(&traces->lock);
	vector_foreach(trace, &traces->all)
		vector_push(list, hold(*trace));
}
