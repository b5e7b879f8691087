#include "analysis/compare/metric.h"

#include <ctype.h>
#include <string.h>

const struct report_kind *subject_find(const char *name)
{
	const struct report_kind *kind;
	AUTO(error_free) struct error *err = report_kind_find(name, &kind);
	return err ? NULL : kind;
}

/* A subject that has one percentile has them all. */
static bool parse_figure(const char *name, struct metric *metric)
{
	const struct figure *percentile = NULL;
	for (const struct figure *figure = metric->subject->comparison.figures; figure->name;
	     figure++) {
		percentile = figure->traits & FIGURE_PERCENTILE ? figure : percentile;
		metric->figure = figure;
		metric->percent = figure->percent ?: 100;
		if (strcasecmp(figure->name, name) == 0)
			return true;
	}
	if (!percentile || tolower((unsigned char)name[0]) != 'p' ||
	    name[1 + strspn(name + 1, "0123456789.")])
		return false;
	char *end;
	metric->figure = percentile;
	metric->percent = strtod(name + 1, &end);
	return end > name + 1 && !*end;
}

bool subject_has_figure(const struct report_kind *subject, const char *name)
{
	return parse_figure(name, &(struct metric){ .subject = subject });
}

char *subject_figure_names(const struct report_kind *subject)
{
	struct text names = { 0 };
	bool has_percentiles = subject_has_figure(subject, "p1");
	for (const struct figure *figure = subject->comparison.figures; figure->name; figure++) {
		const char *joint = figure[1].name || has_percentiles ? ", " : " and ";
		if (!figure->percent || figure->percent == 100)
			text_printf(&names, "%s%s", names.length ? joint : "", figure->name);
	}
	text_printf(&names, "%s", has_percentiles ? ", and percentiles such as p50 and p99.9" : "");
	return names.bytes;
}

struct error *metric_init(struct metric *metric, const struct report_kind *subject,
			  const char *figure, const char *per)
{
	const struct figure *usual = subject->comparison.figures;
	while (per && usual->traits & (FIGURE_MEAN | FIGURE_PERCENTILE))
		usual++;
	*metric = (struct metric){ .subject = subject, .per = per };
	figure = figure ?: usual->name;
	if (!parse_figure(figure, metric)) {
		AUTO_FREE char *names = subject_figure_names(subject);
		return error_new(ERROR_USAGE, "'%s' is no figure of %s; there are %s", figure,
				 subject->name, names);
	}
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

char *metric_title(const struct metric *metric)
{
	if (metric->percent < 100)
		return xasprintf("p%g", metric->percent);
	return xasprintf("%s%s%s", metric->figure->title, metric->per ? " per " : "",
			 metric->per ?: "");
}

bool metric_is_typical(const struct metric *metric)
{
	return metric_is(metric, FIGURE_MEAN | FIGURE_PERCENTILE);
}

bool metric_adds_up(const struct metric *metric)
{
	return !metric_is_typical(metric) && !metric_is(metric, FIGURE_OVERLAPS);
}
