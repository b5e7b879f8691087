#include "analysis/compare/check.h"

#include "arch/syscalls.h"
#include "base/format/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* A false failure stops everybody's work, so it is allowed less often than a false pass. */
#define RISK_OF_FALSE_FAILURE 0.01
#define RISK_OF_FALSE_PASS 0.05

/* Some spans are always open when a recording ends. Over this share, they may hide slow ones. */
#define UNFINISHED_SHARE_LIMIT 0.1

struct check {
	const struct limit *limit;
	size_t metric_index;
	const run_vector *sides[2]; /* the base is empty for an absolute limit */
	const run_vector *base;	    /* as given, whatever the limit */
	const char *name;	    /* of the row, in full */
	struct arena *arena;
};

#define foreach_run(run, check)                    \
	for (size_t side_ = 0; side_ < 2; side_++) \
		vector_foreach(run, (check)->sides[side_])

/* Around a switch that the kernel left out, a thread's state is unknown, and that time is known. */
static bool bounds_missed_switches(const struct metric *metric)
{
	return metric->subject->topic == TOPIC_SCHED && metric_unit(metric) == UNIT_NS;
}

static struct error *refuse_gaps(const struct check *check, const struct measured_run *run,
				 const struct report_kind *subject, const char *name,
				 unsigned kinds)
{
	AUTO_VECTOR string_vector gaps = { 0 };
	run_find_gaps(run, subject, name, kinds, &gaps);
	vector_foreach(gap, &gaps)
		if (!bounds_missed_switches(&check->limit->metric) ||
		    !strstr(*gap, LEFT_OUT_BY_KERNEL))
			return error_new(ERROR_FAILED, "%s: %s", run->path, *gap);
	return NULL;
}

static struct error *require_figures(const struct check *check)
{
	foreach_run(run, check) {
		const char *gap = run->measurements.items[check->metric_index].gap;
		if (gap)
			return error_new(ERROR_FAILED, "%s: %s", run->path, gap);
	}
	return NULL;
}

/* Spell a system call as the rows do: in lower case, and `newfstat` for `fstat`. */
static const char *row_name_of_call(struct arena *arena, const char *typed)
{
	char *name = arena_strdup(arena, typed);
	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return syscall_kernel_name(name);
}

static struct error *require_real_call(const char *name)
{
	if (strchr(name, '*'))
		return error_new(ERROR_FAILED, "a rule names one system call, with no wildcard");
	return syscall_name_exists(name) ? NULL : syscall_not_found(name);
}

static bool is_end_of_path(const char *relative, const char *path)
{
	while (strncmp(relative, "./", 2) == 0 || strncmp(relative, "../", 3) == 0)
		relative = strchr(relative, '/') + 1;
	size_t length = strlen(relative), whole = strlen(path);
	return length <= whole && strcmp(path + whole - length, relative) == 0 &&
	       (length == whole || path[whole - length - 1] == '/');
}

/* A file's row has the name that it was opened by, so a missing row may be there under another. */
static struct error *refuse_relative_names(const struct check *check, const char *path)
{
	vector_foreach(run, check->sides[1]) {
		if (run_row(run, check->metric_index, path))
			continue;
		map_foreach(entry, &run->measurements.items[check->metric_index].rows) {
			const struct measured_row *row = entry->value;
			if (is_end_of_path(row->name, path))
				return error_new(
					ERROR_FAILED,
					"%s: the trace has no file called '%s'; it has %s, which was opened by that relative name",
					run->path, path, row->name);
		}
	}
	return NULL;
}

/*
 * Resolve the limit's name. It is an error if no row has it, or a misspelt name would always pass.
 * Only a limit of zero expects its row to be absent. The coverage can then vouch for the name of a
 * call or a span, and only the base for any other.
 */
