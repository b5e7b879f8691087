#include "analysis/compare/measured_run.h"

#include "base/pattern.h"

#include <math.h>
#include <string.h>

/* A machine's speed, and the overlap of threads, differ between runs more than within one. */
#define LONE_RUN_ALLOWANCE 0.05
/* A race at start-up can add a few calls, which the batches of one run do not show as noise. */
#define START_UP_EVENTS 5
/* Two runs agree by chance too often. */
#define ENOUGH_RUNS 3
/* Percentiles are rounded, so runs that agree exactly may still differ by this share. */
#define ROUNDING_SHARE 0.01

#define FUNCTION_ENTRY "lttng_ust_cyg_profile:func_entry"

void runs_fini(run_vector *runs)
{
	vector_foreach(run, runs) {
		vector_foreach(measurement, &run->measurements)
			map_fini(&measurement->rows);
		vector_fini(&run->measurements);
		vector_fini(&run->rule_names);
		auto_trace_coverage_free(&run->coverage);
		auto_arena_free(&run->arena);
	}
	vector_fini(runs);
}

/* A trace stores its warnings as text alone, so their words are all that there is to go by. */
void run_take_warning(struct measured_run *run, const char *warning)
{
	static const char *const signs[] = { " missing", "are not counted", "cannot count",
					     "cannot see" };
	for (size_t i = 0; i < ARRAY_SIZE(signs) && !run->gap_warning; i++)
		if (strstr(warning, signs[i]))
			run->gap_warning = arena_strdup(run->arena, warning);
	if (strstr(warning, "has no samples for"))
		run->sampling_warning = arena_strdup(run->arena, warning);
}

void runs_list_losses(const run_vector *runs, note_vector *notes)
{
	vector_foreach(run, runs) {
		AUTO_FREE char *loss = loss_totals_text(&run->loss);
		if (loss)
			vector_push(
				notes,
				(struct note){
					arena_printf(
						run->arena,
						"warning: %s: events were lost, so its figures may be too low (%s)",
						run->path, loss),
					arena_printf(
						run->arena,
						"Events were lost in %s, so its figures may be too low (%s).",
						run->path, loss),
					.is_paragraph = true });
	}
}

static bool is_absent(const struct measured_run *run, struct coverage_question question,
		      const char *name)
{
	question.name = name;
	return coverage_find_gaps(run->coverage, &question, COVERAGE_ABSENT, NULL);
}

/* An event of the span that this pattern kept out; or NULL. `span` may lack its provider. */
static const char *edge_excluded_by(const struct measured_run *run,
				    struct coverage_question question, const char *span,
				    const char *pattern)
{
	static const char *const edges[] = { "begin", "end", "entry", "exit" };
	const char *colon = strchr(span, ':') ? NULL : strchr(pattern, ':');
	int provider_length = colon ? (int)(colon + 1 - pattern) : 0;
	for (size_t i = 0; i < ARRAY_SIZE(edges); i++) {
		AUTO_FREE char *name =
			xasprintf("%.*s%s_%s", provider_length, pattern, span, edges[i]);
		if (pattern_matches(pattern, name, strlen(name)) && is_absent(run, question, name))
			return arena_strdup(run->arena, name);
	}
	return NULL;
}

static const char *excluded_edge(const struct measured_run *run, struct coverage_question question,
				 const char *span)
{
	const char *edge = NULL;
	vector_foreach(recording, &run->coverage->recordings)
		vector_foreach(period, &recording->coverage.periods)
			vector_foreach(rule, &period->rules)
				vector_foreach(pattern, &rule->exclusions)
					edge = edge
						       ?: edge_excluded_by(run, question, span,
									   *pattern);
	return edge;
}

/* The tracepoint that stands for a span: one that was excluded, one that was on, or the usual. */
static const char *span_tracepoint(const struct measured_run *run,
				   struct coverage_question question, const char *span)
{
	const char *excluded = run->coverage ? excluded_edge(run, question, span) : NULL;
	if (excluded)
		return excluded;
	const char *entry = arena_printf(run->arena, "%s_entry", span);
	const char *colon = strchr(span, ':');
	bool may_be_function = !colon || colon[1] == ':';
	if (may_be_function && !is_absent(run, question, FUNCTION_ENTRY))
		return FUNCTION_ENTRY;
	return is_absent(run, question, entry) ? arena_printf(run->arena, "%s_begin", span) : entry;
}

