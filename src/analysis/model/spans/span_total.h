/*
 * A span total sums up all the spans of one name. With it, `why` can rank a span among the others,
 * and find one by its id, without reading them all.
 */
#pragma once

#include "base/distribution.h"

#include <stdbool.h>
#include <stddef.h>

/** Bytes that a fact points to. */
struct blob {
	size_t size;
	char bytes[];
};

/** The least and greatest id, taken as signed, of the spans that ended in some time. */
struct id_range {
	int64_t first_end_ns, last_end_ns;
	int64_t least, most;
};

/** Emitted after the last span, for each name that has any. */
struct span_total {
	const struct span_kind *kind;
	const char *id_field; /* of the first that began; NULL if it has none */
	bool has_begun;	      /* false if the trace has only ends */
	bool has_text_ids;

	/* Of the complete spans: see span_total_durations(). */
	uint64_t count, total_ns, min_ns, max_ns;
	const struct blob *durations;
	const struct blob *id_ranges; /* an array of struct id_range */
};

/** Fill in a zeroed distribution. */
void span_total_durations(const struct span_total *total, struct distribution *out);
