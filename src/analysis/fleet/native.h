/*
 * Gathers a table's rows into one insert, in ClickHouse's format Native: blocks that each have a
 * column after another. Two things halve the server's work. The blocks are small, so it passes them
 * on without taking new memory. And they are sorted already, since rows are kept apart by name,
 * which leads each table's key.
 */
#pragma once

#include "analysis/fleet/schema.h"

/** Set the first three members, and zero the rest. */
struct native_batch {
	const struct fleet_table *table;
	const char *trace;
	uint64_t trace_id;

	size_t bytes;	   /* about what its rows take; 0 if it has none */
	struct map groups; /* by name */
	struct row_group *latest;
};

typedef VECTOR(struct text) block_vector;

void native_blocks_free(block_vector *blocks);

/** The batch is then empty, and can be used again. */
void native_batch_fini(struct native_batch *batch);

/** `seq` should rise from row to row. */
void native_batch_add(struct native_batch *batch, const struct cell *row, uint64_t seq);

/** Add the batch's blocks to `out`, and empty it. */
void native_batch_take(struct native_batch *batch, block_vector *out);
