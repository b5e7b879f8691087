/* The routes that open and close traces, and tell how far each has been read. */
#include "analysis/reports/report.h"
#include "web/routes.h"

#include <inttypes.h>

static const char *const state_names[] = {
	[TIMELINE_WAITING] = "waiting", [TIMELINE_READING] = "reading", [TIMELINE_LIVE] = "live",
	[TIMELINE_READY] = "ready",	[TIMELINE_FAILED] = "failed",
};

static void put_activity(struct json_writer *json, const struct timeline_totals *totals)
{
	const struct activity *activity = &totals->activity;
	json_begin_object(json, "activity");
	json_put_int(json, "cell", (int64_t)1 << activity->shift);
	json_begin_array(json, "counts");
	for (int64_t i = 0; i < ACTIVITY_CELLS && i <= (totals->read_to_ns - 1) >> activity->shift;
	     i++)
		json_put_uint(json, NULL, activity->counts[i]);
	json_end_array(json);
	json_end_object(json);
}

static void put_trace_members(struct request *request, const struct open_trace *trace)
{
	struct json_writer *json = request->json;
	struct timeline *timeline = trace->timeline;
	const struct timeline_totals *totals = &timeline->totals;
	HOLD_TIMELINE(timeline);
	json_put_uint(json, "id", trace->id);
	json_put_string(json, "path", timeline->path);
	json_put_string(json, "name", basename(timeline->path));
	json_put_string(json, "state", state_names[timeline->state]);
	json_put_string_if_any(json, "error",
			       timeline->failure ? timeline->failure->message : NULL);
	json_put_number(json, "progress", timeline->progress);
	json_put_stringf(json, "origin_ns", "%" PRId64, totals->origin_ns);
	json_put_int(json, "end", totals->end_ns);
	json_put_int(json, "read_to", totals->read_to_ns);
	json_put_uint(json, "events", totals->events);
	json_put_number(json, "discarded", (double)totals->discarded);
	json_put_uint(json, "lanes_version", totals->lanes_version);
	put_activity(json, totals);
	json_begin_array(json, "reports");
	foreach_report_kind(kind) if (report_has_data(*kind, &totals->facts, false))
		json_put_string(json, NULL, (*kind)->name);
	json_end_array(json);
	json_put_strings(json, "warnings", &timeline->warnings);
}

struct error *get_traces(struct request *request)
{
	AUTO_VECTOR open_trace_vector traces = { 0 };
	open_traces_list(&request->workspace->traces, &traces);
	json_begin_array(request->json, "traces");
	vector_foreach(trace, &traces) {
		json_begin_object(request->json, NULL);
		put_trace_members(request, *trace);
		json_end_object(request->json);
		open_trace_release(*trace);
	}
	json_end_array(request->json);
	return NULL;
}

struct error *post_traces(struct request *request)
{
	AUTO_JSON json_object *body = NULL;
	TRY(request_body(request, "path:t!", &body));
	AUTO(open_trace_release) struct open_trace *trace = NULL;
	TRY(open_traces_add(&request->workspace->traces,
			    &(struct timeline_input){ .path = member_text(body, "path") }, &trace));
	put_trace_members(request, trace);
	return NULL;
}

struct error *get_trace(struct request *request)
{
	put_trace_members(request, request->trace);
	return NULL;
}

struct error *delete_trace(struct request *request)
{
	open_traces_remove(&request->workspace->traces, request->trace);
	return NULL;
}
