#include "analysis/fleet/sent_rows.h"

#include "base/hash.h"

#include <inttypes.h>

/* Rows are counted on the server in blocks, and a block is listed only if the count cannot tell. */
#define BLOCK_ROWS 65536

#define KEY_COLUMNS 3

struct block {
	uint64_t count;
	uint8_t *is_taken; /* by number, once listed */
};

static void drop_block(struct sent_rows *sent, uint64_t number)
{
	struct block *block = id_map_get(&sent->blocks, number);
	if (!block)
		return;
	id_map_put(&sent->blocks, number, NULL);
	free(block->is_taken);
	free(block);
}

void sent_rows_fini(struct sent_rows *sent)
{
	id_map_foreach(slot, &sent->blocks)
		free(((struct block *)slot->value)->is_taken);
	id_map_free_values(&sent->blocks);
	id_map_fini(&sent->unmatched);
}

static void take_block(void *context, const struct cell *row)
{
	struct sent_rows *sent = context;
	uint64_t number = (uint64_t)cell_integer(row[0]) % (DISPLACED_SEQ / BLOCK_ROWS);
	struct block *block = id_map_get(&sent->blocks, number) ?: NEW(struct block);
	block->count = cell_integer(row[1]);
	id_map_put(&sent->blocks, number, block);
	sent->block_count = MAX(sent->block_count, number + 1);
}

struct error *sent_rows_find(struct sent_rows *sent)
{
	static const char *const names[KEY_COLUMNS] = { "ts", "tid", "stack" };
	for (size_t i = 0; i < KEY_COLUMNS; i++)
		sent->key_columns[i] = sql_table_find_column(sent->table->sql, names[i]);
	AUTO_FREE char *sql =
		xasprintf("SELECT intDiv(seq, %d) AS block, count() FROM " FLEET_DATABASE
			  ".%s WHERE trace_id = %" PRIu64 " GROUP BY block",
			  BLOCK_ROWS, sent->table->sql->name, sent->trace_id);
	return clickhouse_select(sent->server, sql, NULL, 2, take_block, sent);
}

/* A count is kept in the place of a pointer. */
static void add_unmatched(struct sent_rows *sent, uint64_t key, int step)
{
	uintptr_t count = (uintptr_t)id_map_get(&sent->unmatched, key) + step;
	id_map_put(&sent->unmatched, key, (void *)count); // NOLINT(performance-no-int-to-ptr)
}

static void take_listed_row(void *context, const struct cell *row)
{
	struct sent_rows *sent = context;
	uint64_t seq = cell_integer(row[0]), key = 0;
	struct block *block = id_map_get(&sent->blocks, seq / BLOCK_ROWS);
	if (block && block->is_taken)
		block->is_taken[seq % BLOCK_ROWS] = true;
	if (!sent->is_by_content)
		return;
	for (size_t i = 0; i < KEY_COLUMNS; i++)
		key = hash_add(key, cell_integer(row[1 + i]));
	add_unmatched(sent, key, 1);
}

static struct error *list_block(struct sent_rows *sent, uint64_t number)
{
	struct block *block = id_map_get(&sent->blocks, number);
	if (!block || (block->count == BLOCK_ROWS && !sent->is_by_content))
		return NULL;
	block->is_taken = xcalloc(BLOCK_ROWS, 1);
	AUTO_TEXT struct text sql = { 0 };
	text_printf(&sql, "SELECT DISTINCT seq");
	for (size_t i = 0; i < KEY_COLUMNS; i++) {
		int column = sent->key_columns[i];
		text_printf(&sql, ", %s AS key%zu",
			    column == NO_COLUMN ? "0" : sent->table->sql->columns[column].name, i);
	}
	uint64_t first = number * BLOCK_ROWS, last = first + BLOCK_ROWS - 1;
	text_printf(&sql,
		    " FROM " FLEET_DATABASE ".%s WHERE trace_id = %" PRIu64
		    " AND (seq BETWEEN %" PRIu64 " AND %" PRIu64 " OR seq BETWEEN %llu AND %llu)",
		    sent->table->sql->name, sent->trace_id, first, last, DISPLACED_SEQ + first,
		    DISPLACED_SEQ + last);
	return clickhouse_select(sent->server, sql.bytes, NULL, 1 + KEY_COLUMNS, take_listed_row,
				 sent);
}

/* A row that is known by its content may be a little later on the server, so that looks ahead. */
static COLD struct error *enter_block(struct sent_rows *sent, uint64_t number)
{
	uint64_t last = number + sent->is_by_content;
	drop_block(sent, number - 1);
	for (; sent->next_block <= last && sent->next_block < sent->block_count; sent->next_block++)
		TRY(list_block(sent, sent->next_block));
	return NULL;
}

static bool match_content(struct sent_rows *sent, const struct cell *row)
{
	uint64_t key = 0;
	for (size_t i = 0; i < KEY_COLUMNS; i++) {
		int column = sent->key_columns[i];
		key = hash_add(key, column == NO_COLUMN ? 0 : cell_integer(row[column]));
	}
	if (!id_map_get(&sent->unmatched, key))
		return false;
	add_unmatched(sent, key, -1);
	return true;
}

struct error *sent_rows_check(struct sent_rows *sent, const struct cell *row, uint64_t *seq,
			      bool *is_sent)
{
	if (*seq % BLOCK_ROWS == 0)
		TRY(enter_block(sent, *seq / BLOCK_ROWS));
	const struct block *block = id_map_get(&sent->blocks, *seq / BLOCK_ROWS);
	bool is_taken = block && (!block->is_taken || block->is_taken[*seq % BLOCK_ROWS]);
	*is_sent = sent->is_by_content ? match_content(sent, row) : is_taken;
	*seq += is_taken ? DISPLACED_SEQ : 0;
	return NULL;
}
