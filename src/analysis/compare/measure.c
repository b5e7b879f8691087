#include "analysis/compare/measure.h"

#include "analysis/compare/merge_rows.h"

#include <string.h>

/* One report with one way of batching, shared by all the metrics that need just that. */
struct shared_report {
	struct report report;
	const char *per;
	const struct span_kind *per_kind; /* once met */
	const struct report_scope *scope;
	struct batcher batcher;
};

struct measurer {
	const struct report_scope *scope;
	struct trace_set *traces;
	observer_vector observers;
	VECTOR(struct shared_report *) reports;
};

/* Advance the batches by spans, not by time, so that no noise comes from cutting through a span. */
static void step_batcher(void *context, const struct span *span)
{
	struct shared_report *shared = context;
	if (!shared->per_kind && name_is_called(span->kind->name, shared->per))
		shared->per_kind = span->kind;
	shared->batcher.position += span->kind == shared->per_kind &&
				    span->outcome == SPAN_COMPLETE &&
				    span->begin_ns >= shared->scope->begin_ns &&
				    span->begin_ns <= shared->scope->end_ns;
}

static struct shared_report *shared_report_for(struct measurer *measurer,
					       const struct metric *metric)
{
	bool sums_events = metric_unit(metric) == UNIT_COUNT;
	unsigned series = metric->figure->series;
	vector_foreach(each, &measurer->reports)
		if ((*each)->report.kind == metric->subject && (*each)->batcher.series == series &&
		    (*each)->batcher.sums_events == sums_events &&
		    strcmp((*each)->per ?: "", metric->per ?: "") == 0)
			return *each;
	struct shared_report *shared = NEW(struct shared_report);
	*shared = (struct shared_report){
		.per = metric->per,
		.scope = measurer->scope,
		.batcher = { .is_stepped = metric->per,
			     .sums_events = sums_events,
			     .series = series },
	};
	shared->report = report_start(
		metric->subject,
		&(struct report_options){ .scope = shared->scope, .batcher = &shared->batcher });
	vector_push(&measurer->reports, shared);
	vector_push(&measurer->observers, shared->report.observer);
	if (shared->per)
		vector_push(&measurer->observers, (struct model_observer){ .span = step_batcher,
									   .needs_order = true,
									   .context = shared });
	return shared;
}

/* Any report of spans can tell how many there are to divide by. */
static const struct span_report *counted_spans(struct measurer *measurer)
{
	vector_foreach(shared, &measurer->reports)
		if ((*shared)->report.kind == &spans_kind)
			return (*shared)->report.sums;
	const struct metric any = { &spans_kind, .figure = spans_kind.comparison.figures };
	return shared_report_for(measurer, &any)->report.sums;
}

static void measurer_fini(struct measurer *measurer)
{
	vector_foreach(shared, &measurer->reports)
		report_fini(&(*shared)->report);
	vector_free_items(&measurer->reports);
	vector_fini(&measurer->observers);
}

static struct error *count_spans(struct measurer *measurer, const char *typed, uint64_t *count)
{
	const struct span_report *report = counted_spans(measurer);
	AUTO_VECTOR string_vector names = { 0 };
	const char *name;
	vector_foreach(row, &report->rows)
		vector_push(&names, (*row)->name);
	TRY(name_resolve(typed, "span", &names, &name));
	vector_foreach(row, &report->rows)
		if ((*row)->name == name)
			*count = (*row)->count;
	return *count ? NULL : error_new(ERROR_FAILED, "no span called '%s' is complete", typed);
}

/* Only if calls were being recorded does a trace without any show that none were made. */
static bool shows_no_calls(const struct measured_run *run, const struct report_kind *subject)
{
	unsigned kinds = COVERAGE_UNSTATED | COVERAGE_ABSENT |
			 (subject->topic == TOPIC_IO ? COVERAGE_SOME_NAMES : 0);
	return (subject->topic == TOPIC_SYSCALLS || subject->topic == TOPIC_IO) &&
	       !run_find_gaps(run, subject, NULL, kinds, NULL);
}

static const char *why_empty(const struct measurer *measurer, const struct measured_run *run,
			     const struct report_kind *subject)
{
	AUTO_VECTOR string_vector gaps = { 0 };
	if (run_find_gaps(run, subject, NULL, COVERAGE_PARTIAL, &gaps))
		return gaps.items[0];
	const char *why = report_why_empty(subject, measurer->scope, measurer->traces, false, " ",
					   run->arena);
	return subject->advice ? arena_printf(run->arena, "%s; %s", why, subject->advice) : why;
}

static void measure(struct measurer *measurer, const struct metric *metric,
		    const struct measured_run *run, struct measurement *out)
{
	const struct report_kind *subject = metric->subject;
	if (!report_has_data(subject, &measurer->traces->totals, true) &&
	    !shows_no_calls(run, subject)) {
		out->gap = why_empty(measurer, run, subject);
		return;
	}
	uint64_t divisor = !metric->per;
	AUTO(error_free)
	struct error *err = metric->per ? count_spans(measurer, metric->per, &divisor) : NULL;
	if (err) {
		out->gap = arena_strdup(run->arena, err->message);
		return;
	}
	const struct shared_report *shared = shared_report_for(measurer, metric);
	out->warning =
		subject->warning ? subject->warning(shared->report.sums, metric->figure) : NULL;
	merge_rows(&shared->report, &shared->batcher, metric, divisor, run->arena, out);
}

struct error *measure_run(const metric_vector *metrics, const struct report_scope *scope,
			  struct trace_set *traces, run_vector *runs)
{
	AUTO_FINI(measurer) measurer = { .scope = scope, .traces = traces };
	vector_foreach(metric, metrics)
		shared_report_for(&measurer, metric);
	vector_foreach(metric, metrics)
		if (metric->per)
			counted_spans(&measurer);
	TRY(report_scope_read(scope, traces, measurer.observers.items, measurer.observers.count));
	vector_foreach(shared, &measurer.reports)
		TRY((*shared)->report.kind->finish((*shared)->report.sums));

	struct measured_run run = { .path = traces->options.traces.paths[0],
				    .loss = traces->loss,
				    .coverage = traces->coverage,
				    .begin_ns = scope->begin_ns,
				    .end_ns = scope->end_ns,
				    .arena = arena_new() };
	if (traces->options.rules)
		vector_foreach(rule, traces->options.rules)
			vector_push(&run.rule_names, arena_strdup(run.arena, rule->name));
	vector_foreach(warning, &traces->warnings)
		run_take_warning(&run, *warning);
	vector_foreach(metric, metrics) {
		struct measurement measurement = { 0 };
		measure(&measurer, metric, &run, &measurement);
		vector_push(&run.measurements, measurement);
	}
	traces->coverage = NULL;
	vector_push(runs, run);
	return NULL;
}

struct error *run_failure(struct error *err, const char *path)
{
	return err && err->kind != ERROR_USAGE && !strstr(err->message, path)
		       ? error_wrap(err, "%s", path)
		       : err;
}
