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

static void remove_locked(struct open_traces *traces, const struct open_trace *unwanted)
{
	size_t kept = 0;
	vector_foreach(trace, &traces->all) {
		if (*trace == unwanted)
			open_trace_release(*trace);
		else
			traces->all.items[kept++] = *trace;
	}
	traces->all.count = kept;
}

void open_traces_remove(struct open_traces *traces, const struct open_trace *trace)
{
	HOLD(&traces->lock);
	remove_locked(traces, trace);
}

static struct open_trace *find_current(struct open_traces *traces, const char *path)
{
	AUTO_FREE char *real_path = realpath(path, NULL);
	vector_foreach(trace, &traces->all) {
		if (!real_path || strcmp((*trace)->timeline->path, real_path) != 0)
			continue;
		if (timeline_is_current((*trace)->timeline))
			return *trace;
		remove_locked(traces, *trace);
		break;
	}
	return NULL;
}

struct error *open_traces_add(struct open_traces *traces, const char *path, bool is_awaited,
			      struct open_trace **out)
{
	HOLD(&traces->lock);
	struct open_trace *trace = find_current(traces, path);
	if (!trace) {
		if (traces->all.count == OPEN_TRACE_LIMIT)
			return error_new(ERROR_FAILED, "%d traces are open: close one first",
					 OPEN_TRACE_LIMIT);
		struct timeline *timeline;
		TRY(timeline_open(path, is_awaited, &timeline));
		trace = NEW(struct open_trace);
		trace->id = ++traces->last_id;
		trace->timeline = timeline;
		vector_push(&traces->all, hold(trace));
	}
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