static struct error *find_row(struct check *check)
{
	const struct limit *limit = check->limit;
	const char *noun = limit->metric.subject->comparison.row_noun;
	AUTO_FINI(map) seen = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	bool is_call = limit->metric.subject->topic == TOPIC_SYSCALLS;
	bool is_event = is_call || limit->metric.subject->topic == TOPIC_SPANS;
	runs_list_names(is_event ? check->sides[0] : check->base, check->metric_index, &seen,
			&names);
	runs_list_names(check->sides[1], check->metric_index, &seen, &names);
	const char *typed = is_call ? row_name_of_call(check->arena, limit->name) : limit->name;
	// Another tracer's trace may use the name as it was typed.
	if (map_get(&seen, limit->name, strlen(limit->name)))
		typed = limit->name;
	bool may_be_absent = is_event && limit->amount == 0 && limit->factor == 0 &&
			     !metric_is_typical(&limit->metric);
	vector_foreach(name, &names)
		may_be_absent = may_be_absent && !name_is_called(*name, typed);
	check->name = typed;
	if (may_be_absent)
		return is_call ? require_real_call(typed) : NULL;
	foreach_run(run, check)
		if (is_call && !run_row(run, check->metric_index, typed))
			TRY(refuse_gaps(check, run, &syscalls_kind, typed, COVERAGE_ABSENT));
	if (limit->metric.subject->comparison.has_paths)
		TRY(refuse_relative_names(check, typed));
	TRY(name_resolve(typed, noun, &names, &check->name));

	// A span that is gone has not become faster.
	bool is_needed =
		limit->metric.subject->topic == TOPIC_SPANS || metric_is_typical(&limit->metric);
	foreach_run(run, check)
		if (is_needed && !run_row(run, check->metric_index, check->name))
			return error_new(ERROR_FAILED, "%s: the trace has no %s called '%s'",
					 run->path, noun, limit->name);
	return NULL;
}

static struct error *require_coverage(const struct check *check)
{
	const struct metric *metric = &check->limit->metric;
	bool is_named_event = check->name && (metric->subject->topic == TOPIC_SYSCALLS ||
					      metric->subject->topic == TOPIC_SPANS);
	foreach_run(run, check) {
		unsigned kinds = COVERAGE_PARTIAL | COVERAGE_SOME_NAMES;
		// A filter only changes which events a typical time is of, but it makes a sum too
		// low.
		if (!metric_is_typical(metric))
			kinds |= COVERAGE_FILTERED;
		// A missing row counts as 0 only if its events are known to have been on.
		if (is_named_event && !run_row(run, check->metric_index, check->name))
			kinds |= COVERAGE_UNSTATED | COVERAGE_ABSENT;
		TRY(refuse_gaps(check, run, metric->subject, check->name, kinds));
		if (metric->subject->topic == TOPIC_CPU && !check->name && run->sampling_warning)
			return error_new(ERROR_FAILED, "%s: %s", run->path, run->sampling_warning);
		const char *warning = run->measurements.items[check->metric_index].warning;
		if (warning)
			return error_new(ERROR_FAILED, "%s: %s", run->path, warning);
		if (metric->per)
			TRY(refuse_gaps(check, run, &spans_kind, metric->per, COVERAGE_PARTIAL));
	}
	return NULL;
}

/* Whether missing events could only have raised the figure, so that exceeding the limit is sure. */
static bool is_lower_bound(const struct limit *limit)
{
	return limit->factor == 0 && !limit->metric.per && !metric_is_typical(&limit->metric) &&
	       !metric_is(&limit->metric, FIGURE_MAY_FALL);
}

static struct error *require_all_events(const struct check *check)
{
	foreach_run(run, check) {
		if (loss_totals_any(&run->loss))
			return error_new(ERROR_FAILED, "%s: events were %s", run->path,
					 run->loss.damage ? "damaged" : "lost");
		if (run->gap_warning)
			return error_new(ERROR_FAILED, "%s: %s", run->path, run->gap_warning);
	}
	return NULL;
}

static struct error *require_spans_to_end(const struct check *check)
{
	if (!check->name || check->limit->metric.subject->topic != TOPIC_SPANS)
		return NULL;
	vector_foreach(run, check->sides[1]) {
		const struct measured_row *row = run_row(run, check->metric_index, check->name);
		if (row && row->unfinished_share > UNFINISHED_SHARE_LIMIT)
			return error_new(ERROR_FAILED, "%s: %.0f%% of these spans have no end",
					 run->path, 100 * row->unfinished_share);
	}
	return NULL;
}

