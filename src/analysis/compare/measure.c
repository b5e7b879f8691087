#include "analysis/compare/measure.h"

#include "analysis/compare/merge_rows.h"

#include <string.h>

/* One report with one way of batching, shared by all the metrics that need just that. */
struct shared_report {
	enum subject_id subject;
	const char *per;
	const struct span_kind *per_kind; /* once met */
	const struct report_scope *scope;
	struct batcher batcher;
	fact_set kinds;
	union {
		struct cpu_report cpu;
		struct span_report spans;
		struct heap_report heap;
		struct lock_report locks;
	};
};

struct measurer {
	const metric_vector *metrics;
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

static void shared_report_observe(struct shared_report *shared, observer_vector *observers)
{
	struct model_observer observer;
	const struct report_scope *scope = shared->scope;
	switch (shared->subject) {
	case SUBJECT_CPU:
		shared->cpu = (struct cpu_report){ .scope = scope, .batcher = &shared->batcher };
		observer = cpu_report_observer(&shared->cpu);
		break;
	case SUBJECT_HEAP:
		shared->heap = (struct heap_report){ .scope = scope, .batcher = &shared->batcher };
		observer = heap_report_observer(&shared->heap);
		break;
	case SUBJECT_LOCKS:
		shared->locks = (struct lock_report){ .scope = scope, .batcher = &shared->batcher };
		observer = lock_report_observer(&shared->locks);
		break;
	default:
		shared->spans =
			(struct span_report){ .scope = scope,
					      .is_of_calls = shared->subject == SUBJECT_SYSCALLS,
					      .batcher = &shared->batcher };
		observer = span_report_observer(&shared->spans);
	}
	shared->kinds = observer_kinds(&observer) & ~FACT_BIT(FACT_HEAP_EDGE);
	vector_push(observers, observer);
	if (shared->per)
		vector_push(observers, (struct model_observer){ .span = step_batcher,
								.needs_order = true,
								.context = shared });
}

static void shared_report_finish(struct shared_report *shared)
{
	switch (shared->subject) {
	case SUBJECT_CPU:
		cpu_report_finish(&shared->cpu);
		break;
	case SUBJECT_HEAP:
		heap_report_finish(&shared->heap);
		break;
	case SUBJECT_LOCKS:
		lock_report_finish(&shared->locks);
		break;
	default:
		span_report_finish(&shared->spans);
	}
}

static void shared_report_free(struct shared_report *shared)
{
	if (shared->subject == SUBJECT_CPU)
		cpu_report_fini(&shared->cpu);
	else if (shared->subject == SUBJECT_HEAP)
		heap_report_fini(&shared->heap);
	else if (shared->subject == SUBJECT_LOCKS)
		lock_report_fini(&shared->locks);
	else
		span_report_fini(&shared->spans);
	free(shared);
}

static struct shared_report *shared_report_for(struct measurer *measurer,
					       const struct metric *metric)
{
	bool sums_events = metric->figure == FIGURE_COUNT;
	vector_foreach(each, &measurer->reports)
		if ((*each)->subject == metric->subject &&
		    (*each)->batcher.sums_events == sums_events &&
		    strcmp((*each)->per ?: "", metric->per ?: "") == 0)
			return *each;
	struct shared_report *shared = NEW(struct shared_report);
	*shared = (struct shared_report){ .subject = metric->subject,
					  .per = metric->per,
					  .scope = measurer->scope,
					  .batcher = { .is_stepped = metric->per,
						       .sums_events = sums_events } };
	shared_report_observe(shared, &measurer->observers);
	vector_push(&measurer->reports, shared);
	return shared;
}

/* Any report of spans can tell how many there are to divide by. */
static const struct span_report *counted_spans(struct measurer *measurer)
{
	vector_foreach(shared, &measurer->reports)
		if ((*shared)->subject == SUBJECT_SPANS)
			return &(*shared)->spans;
	return &shared_report_for(measurer, &(struct metric){ .subject = SUBJECT_SPANS })->spans;
}

struct measurer *measurer_new(const metric_vector *metrics, const struct report_scope *scope,
			      struct trace_set *traces)
{
	struct measurer *measurer = NEW(struct measurer);
	*measurer = (struct measurer){ .metrics = metrics, .scope = scope, .traces = traces };
	vector_foreach(metric, metrics)
		shared_report_for(measurer, metric);
	vector_foreach(metric, metrics)
		if (metric->per)
			counted_spans(measurer);
	return measurer;
}

void measurer_free(struct measurer *measurer)
{
	vector_foreach(shared, &measurer->reports)
		shared_report_free(*shared);
	vector_fini(&measurer->reports);
	vector_fini(&measurer->observers);
	free(measurer);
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
static bool shows_no_calls(const struct measured_run *run, enum subject_id subject)
{
	return subject == SUBJECT_SYSCALLS && run->coverage &&
	       !run_find_gaps(run, subject, NULL, COVERAGE_UNSTATED | COVERAGE_ABSENT, NULL);
}

static const char *why_empty(const struct measured_run *run, enum subject_id subject)
{
	const struct topic_words *words = topic_words(subjects[subject].topic);
	AUTO_VECTOR string_vector gaps = { 0 };
	if (run_find_gaps(run, subject, NULL, COVERAGE_PARTIAL, &gaps))
		return gaps.items[0];
	return arena_printf(
		run->arena,
		"the trace has no %s; to capture them: tracelight record %s -- COMMAND%s",
		words->noun, words->record_options,
		subject == SUBJECT_SPANS ? "; " SPAN_RULE_ADVICE : "");
}

static void measure(struct measurer *measurer, const struct metric *metric,
		    const struct measured_run *run, struct measurement *out)
{
	struct arena *arena = run->arena;
	const struct shared_report *shared = shared_report_for(measurer, metric);
	bool has_any =
		facts_exist(measurer->traces, shared->kinds) ||
		(metric->subject == SUBJECT_LOCKS && measurer->traces->totals.has_watched_locks);
	if (!has_any && !shows_no_calls(run, metric->subject)) {
		out->gap = why_empty(run, metric->subject);
		return;
	}
	uint64_t divisor = !metric->per;
	AUTO(error_free)
	struct error *err = metric->per ? count_spans(measurer, metric->per, &divisor) : NULL;
	if (err) {
		out->gap = arena_strdup(arena, err->message);
		return;
	}
	struct row_merger merger = {
		.metric = metric, .batcher = &shared->batcher, .arena = arena, .out = out
	};
	if (metric->subject == SUBJECT_CPU)
		merge_cpu_rows(&merger, &shared->cpu);
	else if (metric->subject == SUBJECT_HEAP)
		merge_heap_rows(&merger, &shared->heap);
	else if (metric->subject == SUBJECT_LOCKS)
		merge_lock_rows(&merger, &shared->locks);
	else
		merge_span_rows(&merger, &shared->spans);
	row_merger_finish(&merger, divisor);
}

struct error *measurer_read(struct measurer *measurer)
{
	return report_scope_read(measurer->scope, measurer->traces, measurer->observers.items,
				 measurer->observers.count);
}

void measurer_finish(struct measurer *measurer, struct measured_run *run)
{
	vector_foreach(shared, &measurer->reports)
		shared_report_finish(*shared);
	vector_foreach(metric, measurer->metrics) {
		struct measurement measurement = { 0 };
		measure(measurer, metric, run, &measurement);
		vector_push(&run->measurements, measurement);
	}
}
