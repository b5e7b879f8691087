/*
 * A metric is what `diff` and `check` compare. It has a "subject", which is the report that it
 * comes from, and a "figure", which is a number in each of that report's rows, such as the count or
 * p99. It may also be divided by a number of spans, as in system calls per request.
 */
#pragma once

#include "analysis/reports/report.h"

struct metric {
	const struct report_kind *subject;
	const struct figure *figure;
	double percent;	 /* of a percentile; otherwise 100 */
	const char *per; /* a span's name as it was typed, or NULL */
};

/** Find a subject by its name, in any letter case. NULL if there is none. */
const struct report_kind *subject_find(const char *name);

bool subject_has_figure(const struct report_kind *subject, const char *name);

/** As in "self and total". The caller frees it. */
NEVER_NULL char *subject_figure_names(const struct report_kind *subject);

/** `figure` is NULL for the subject's usual one; `per` may be NULL. Fails with ERROR_USAGE. */
struct error *metric_init(struct metric *metric, const struct report_kind *subject,
			  const char *figure, const char *per);

static inline enum unit metric_unit(const struct metric *metric)
{
	return metric->figure->unit;
}

/** Whether its figure has any of these traits. */
static inline bool metric_is(const struct metric *metric, unsigned traits)
{
	return metric->figure->traits & traits;
}

/** Returns a title such as "self time per request", which the caller frees. */
char *metric_title(const struct metric *metric);

/** Whether it is a mean or a percentile, which an absent row lacks. Other figures are sums. */
bool metric_is_typical(const struct metric *metric);

/** Whether the figures of several rows may be added. */
bool metric_adds_up(const struct metric *metric);
