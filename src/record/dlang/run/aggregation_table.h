/* The aggregations, as the reader has them. */
#pragma once

#include "record/dlang/program.h"

struct row {
	struct aggregation_value value;
	int64_t *counts; /* of a distribution */
	struct value keys[];
};

struct tally {
	const struct aggregation *aggregation;
	struct map rows;
	int64_t divisor;
	bool was_printed;
};

typedef VECTOR(struct row *) row_vector;

void tally_fini(struct tally *tally);

/** Merge in what the kernel has gathered. */
void tally_merge(struct tally *tally, const struct value *keys, uint32_t bucket,
		 struct aggregation_value update);
/** Add one value. */
void tally_add(struct tally *tally, const struct value *keys, int64_t value, int64_t weight);

void tally_clear(struct tally *tally);
/** Keep the rows with the greatest values or, for a negative count, the least. */
void tally_truncate(struct tally *tally, int64_t count);

/** With no row, that of no updates. */
struct value tally_value(const struct tally *tally, const struct row *row);

/**
 * The rows of several tallies with the same keys, in the order that the options ask for: `count`
 * rows for each key, one from each tally. Where a tally lacks the key, its row is NULL.
 */
row_vector tallies_join(struct tally *const *tallies, size_t count,
			const struct script_options *options);

/** Of such a group of rows. */
const struct value *joined_keys(struct row *const *group);
