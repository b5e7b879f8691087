/* The routes for reports and comparisons. They answer as `report` and `diff` do with --json. */
#include "analysis/compare/measure.h"
#include "print/reports/comparison_output.h"
#include "web/routes.h"

struct error *get_reports(struct request *request)
{
	struct json_writer *json = request->json;
	json_begin_array(json, "reports");
	foreach_report_kind(kind)
	{
		json_begin_object(json, NULL);
		json_put_string(json, "name", (*kind)->name);
		json_put_string(json, "title", (*kind)->title);
		json_begin_array(json, "figures");
		for (const struct figure *figure = (*kind)->comparison.figures; figure->name;
		     figure++) {
			json_begin_object(json, NULL);
			json_put_string(json, "name", figure->name);
			json_put_string(json, "title", figure->title);
			json_put_string(json, "unit", unit_names[figure->unit]);
			json_put_bool(json, "is_sum",
				      !metric_is_typical(&(struct metric){ .figure = figure }));
			json_end_object(json);
		}
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
	return NULL;
}

static struct error *read_range(struct request *request, struct timeline *timeline,
				const char *from_name, const char *to_name,
				struct report_scope *scope)
{
	int64_t from_ns, to_ns;
	TRY(request_named_range(request, from_name, to_name, &from_ns, &to_ns));
	scope->begin_ns = from_ns ? timeline_clock_time(timeline, from_ns) : INT64_MIN;
	scope->end_ns =
		to_ns < TRACK_TIME_LIMIT ? timeline_clock_time(timeline, to_ns - 1) : INT64_MAX;
	return scope->begin_ns <= scope->end_ns
		       ? NULL
		       : error_new(ERROR_USAGE, "the time range ends before it begins");
}

static struct error *read_ids(struct request *request, const char *name, id_vector *ids)
{
	const char *text = request_text(request, name);
	return text ? id_list_parse(name, text, ids) : NULL;
}

/* The traces' own warnings are told afterwards, in the form that the commands give them. */
static struct error *open_traces(struct trace_set *traces)
{
	traces->options.warn = NULL;
	return trace_set_open(traces) ?: trace_set_need_clocks(traces);
}

static void note_warnings(struct request *request, const char *label,
			  const struct trace_set *traces)
{
	vector_foreach(warning, &traces->warnings)
		request_note(request, "warning: %s%s%s", label ?: "", label ? ": " : "", *warning);
}

static void put_notes(struct request *request, const note_vector *notes)
{
	vector_foreach(note, notes)
		request_note(request, "%s", note->message);
	json_put_strings(request->json, "notes", &request->notes);
}

struct error *get_report(struct request *request)
{
	const char *name;
	const struct report_kind *kind;
	AUTO_FINI(report_scope) scope = { 0 };
	TRY(request_need_text(request, "kind", &name));
	TRY(report_kind_find(name, &kind));
	TRY(read_range(request, request->timeline, "from", "to", &scope));
	TRY(read_ids(request, "pid", &scope.pids));
	TRY(read_ids(request, "tid", &scope.tids));

	AUTO_FINI(trace_set) traces = { .options = request_traces(request, request->timeline) };
	TRY(open_traces(&traces));
	AUTO_FINI(report) report = report_start(kind, &(struct report_options){ .scope = &scope });
	TRY(report_scope_read(&scope, &traces, &report.observer, 1));
	TRY(kind->finish(report.sums));
	json_put_cells(request->json, "report", kind->fill, report.sums, "columns");

	AUTO_VECTOR note_vector notes = { 0 };
	note_warnings(request, NULL, &traces);
	report_list_notes(&report, &scope, &traces, request->arena, &notes);
	put_notes(request, &notes);
	return NULL;
}

static bool have_same_rules(const struct timeline *a, const struct timeline *b)
{
	bool are_same = a->span_rules.count == b->span_rules.count;
	for (size_t i = 0; are_same && i < a->span_rules.count; i++)
		are_same = strcmp(a->span_rules.items[i], b->span_rules.items[i]) == 0;
	return are_same;
}

static struct error *measure_side(struct request *request, struct timeline *timeline,
				  const struct report_scope *scope, const metric_vector *metrics,
				  run_vector *runs)
{
	AUTO_FINI(trace_set) traces = { .options = request_traces(request, timeline) };
	// Both sides take the new one's rules, and the base's own pass has no spans of those.
	if (!have_same_rules(timeline, request->timeline)) {
		traces.options.rules = timeline_traces(request->timeline).rules;
		traces.options.lend = NULL;
	}
	struct error *err = open_traces(&traces) ?: measure_run(metrics, scope, &traces, runs);
	note_warnings(request, timeline->path, &traces);
	return run_failure(err, timeline->path);
}

struct error *get_diff(struct request *request)
{
	int64_t id = (int64_t)request->trace->id;
	TRY(request_integer(request, "base", 0, INT64_MAX, &id));
	AUTO(open_trace_release)
	struct open_trace *base = open_traces_find(&request->workspace->traces, id);
	if (!base)
		return request_refuse(request, MHD_HTTP_NOT_FOUND, "the base trace is not open");
	const char *name;
	const struct report_kind *kind;
	struct metric metric;
	struct report_scope base_scope = { 0 }, new_scope = { 0 };
	TRY(request_need_text(request, "kind", &name));
	TRY(report_kind_find(name, &kind));
	TRY(metric_init(&metric, kind, request_text(request, "by"), request_text(request, "per")));
	TRY(read_range(request, base->timeline, "base_from", "base_to", &base_scope));
	TRY(read_range(request, request->timeline, "from", "to", &new_scope));

	const metric_vector metrics = { .items = &metric, .count = 1 };
	__attribute__((cleanup(runs_fini))) run_vector base_runs = { 0 }, new_runs = { 0 };
	request->reading_count = 2;
	TRY(measure_side(request, base->timeline, &base_scope, &metrics, &base_runs));
	TRY(measure_side(request, request->timeline, &new_scope, &metrics, &new_runs));
	AUTO_FINI(diff) diff = { 0 };
	TRY(diff_init(&diff, &metric, &base_runs, &new_runs));
	json_put_diff(request->json, "report", &diff);
	AUTO_VECTOR note_vector notes = { 0 };
	diff_list_notes(&diff, &base_runs, &new_runs, &notes);
	put_notes(request, &notes);
	return NULL;
}