unsigned run_find_gaps(const struct measured_run *run, const struct report_kind *subject,
		       const char *name, unsigned kinds, string_vector *texts)
{
	struct coverage_question question = { .topic = subject->topic,
					      .begin_ns = run->begin_ns,
					      .end_ns = run->end_ns };
	// A rule's events may be of any source, and reading has failed if the trace lacks them.
	vector_foreach(rule, &run->rule_names) {
		if (subject->topic == TOPIC_SPANS && name && strcmp(*rule, name) == 0) {
			kinds &= ~(COVERAGE_UNSTATED | COVERAGE_ABSENT);
			name = NULL;
		}
	}
	if (subject->topic == TOPIC_SPANS && name)
		question.instrument = coverage_span_instrument(run->coverage, name);
	if (subject->topic == TOPIC_SYSCALLS || question.instrument)
		question.name = name;
	else if (subject->topic == TOPIC_SPANS && name)
		question.name = span_tracepoint(run, question, name);
	return coverage_find_gaps(run->coverage, &question, kinds, texts);
}

bool runs_have_record_span(const run_vector *runs, const char *name)
{
	vector_foreach(run, runs)
		if (coverage_span_instrument(run->coverage, name))
			return true;
	return false;
}

const struct measured_row *run_row(const struct measured_run *run, size_t metric_index,
				   const char *name)
{
	return map_get(&run->measurements.items[metric_index].rows, name, strlen(name));
}

void runs_list_names(const run_vector *runs, size_t metric_index, struct map *seen,
		     string_vector *names)
{
	vector_foreach(run, runs) {
		map_foreach(entry, &run->measurements.items[metric_index].rows) {
			if (!map_add(seen, entry->key, entry->key_size))
				continue;
			vector_push(names, ((const struct measured_row *)entry->value)->name);
		}
	}
}

struct estimate runs_estimate(const run_vector *runs, size_t metric_index,
			      const struct metric *metric, const char *name)
{
	AUTO_VECTOR VECTOR(struct estimate) each = { 0 };
	vector_foreach(run, runs) {
		const struct measured_row *row = name ? run_row(run, metric_index, name) : NULL;
		if (row || !name)
			vector_push(&each, row ? row->estimate
					       : run->measurements.items[metric_index].whole);
		else if (!metric_is_typical(metric))
			vector_push(&each, (struct estimate){ .runs = 1, .has_within = true });
	}
	return each.count ? estimate_of_runs(each.items, each.count) : (struct estimate){ 0 };
}

static bool has_several_runs(const struct estimate *base, const struct estimate *new)
{
	return new->runs > 1 || (base && base->runs > 1);
}

bool has_enough_runs(const struct estimate *base, const struct estimate *new)
{
	return new->runs >= ENOUGH_RUNS && (!base || base->runs >= ENOUGH_RUNS);
}

static struct estimate as_exact(struct estimate estimate)
{
	estimate.has_within = true;
	estimate.within[DOWN] = estimate.within[UP] = (struct spread){ 0 };
	return estimate;
}

/*
 * CPU time and typical durations are only estimated by a run, so they have noise within the run.
 * Other figures are exact for their run. For those, unevenness within a run is only a substitute
 * for noise between runs. It counts when times are compared with a base, and when each side has
 * just one run.
 *
 * Enough runs show the noise themselves: a stall that comes in each of them is none. CPU time is
 * the exception, because small numbers of samples often agree by chance.
 */
double metric_margin(const struct metric *metric, const struct estimate *base,
		     const struct estimate *new, enum direction direction, double risk)
{
	bool is_maximum = metric_is(metric, FIGURE_PERCENTILE) && metric->percent >= 100;
	bool is_estimated =
		metric_is(metric, FIGURE_ESTIMATED) || (metric_is_typical(metric) && !is_maximum);
	bool is_uneven = base && (metric_unit(metric) == UNIT_NS || !has_several_runs(base, new));
	struct estimate exact_base = as_exact(base ? *base : *new), exact_new = as_exact(*new);
	double between = estimate_margin(base ? &exact_base : NULL, &exact_new, direction, risk);
	if (!is_estimated && !is_uneven)
		return between;
	double larger = estimate_margin(base, new, direction, risk);
	if (!has_enough_runs(base, new) || metric_is(metric, FIGURE_ESTIMATED))
		return larger;
	return fmax(between, fmin(larger, ROUNDING_SHARE * new->value));
}

double metric_allowance(const struct metric *metric, const struct estimate *base,
			const struct estimate *new)
{
	if (!base || has_several_runs(base, new))
		return 0;
	if (metric_unit(metric) == UNIT_NS || metric_is(metric, FIGURE_VARIES))
		return LONE_RUN_ALLOWANCE * base->value;
	return fmin(sqrt(base->value * base->grain), START_UP_EVENTS * base->grain);
}
