/*
 * A limit is one rule of `check --max`, of the form WHAT[.FIGURE][/SPAN]=LIMIT. WHAT is a span's
 * name, a subject, or SUBJECT:NAME for one of its rows. LIMIT is an amount, or a rise over the
 * base: +AMOUNT or +N%.
 */
#pragma once

#include "analysis/compare/metric.h"
#include "base/arena.h"

enum {
	LIMIT_MAX_BYTES = 1024,
	LIMITS_MAX = 256,
};

/** The most that is allowed is `amount`, plus `factor` times the base. */
struct limit {
	const char *text;
	struct metric metric;
	const char *name; /* of a row; NULL for the whole */
	double amount;
	double factor; /* 0 if it is absolute */
};

/** The limit's strings go in the arena. Fails with ERROR_USAGE. */
struct error *limit_parse(struct arena *arena, const char *text, struct limit *limit);
