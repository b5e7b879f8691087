/*
 * A metric is what `diff` and `check` compare. It has a "subject", which is the report that it
 * comes from, and a "figure", which is a number in each of that report's rows, such as the count or
 * p99. It may also be divided by a number of spans, as in system calls per request.
 */
#pragma once

#include "base/error.h"
#include "trace/gaps.h"

#include <stdbool.h>

enum subject_id {
	SUBJECT_CPU,
	SUBJECT_SPANS,
	SUBJECT_SYSCALLS,
	SUBJECT_HEAP,
	SUBJECT_LOCKS,
	SUBJECT_COUNT,
};

struct subject {
	const char *name;
	const char *row_title;
	enum topic topic;
	const char *figures;		  /* as an error lists them */
	const char *usual, *usual_if_per; /* the default figure, without and with `per` */
};

extern const struct subject subjects[SUBJECT_COUNT];

enum figure_id {
	FIGURE_COUNT,
	FIGURE_TOTAL,
	FIGURE_SELF,
	FIGURE_ALLOCATED,
	FIGURE_PEAK,
	FIGURE_LEAKED,
	FIGURE_MEAN,
	FIGURE_PERCENTILE,
};

enum unit {
	UNIT_COUNT,
	UNIT_NS,
	UNIT_BYTES,
};

struct metric {
	enum subject_id subject;
	enum figure_id figure;
	double percent;	 /* of a percentile; `max` is 100 */
	const char *per; /* a span's name as it was typed, or NULL */
};

/** Find a subject by its name, in any letter case. Returns false if there is none. */
bool subject_find(const char *name, enum subject_id *subject);

/** Whether any subject has a figure of this name. */
bool is_figure_name(const char *name);

/** `figure` is NULL for the subject's usual one; `per` may be NULL. Fails with ERROR_USAGE. */
struct error *metric_init(struct metric *metric, enum subject_id subject, const char *figure,
			  const char *per);

enum unit metric_unit(const struct metric *metric);

/** Returns a title such as "self time per request", which the caller frees. */
char *metric_title(const struct metric *metric);

/** Whether it is a mean or a percentile, which an absent row lacks. Other figures are sums. */
bool metric_is_typical(const struct metric *metric);

/** Whether the figures of several rows may be added. */
bool metric_adds_up(const struct metric *metric);
