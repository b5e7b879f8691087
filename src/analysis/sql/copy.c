#include "analysis/sql/copy.h"

#include "analysis/sql/sqlite_cells.h"

struct copy {
	const struct pushdown *pushdown;
	sqlite3 *db;
	int *places;		/* of each used column, in a row of the copy */
	struct text lookup;	/* the SELECT */
	sqlite3_stmt *prepared; /* of that, while no scan has it */
};

struct copy_scan {
	struct scan base;
	struct copy *copy;
	sqlite3_stmt *statement;
};

static struct error *failure(const struct copy *copy)
{
	return error_new(ERROR_FAILED, "copying %s to a temporary file for a join: %s",
			 copy->pushdown->table->name, sqlite3_errmsg(copy->db));
}

static struct error *execute(const struct copy *copy, const char *sql)
{
	return sqlite3_exec(copy->db, sql, NULL, NULL, NULL) ? failure(copy) : NULL;
}

static bool is_looked_up(const struct condition *condition)
{
	return !condition->is_list && comparison_text(condition->op);
}

/* Index the columns tested for equality and then one range, which is all that an index can use. */
static void append_index(struct text *sql, const struct pushdown *pushdown)
{
	const char *start = "CREATE INDEX i ON t(", *separator = start;
	int range = NO_COLUMN;
	for (size_t i = 0; i < pushdown->condition_count; i++) {
		const struct condition *condition = &pushdown->conditions[i];
		if (!is_looked_up(condition))
			continue;
		if (condition->op == SQLITE_INDEX_CONSTRAINT_EQ ||
		    condition->op == SQLITE_INDEX_CONSTRAINT_IS) {
			text_printf(sql, "%sc%d", separator, condition->column);
			separator = ",";
		} else if (range == NO_COLUMN || !condition->is_constant) {
			range = condition->column;
		}
	}
	if (range != NO_COLUMN)
		text_printf(sql, "%sc%d", separator, range);
	if (range != NO_COLUMN || separator != start)
		text_printf(sql, ");");
}

static void write_lookup(struct text *sql, const struct pushdown *pushdown)
{
	text_printf(sql, "SELECT * FROM t WHERE 1");
	for (size_t i = 0; i < pushdown->condition_count; i++)
		if (is_looked_up(&pushdown->conditions[i]))
			text_printf(sql, " AND c%d %s ?%zu", pushdown->conditions[i].column,
				    comparison_text(pushdown->conditions[i].op), i + 1);
	if (pushdown->is_by_time)
		text_printf(sql, " ORDER BY c%d, rowid", pushdown->table->time_column);
}

static struct error *insert_rows(struct copy *copy, const char *sql, struct scan *rows)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *insert = NULL;
	if (sqlite3_prepare_v2(copy->db, sql, -1, &insert, NULL))
		return failure(copy);
	while (rows->next(rows)) {
		sqlite3_bind_int64(insert, 1, rows->row_id(rows));
		for (size_t i = 0; i < copy->pushdown->table->column_count; i++)
			if (copy->places[i])
				cell_bind(insert, copy->places[i] + 1, rows->cell(rows, i));
		sqlite3_step(insert);
		if (sqlite3_reset(insert))
			return failure(copy);
	}
	return TAKE(rows->error);
}

struct error *copy_make(const struct pushdown *pushdown, struct scan *rows, struct copy **out)
{
	const struct sql_table *table = pushdown->table;
	AUTO(copy_free) struct copy *copy = NEW(struct copy);
	copy->pushdown = pushdown;
	copy->places = xcalloc(table->column_count, sizeof(*copy->places));
	if (sqlite3_open_v2("", &copy->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
		return failure(copy);

	AUTO_TEXT struct text create = { 0 }, insert = { 0 }, finish = { 0 };
	text_printf(&create, "PRAGMA journal_mode=OFF; PRAGMA cache_size=-16384; BEGIN;"
			     "CREATE TABLE t(id");
	text_printf(&insert, "INSERT INTO t VALUES(?");
	for (int i = 0, place = 1; i < (int)table->column_count; i++) {
		if (!column_set_has(pushdown->used, i))
			continue;
		copy->places[i] = place++;
		text_printf(&create, ",c%d %s", i, cell_type_name(table->columns[i].type));
		text_printf(&insert, ",?");
	}
	text_printf(&create, ")");
	text_printf(&insert, ")");
	append_index(&finish, pushdown);
	write_lookup(&copy->lookup, pushdown);

	// The transaction stays open, which spares each lookup the taking of locks.
	TRY(execute(copy, create.bytes));
	TRY(insert_rows(copy, insert.bytes, rows));
	TRY(execute(copy, finish.bytes ?: ""));
	*out = TAKE(copy);
	return NULL;
}

void copy_free(struct copy *copy)
{
	sqlite3_finalize(copy->prepared);
	sqlite3_close(copy->db);
	text_fini(&copy->lookup);
	free(copy->places);
	free(copy);
}

static bool next(struct scan *base)
{
	struct copy_scan *scan = (struct copy_scan *)base;
	int status = sqlite3_step(scan->statement);
	if (status != SQLITE_ROW && status != SQLITE_DONE)
		base->error = failure(scan->copy);
	return status == SQLITE_ROW;
}

static struct cell cell(struct scan *base, size_t column)
{
	struct copy_scan *scan = (struct copy_scan *)base;
	return cell_of_column(scan->statement, scan->copy->places[column]);
}

static int64_t row_id(struct scan *base)
{
	return sqlite3_column_int64(((struct copy_scan *)base)->statement, 0);
}

static void close_scan(struct scan *base)
{
	struct copy_scan *scan = (struct copy_scan *)base;
	sqlite3_reset(scan->statement);
	sqlite3_finalize(scan->copy->prepared);
	scan->copy->prepared = scan->statement;
	free(scan);
}

struct error *copy_scan_open(struct copy *copy, sqlite3_value **values, struct scan **out)
{
	sqlite3_stmt *statement = TAKE(copy->prepared);
	if (!statement && sqlite3_prepare_v2(copy->db, copy->lookup.bytes, -1, &statement, NULL))
		return failure(copy);
	for (size_t i = 0; i < copy->pushdown->condition_count; i++)
		if (is_looked_up(&copy->pushdown->conditions[i]))
			sqlite3_bind_value(statement, (int)i + 1, values[i]);
	struct copy_scan *scan = NEW(struct copy_scan);
	*scan = (struct copy_scan){
		.base = { .next = next, .cell = cell, .row_id = row_id, .close = close_scan },
		.copy = copy,
		.statement = statement,
	};
	*out = &scan->base;
	return NULL;
}