static double mean_unfinished_rise(const struct check *check, const run_vector *runs)
{
	double sum = 0;
	vector_foreach(run, runs) {
		const struct measured_row *row =
			check->name ? run_row(run, check->metric_index, check->name) : NULL;
		if (row || !check->name)
			sum += row ? row->unfinished_rise
				   : run->measurements.items[check->metric_index].unfinished_rise;
	}
	return sum / (double)MAX(runs->count, 1);
}

/* A request that hangs has no duration, and must not pass for that reason. */
static struct error *require_unfinished_within(const struct check *check,
					       const struct finding *finding)
{
	double rise = mean_unfinished_rise(check, check->sides[1]);
	double allowed =
		bounds_missed_switches(&check->limit->metric)
			? 0
			: check->limit->factor * mean_unfinished_rise(check, check->sides[0]);
	if (rise > 0 && exceeds(finding->new + rise, finding->most + allowed))
		return error_new(ERROR_FAILED, "%s, it is already %s",
				 check->limit->metric.subject->comparison.with_unseen,
				 format_duration((uint64_t)(finding->new + rise)).text);
	return NULL;
}

static void compute_figures(const struct check *check, struct finding *finding)
{
	const struct limit *limit = check->limit;
	const struct metric *metric = &limit->metric;
	struct estimate base =
		runs_estimate(check->sides[0], check->metric_index, metric, check->name);
	struct estimate new =
		runs_estimate(check->sides[1], check->metric_index, metric, check->name);
	struct estimate allowed = estimate_scaled(base, limit->factor);
	const struct estimate *against = base.runs ? &allowed : NULL;
	finding->has_figures = true;
	finding->base = base.value;
	finding->new = new.value;
	finding->most = allowed.value + limit->amount;
	finding->low = new.value - metric_allowance(metric, base.runs ? &base : NULL, &new) -
		       metric_margin(metric, against, &new, DOWN, RISK_OF_FALSE_FAILURE);
	// The base may be higher than it seems.
	if (bounds_missed_switches(metric))
		finding->low -= limit->factor * mean_unfinished_rise(check, check->sides[0]);
	finding->high = new.value + metric_margin(metric, against, &new, UP, RISK_OF_FALSE_PASS);
}

static struct error *evaluate(struct check *check, struct finding *finding)
{
	TRY(require_figures(check));
	if (check->limit->name)
		TRY(find_row(check));
	compute_figures(check, finding);
	AUTO(error_free) struct error *gap = require_coverage(check);
	if (gap && !(is_lower_bound(check->limit) && exceeds(finding->low, finding->most))) {
		*finding = (struct finding){ .limit = finding->limit, .outcome = OUTCOME_UNKNOWN };
		return TAKE(gap);
	}
	TRY(require_all_events(check));
	if (exceeds(finding->low, finding->most)) {
		finding->outcome = OUTCOME_FAIL;
		return NULL;
	}
	TRY(require_spans_to_end(check));
	TRY(require_unfinished_within(check, finding));
	if (isinf(finding->high))
		return error_new(ERROR_FAILED,
				 "one run has too few values to show the noise; give several runs");
	if (exceeds(finding->high, finding->most))
		return error_new(ERROR_FAILED,
				 "the limit lies within the noise; give more or longer runs");
	finding->outcome = OUTCOME_PASS;
	return NULL;
}

struct finding check_limit(struct arena *arena, const struct limit *limit, size_t metric_index,
			   const run_vector *base, const run_vector *new)
{
	static const run_vector none;
	struct check check = { .limit = limit,
			       .metric_index = metric_index,
			       .arena = arena,
			       .base = base,
			       .sides = { limit->factor > 0 ? base : &none, new } };
	struct finding finding = { .limit = limit, .outcome = OUTCOME_UNKNOWN };
	AUTO(error_free) struct error *err = evaluate(&check, &finding);
	finding.reason = err ? arena_strdup(arena, err->message) : NULL;
	return finding;
}
