/*
 * Tells which rows of one table an interrupted load of a trace has left on the servers, so that the
 * next load sends only the others.
 *
 * Rows are known by their numbers. But the first release emitted some facts in another order, as at
 * a loss, so the facts of a load that it began are known by their times and threads instead. A row
 * whose number one of those has taken gets DISPLACED_SEQ added to it.
 */
#pragma once

#include "analysis/fleet/schema.h"
#include "base/id_map.h"

#define DISPLACED_SEQ (1ULL << 40)

/** Set the members down to `is_by_content`, and zero the rest. It then has no rows. */
struct sent_rows {
	struct clickhouse *server;
	const struct fleet_table *table;
	uint64_t trace_id;
	bool is_by_content;

	struct id_map blocks;	 /* of rows, by the number of the first */
	struct id_map unmatched; /* by content: how many of the listed rows have each key */
	uint64_t next_block, block_count;
	int key_columns[3];
};

void sent_rows_fini(struct sent_rows *sent);

/** Ask the server what there is, once no batch of an earlier load is under way. */
struct error *sent_rows_find(struct sent_rows *sent);

/**
 * Take each row in turn, with its number in *seq, which may be changed. The row is read only if
 * `is_by_content`.
 */
struct error *sent_rows_check(struct sent_rows *sent, const struct cell *row, uint64_t *seq,
			      bool *is_sent);
