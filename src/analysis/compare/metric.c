#include "analysis/compare/metric.h"

#include <ctype.h>
#include <string.h>

#define DURATION_FIGURES "count, total, mean, max, and percentiles such as p50 and p99.9"

const struct subject subjects[SUBJECT_COUNT] = {
	[SUBJECT_CPU] = { "cpu", "Function", TOPIC_CPU, "self and total", "self", "self" },
	[SUBJECT_SPANS] = { "spans", "Span", TOPIC_SPANS, DURATION_FIGURES, "p50", "total" },
	[SUBJECT_SYSCALLS] = { "syscalls", "Call", TOPIC_SYSCALLS, DURATION_FIGURES, "count",
			       "count" },
	[SUBJECT_HEAP] = { "heap", "Allocated by", TOPIC_HEAP, "allocated, count, peak and leaked",
			   "allocated", "allocated" },
	[SUBJECT_LOCKS] = { "locks", "Lock", TOPIC_LOCKS, "total and count", "total", "total" },
};

enum {
	OF_CPU = 1 << SUBJECT_CPU,
	OF_DURATIONS = 1 << SUBJECT_SPANS | 1 << SUBJECT_SYSCALLS,
	OF_HEAP = 1 << SUBJECT_HEAP,
	OF_LOCKS = 1 << SUBJECT_LOCKS,
};

static const struct {
	const char *name, *title;
	enum unit unit;
	unsigned subjects;
} figures[] = {
	[FIGURE_COUNT] = { "count", "count", UNIT_COUNT, OF_DURATIONS | OF_HEAP | OF_LOCKS },
	[FIGURE_TOTAL] = { "total", "total time", UNIT_NS, OF_CPU | OF_DURATIONS | OF_LOCKS },
	[FIGURE_SELF] = { "self", "self time", UNIT_NS, OF_CPU },
	[FIGURE_ALLOCATED] = { "allocated", "bytes allocated", UNIT_BYTES, OF_HEAP },
	[FIGURE_PEAK] = { "peak", "bytes at the peak", UNIT_BYTES, OF_HEAP },
	[FIGURE_LEAKED] = { "leaked", "bytes leaked", UNIT_BYTES, OF_HEAP },
	[FIGURE_MEAN] = { "mean", "mean time", UNIT_NS, OF_DURATIONS },
	[FIGURE_PERCENTILE] = { "max", "longest time", UNIT_NS, OF_DURATIONS },
};

bool subject_find(const char *name, enum subject_id *subject)
{
	for (enum subject_id id = 0; id < SUBJECT_COUNT; id++) {
		if (strcasecmp(subjects[id].name, name) == 0) {
			*subject = id;
			return true;
		}
	}
	return false;
}

static bool parse_figure(const char *name, struct metric *metric)
{
	metric->percent = 100;
	for (metric->figure = 0; metric->figure < ARRAY_SIZE(figures); metric->figure++)
		if (strcasecmp(figures[metric->figure].name, name) == 0)
			return true;
	if (tolower((unsigned char)name[0]) != 'p' || name[1 + strspn(name + 1, "0123456789.")])
		return false;
	char *end;
	metric->figure = FIGURE_PERCENTILE;
	metric->percent = strtod(name + 1, &end);
	return end > name + 1 && !*end;
}

bool is_figure_name(const char *name)
{
	return parse_figure(name, &(struct metric){ 0 });
}

struct error *metric_init(struct metric *metric, enum subject_id subject, const char *figure,
			  const char *per)
{
	const struct subject *of = &subjects[subject];
	*metric = (struct metric){ .subject = subject, .per = per };
	figure = figure ?: per ? of->usual_if_per : of->usual;
	if (!parse_figure(figure, metric) || !(figures[metric->figure].subjects & 1 << subject))
		return error_new(ERROR_USAGE, "'%s' is no figure of %s; there are %s", figure,
				 of->name, of->figures);
	if (metric->percent <= 0 || metric->percent > 100)
		return error_new(ERROR_USAGE,
				 "a percentile is above 0 and at most 100, as in p99.9");
	if (per && !*per)
		return error_new(ERROR_USAGE, "the span to divide by has no name");
	if (per && metric_is_typical(metric))
		return error_new(ERROR_USAGE, "%s is no sum, so it cannot be divided by spans",
				 figure);
	return NULL;
}

enum unit metric_unit(const struct metric *metric)
{
	return figures[metric->figure].unit;
}

char *metric_title(const struct metric *metric)
{
	if (metric->percent < 100)
		return xasprintf("p%g", metric->percent);
	return xasprintf("%s%s%s", figures[metric->figure].title, metric->per ? " per " : "",
			 metric->per ?: "");
}

bool metric_is_typical(const struct metric *metric)
{
	return metric->figure == FIGURE_MEAN || metric->figure == FIGURE_PERCENTILE;
}

bool metric_adds_up(const struct metric *metric)
{
	return !metric_is_typical(metric) &&
	       !(metric->subject == SUBJECT_CPU && metric->figure == FIGURE_TOTAL);
}
