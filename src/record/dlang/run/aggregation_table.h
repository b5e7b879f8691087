/*
 * An aggregation's results in user space: a table with a row for each distinct set of keys. The
 * kernel holds only recent updates, which aggregation_reader.h merges into these tables.
 */
#pragma once

#include "record/dlang/program.h"

struct row {
	struct aggregation_value value;
	int64_t *counts; /* of a distribution */
	struct value keys[];
};

struct aggregation_table {
	const struct aggregation *aggregation;
	struct map rows;
	struct map unnamed_rows; /* whose keys have stacks with a number, and no text yet */
	struct text key;	 /* room to put one together */
	int64_t divisor;	 /* from normalize() */
	bool was_printed;
};

typedef VECTOR(struct row *) row_vector;

void aggregation_table_fini(struct aggregation_table *table);

/** Merge in what the kernel has gathered. */
void aggregation_table_merge(struct aggregation_table *table, const struct value *keys,
			     uint32_t bucket, struct aggregation_value update);
/** Add one value. */
void aggregation_table_add(struct aggregation_table *table, const struct value *keys, int64_t value,
			   int64_t weight);

typedef struct value stack_name_fn(void *context, struct value stack);

/** Merge the unnamed rows into the others. The functions below see only those. */
void aggregation_table_name_stacks(struct aggregation_table *table, stack_name_fn *name,
				   void *context);

void aggregation_table_clear(struct aggregation_table *table);
/** Keep the rows with the greatest values or, for a negative count, the least. */
void aggregation_table_truncate(struct aggregation_table *table, int64_t count);

/** A NULL row gives the value of a key that had no updates. */
struct value aggregation_table_value(const struct aggregation_table *table, const struct row *row);

/**
 * Join the rows of `count` tables on their keys, in the order that the options ask for. Each key
 * gives a group of `count` rows, one from each table, with NULL where a table lacks the key.
 */
row_vector aggregation_tables_join(struct aggregation_table *const *tables, size_t count,
				   const struct script_options *options);

/** The keys of one such group of rows. */
const struct value *joined_keys(struct row *const *group);
