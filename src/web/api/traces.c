/* Opening and closing traces, and how far each has been read. */
#include "web/routes.h"

#include <inttypes.h>

static const char *const state_names[] = {
	[TIMELINE_WAITING] = "waiting", [TIMELINE_READING] = "reading", [TIMELINE_LIVE] = "live",
	[TIMELINE_READY] = "ready",	[TIMELINE_FAILED] = "failed",
};

static const char *const report_names[REPORT_COUNT] = {
	[REPORT_CPU] = "cpu",		[REPORT_IO] = "io",
	[REPORT_HEAP] = "heap",		[REPORT_LOCKS] = "locks",
	[REPORT_SYSCALLS] = "syscalls", [REPORT_SCHED] = "sched",
	[REPORT_SPANS] = "spans",
};

static void out_activity(struct json_out *out, const struct timeline_totals *totals)
{
	const struct activity *activity = &totals->activity;
	out_begin_object(out, "activity");
	out_integer(out, "cell", (int64_t)1 << activity->shift);
	out_begin_list(out, "counts");
	for (int64_t i = 0; i < ACTIVITY_CELLS && i <= (totals->read_to_ns - 1) >> activity->shift;
	     i++)
		out_integer(out, NULL, (int64_t)activity->counts[i]);
	out_end_list(out);
	out_end_object(out);
}

static void out_trace_members(struct request *request, const struct open_trace *trace)
{
	struct json_out *out = request->out;
	struct timeline *timeline = trace->timeline;
	const struct timeline_totals *totals = &timeline->totals;
	HOLD_TIMELINE(timeline);
	out_integer(out, "id", (int64_t)trace->id);
	out_text(out, "path", timeline->path);
	out_text(out, "name", basename(timeline->path));
	out_text(out, "state", state_names[timeline->state]);
	out_text_if_any(out, "error", timeline->failure ? timeline->failure->message : NULL);
	out_real(out, "progress", timeline->progress);
	out_text(out, "origin_ns", arena_printf(request->arena, "%" PRId64, totals->origin_ns));
	out_integer(out, "end", totals->end_ns);
	out_integer(out, "read_to", totals->read_to_ns);
	out_integer(out, "events", (int64_t)totals->events);
	out_real(out, "discarded", (double)totals->discarded);
	out_integer(out, "lanes_version", (int64_t)totals->lanes_version);
	out_activity(out, totals);
	out_begin_list(out, "reports");
	for (int report = 0; report < REPORT_COUNT; report++)
		if (totals->reports & 1U << report)
			out_text(out, NULL, report_names[report]);
	out_end_list(out);
	out_texts(out, "warnings", &timeline->warnings);
}

struct error *get_traces(struct request *request)
{
	AUTO_VECTOR open_trace_vector traces = { 0 };
	open_traces_list(&request->workspace->traces, &traces);
	out_begin_list(request->out, "traces");
	vector_foreach(trace, &traces) {
		out_begin_object(request->out, NULL);
		out_trace_members(request, *trace);
		out_end_object(request->out);
		open_trace_release(*trace);
	}
	out_end_list(request->out);
	return NULL;
}

struct error *post_traces(struct request *request)
{
	AUTO_JSON json_object *body = NULL;
	TRY(request_body(request, &body));
	TRY(shape_check(body, "path:t!"));
	AUTO(open_trace_release) struct open_trace *trace = NULL;
	TRY(open_traces_add(&request->workspace->traces,
			    &(struct timeline_source){ .path = member_text(body, "path") },
			    &trace));
	out_trace_members(request, trace);
	return NULL;
}

struct error *get_trace(struct request *request)
{
	out_trace_members(request, request->trace);
	return NULL;
}

struct error *delete_trace(struct request *request)
{
	open_traces_remove(&request->workspace->traces, request->trace);
	return NULL;
}
