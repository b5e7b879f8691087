#include "analysis/compare/measure.h"

#include "analysis/compare/merge_rows.h"

#include <string.h>

/* One report, sliced one way. Metrics that can share it do. */
struct probe {
	enum subject_id subject;
	const char *per;
	const struct span_kind *per_kind; /* once met */
	const struct report_scope *scope;
	struct batcher batcher;
	bool has_any;
	union {
		struct cpu_report cpu;
		struct span_report spans;
		struct heap_report heap;
		struct lock_report locks;
	};
};

struct survey {
	const metric_vector *metrics;
	const struct report_scope *scope;
	struct model *model;
	VECTOR(struct probe *) probes;
};

/* Slices that end where spans do have no noise from cutting through one. */
static void step_batcher(void *context, const struct span *span)
{
	struct probe *probe = context;
	if (!probe->per_kind && name_is_called(span->kind->name, probe->per))
		probe->per_kind = span->kind;
	probe->batcher.position +=
		span->kind == probe->per_kind && span->outcome == SPAN_COMPLETE &&
		span->begin_ns >= probe->scope->begin_ns && span->begin_ns <= probe->scope->end_ns;
}

static void probe_observe(struct probe *probe, struct model *model)
{
	const struct report_scope *scope = probe->scope;
	switch (probe->subject) {
	case SUBJECT_CPU:
		probe->cpu = (struct cpu_report){ .scope = scope, .batcher = &probe->batcher };
		cpu_report_observe(&probe->cpu, model);
		break;
	case SUBJECT_HEAP:
		probe->heap = (struct heap_report){ .scope = scope, .batcher = &probe->batcher };
		heap_report_observe(&probe->heap, model);
		break;
	case SUBJECT_LOCKS:
		probe->locks = (struct lock_report){ .scope = scope, .batcher = &probe->batcher };
		lock_report_observe(&probe->locks, model);
		break;
	default:
		probe->spans =
			(struct span_report){ .scope = scope,
					      .is_of_calls = probe->subject == SUBJECT_SYSCALLS,
					      .batcher = &probe->batcher };
		span_report_observe(&probe->spans, model);
	}
	if (probe->per)
		model_observe(model,
			      &(struct model_observer){ .span = step_batcher, .context = probe });
}

static void probe_finish(struct probe *probe, const struct model *model)
{
	switch (probe->subject) {
	case SUBJECT_CPU:
		cpu_report_finish(&probe->cpu);
		probe->has_any = probe->cpu.has_any;
		break;
	case SUBJECT_HEAP:
		heap_report_finish(&probe->heap);
		probe->has_any = probe->heap.has_any;
		break;
	case SUBJECT_LOCKS:
		lock_report_finish(&probe->locks, model);
		probe->has_any = probe->locks.has_any;
		break;
	default:
		span_report_finish(&probe->spans);
		probe->has_any = probe->spans.has_any;
	}
}

static void probe_free(struct probe *probe)
{
	if (probe->subject == SUBJECT_CPU)
		cpu_report_fini(&probe->cpu);
	else if (probe->subject == SUBJECT_HEAP)
		heap_report_fini(&probe->heap);
	else if (probe->subject == SUBJECT_LOCKS)
		lock_report_fini(&probe->locks);
	else
		span_report_fini(&probe->spans);
	free(probe);
}

static struct probe *probe_for(struct survey *survey, const struct metric *metric)
{
	bool sums_events = metric->figure == FIGURE_COUNT;
	vector_foreach(each, &survey->probes)
		if ((*each)->subject == metric->subject &&
		    (*each)->batcher.sums_events == sums_events &&
		    strcmp((*each)->per ?: "", metric->per ?: "") == 0)
			return *each;
	struct probe *probe = NEW(struct probe);
	*probe = (struct probe){ .subject = metric->subject,
				 .per = metric->per,
				 .scope = survey->scope,
				 .batcher = { .is_stepped = metric->per,
					      .sums_events = sums_events } };
	probe_observe(probe, survey->model);
	vector_push(&survey->probes, probe);
	return probe;
}

/* Any report of spans can tell how many there are to divide by. */
static const struct span_report *counted_spans(struct survey *survey)
{
	vector_foreach(probe, &survey->probes)
		if ((*probe)->subject == SUBJECT_SPANS)
			return &(*probe)->spans;
	return &probe_for(survey, &(struct metric){ .subject = SUBJECT_SPANS })->spans;
}

struct survey *survey_new(const metric_vector *metrics, const struct report_scope *scope,
			  struct model *model)
{
	struct survey *survey = NEW(struct survey);
	*survey = (struct survey){ .metrics = metrics, .scope = scope, .model = model };
	vector_foreach(metric, metrics)
		probe_for(survey, metric);
	vector_foreach(metric, metrics)
		if (metric->per)
			counted_spans(survey);
	return survey;
}

void survey_free(struct survey *survey)
{
	vector_foreach(probe, &survey->probes)
		probe_free(*probe);
	vector_fini(&survey->probes);
	free(survey);
}

static struct error *count_spans(struct survey *survey, const char *typed, uint64_t *count)
{
	const struct span_report *report = counted_spans(survey);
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
static bool shows_no_calls(const struct run *run, enum subject_id subject)
{
	return subject == SUBJECT_SYSCALLS && run->coverage &&
	       !run_find_gaps(run, subject, NULL, COVERAGE_UNSTATED | COVERAGE_ABSENT, NULL);
}

static const char *why_empty(const struct run *run, enum subject_id subject)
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

static void measure(struct survey *survey, const struct metric *metric, const struct run *run,
		    struct measurement *out)
{
	struct arena *arena = run->arena;
	const struct probe *probe = probe_for(survey, metric);
	if (!probe->has_any && !shows_no_calls(run, metric->subject)) {
		out->gap = why_empty(run, metric->subject);
		return;
	}
	uint64_t divisor = !metric->per;
	AUTO(error_free)
	struct error *err = metric->per ? count_spans(survey, metric->per, &divisor) : NULL;
	if (err) {
		out->gap = arena_strdup(arena, err->message);
		return;
	}
	struct tally tally = {
		.metric = metric, .batcher = &probe->batcher, .arena = arena, .out = out
	};
	if (metric->subject == SUBJECT_CPU)
		tally_cpu(&tally, &probe->cpu);
	else if (metric->subject == SUBJECT_HEAP)
		tally_heap(&tally, &probe->heap);
	else if (metric->subject == SUBJECT_LOCKS)
		tally_locks(&tally, &probe->locks);
	else
		tally_spans(&tally, &probe->spans);
	tally_finish(&tally, divisor);
}

void survey_finish(struct survey *survey, struct run *run)
{
	vector_foreach(probe, &survey->probes)
		probe_finish(*probe, survey->model);
	vector_foreach(metric, survey->metrics) {
		struct measurement measurement = { 0 };
		measure(survey, metric, run, &measurement);
		vector_push(&run->measurements, measurement);
	}
}
