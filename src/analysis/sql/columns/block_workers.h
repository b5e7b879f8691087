/* Visits the blocks of a source on every core. Each worker has a block reader of its own. */
#pragma once

#include "analysis/sql/columns/block_reader.h"

enum {
	MAX_WORKERS = 8
};

struct block_job {
	const struct source *source;
	const formula_vector *conditions;
	unsigned workers; /* with 1, the blocks are visited in order */
	bool goes_backwards;

	/* May be NULL. It is asked about a block before that is read. */
	bool (*wants)(void *context, unsigned worker, const struct index_entry *block);
	/* The reader has chosen the rows that meet the conditions, at least one. False gives up. */
	bool (*visit)(void *context, unsigned worker, struct block_reader *reader);
	void *context;
};

/** How many workers suit the machine and the source. */
unsigned block_workers_for(const struct source *source);

/** It is not whole if it was given up or cancelled, or if some formula was inexact. */
struct error *block_job_run(const struct block_job *job, bool *is_whole);
