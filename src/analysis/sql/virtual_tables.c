#include "analysis/sql/virtual_tables.h"

#include "analysis/sql/columns/event_columns.h"
#include "analysis/sql/columns/stored_scan.h"
#include "analysis/sql/copy.h"
#include "analysis/sql/grouped_scan.h"
#include "analysis/sql/sqlite_cells.h"

/* What opening a reader and seeking cost, as a share of reading everything. */
#define LEAST_SCAN_SHARE 0.01
/* What all of one statement's summaries, and all its join indexes, may keep in memory. */
#define SUMMARY_BYTES (112 << 20)
#define INDEX_BYTES (64 << 20)

struct module_data {
	struct virtual_tables *all;
	struct sql_table *table;
	const struct derived_table *derived; /* NULL for a table of the traces */
};

struct virtual_table {
	sqlite3_vtab base;
	struct module_data data;
};

struct cursor {
	sqlite3_vtab_cursor base;
	struct scan *scan;
	struct pushdown *lender; /* set if the scan is a stored one, which goes back to this */
	struct name_tests name_tests;
	bool is_on_row;
};

static int fail(char **message, struct error *err)
{
	sqlite3_free(*message);
	*message = sqlite3_mprintf("%s", err->message);
	error_free(err);
	return SQLITE_ERROR;
}

struct error *virtual_tables_describe(struct virtual_tables *all, struct sql_table *table)
{
	if (table->columns)
		return NULL;
	AUTO(pass_put_back) struct pass *pass = pass_new(&all->traces);
	TRY(pass_open(pass));
	sql_table_describe(&all->tables, table, pass->reader);
	return NULL;
}

static int connect_table(sqlite3 *db, void *module_data, int count, const char *const *arguments,
			 sqlite3_vtab **out, char **message)
{
	(void)count, (void)arguments;
	const struct module_data *data = module_data;
	struct error *err = virtual_tables_describe(data->all, data->table);
	if (err)
		return fail(message, err);

	sqlite3_str *sql = sqlite3_str_new(db);
	for (size_t i = 0; i < data->table->column_count; i++) {
		const struct column *column = &data->table->columns[i];
		sqlite3_str_appendf(sql, "%s\"%w\" %s%s", i ? "," : "CREATE TABLE x(", column->name,
				    cell_type_name(column->type),
				    column->is_hidden ? " HIDDEN" : "");
	}
	sqlite3_str_appendall(sql,
			      data->table->duration_column ? ",\"" END_COLUMN "\" HIDDEN)" : ")");
	char *declaration = sqlite3_str_finish(sql);
	int status = declaration ? sqlite3_declare_vtab(db, declaration) : SQLITE_NOMEM;
	sqlite3_free(declaration);
	if (status)
		return status;
	sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
	struct virtual_table *table = NEW(struct virtual_table);
	table->data = *data;
	*out = &table->base;
	return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
	sqlite3_free(table->zErrMsg);
	free(table);
	return SQLITE_OK;
}

static int best_index(sqlite3_vtab *table, sqlite3_index_info *index)
{
	const struct module_data *data = &((struct virtual_table *)table)->data;
	// A part of the statement that SQLite dropped may want columns that are not stored.
	if (data->derived && !data->derived->summary &&
	    !source_has_columns(data->derived->source, index->colUsed))
		return SQLITE_ERROR;
	struct pushdown *pushdown = NEW(struct pushdown);
	pushdown_make(pushdown, data->table, index);
	index->idxNum = (int)data->all->pushdowns.count;
	vector_push(&data->all->pushdowns, pushdown);
	return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
	(void)table;
	*out = &NEW(struct cursor)->base;
	return SQLITE_OK;
}

/* SQLite closes a subquery's cursor after each run, but a stored scan must keep its index. */
static void drop_scan(struct cursor *cursor)
{
	struct pushdown *lender = TAKE(cursor->lender);
	if (lender && !lender->stored_scan)
		lender->stored_scan = TAKE(cursor->scan);
	else if (cursor->scan)
		scan_close(TAKE(cursor->scan));
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
	struct cursor *cursor = (struct cursor *)base;
	drop_scan(cursor);
	name_tests_fini(&cursor->name_tests);
	free(cursor);
	return SQLITE_OK;
}

static struct error *open_trace_scan(struct virtual_tables *all, const struct scan_request *request,
				     struct scan **out)
{
	return (request->table->origins ? event_scan_open : fact_scan_open)(&all->traces, request,
									    out);
}

/*
 * Add a scan's cost to its pushdown. A join with few outer rows is best served by seeking for each,
 * so the table is copied only once the seeks have cost as much as reading it all.
 */
static struct error *charge_scan(struct virtual_tables *all, struct pushdown *pushdown,
				 const struct scan_request *request, const struct scan *scan)
{
	const struct trace_bounds *bounds = &all->bounds;
	double share = LEAST_SCAN_SHARE;
	if (scan->reads_from_start || request->begin_ns == INT64_MIN ||
	    request->end_ns == INT64_MAX) {
		share = 1;
	} else if (pushdown->traces_read) {
		TRY(trace_bounds_find(&all->bounds));
		share += MAX((double)request->end_ns - (double)request->begin_ns, 0) /
			 MAX((double)bounds->end_ns - (double)bounds->begin_ns, 1);
	}
	pushdown->traces_read += share;
	return NULL;
}

static struct error *open_unstored_rows(struct virtual_tables *all, struct pushdown *pushdown,
					sqlite3_value **values, struct cursor *cursor)
{
	if (!pushdown->copy) {
		bool copies = pushdown->traces_read >= 1;
		struct scan_request request =
			pushdown_request(pushdown, values, copies, &cursor->name_tests);
		TRY(open_trace_scan(all, &request, &cursor->scan));
		if (!copies)
			return charge_scan(all, pushdown, &request, cursor->scan);
		AUTO(scan_close) struct scan *rows = TAKE(cursor->scan);
		TRY(copy_make(pushdown, rows, &pushdown->copy));
	}
	return copy_scan_open(pushdown->copy, values, &cursor->scan);
}

/* Facts that are scanned a second time are stored first. Events are stored only for a summary. */
static struct error *find_source(struct virtual_tables *all, struct pushdown *pushdown)
{
	const struct sql_table *table = pushdown->table;
	bool repeats = pushdown->has_started;
	if (pushdown->source || (repeats && !table->facts))
		return NULL;
	pushdown->has_started = true;
	TRY(source_open(&all->traces, table, pushdown->used,
			repeats ? SOURCE_ALWAYS : SOURCE_IF_STORED, &pushdown->source));
	if (pushdown->source && !table->facts)
		event_columns_admit(&pushdown->source, true);
	return NULL;
}

static struct error *open_rows(const struct module_data *data, struct pushdown *pushdown,
			       sqlite3_value **values, struct cursor *cursor)
{
	const struct derived_table *derived = data->derived;
	if (derived && derived->summary) {
		cursor->scan = summary_scan_open(derived->summary);
		return NULL;
	}
	if (!derived)
		TRY(find_source(data->all, pushdown));
	const struct source *source = derived ? derived->source : pushdown->source;
	if (!source)
		return open_unstored_rows(data->all, pushdown, values, cursor);
	cursor->scan = TAKE(pushdown->stored_scan);
	if (!cursor->scan)
		TRY(stored_scan_open(source, pushdown,
				     derived ? &derived->request.conditions : NULL,
				     &data->all->index_bytes_left, &cursor->scan));
	cursor->lender = pushdown;
	stored_scan_start(cursor->scan, values);
	return NULL;
}

static struct error *start_scan(const struct module_data *data, struct pushdown *pushdown,
				sqlite3_value **values, struct cursor *cursor)
{
	drop_scan(cursor);
	TRY(open_rows(data, pushdown, values, cursor));
	if (!pushdown->key_count)
		return NULL;
	struct scan *grouped;
	TRY(grouped_scan_open(pushdown, cursor->scan, &grouped));
	drop_scan(cursor);
	cursor->scan = grouped;
	return NULL;
}

static int next_row(sqlite3_vtab_cursor *base)
{
	struct cursor *cursor = (struct cursor *)base;
	cursor->is_on_row = cursor->scan->next(cursor->scan);
	if (likely(cursor->is_on_row))
		return SQLITE_OK;
	if (((struct virtual_table *)base->pVtab)->data.all->traces.is_cancelled)
		return SQLITE_INTERRUPT;
	return cursor->scan->error ? fail(&base->pVtab->zErrMsg, TAKE(cursor->scan->error))
				   : SQLITE_OK;
}

static int filter(sqlite3_vtab_cursor *base, int index_number, const char *index_text, int count,
		  sqlite3_value **values)
{
	(void)index_text, (void)count;
	const struct module_data *data = &((struct virtual_table *)base->pVtab)->data;
	struct virtual_tables *all = data->all;
	struct error *err =
		start_scan(data, all->pushdowns.items[index_number], values, (struct cursor *)base);
	if (err)
		return fail(&base->pVtab->zErrMsg, err);
	return all->traces.is_cancelled ? SQLITE_INTERRUPT : next_row(base);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
	return !((struct cursor *)base)->is_on_row;
}

static struct cell end_cell(const struct sql_table *table, struct scan *scan)
{
	struct cell begin = scan->cell(scan, table->time_column);
	struct cell duration = scan->cell(scan, table->duration_column);
	int64_t end_ns;
	if (duration.type == CELL_NULL)
		return duration;
	return __builtin_add_overflow(begin.integer, duration.integer, &end_ns)
		       ? (struct cell){ CELL_REAL,
					.real = (double)begin.integer + (double)duration.integer }
		       : integer_cell(end_ns);
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
	struct scan *scan = ((struct cursor *)base)->scan;
	const struct sql_table *table = ((struct virtual_table *)base->pVtab)->data.table;
	cell_give(context,
		  is_end_column(table, column) ? end_cell(table, scan) : scan->cell(scan, column));
	return SQLITE_OK;
}

static int give_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *id)
{
	struct scan *scan = ((struct cursor *)base)->scan;
	*id = scan->row_id(scan);
	return SQLITE_OK;
}

/* With no xCreate, a module is itself a table, which SQLite connects when a query names it. */
static const sqlite3_module module = {
	.xConnect = connect_table,
	.xBestIndex = best_index,
	.xDisconnect = disconnect_table,
	.xOpen = open_cursor,
	.xClose = close_cursor,
	.xFilter = filter,
	.xNext = next_row,
	.xEof = is_at_end,
	.xColumn = give_column,
	.xRowid = give_row_id,
};

struct error *virtual_tables_register(struct virtual_tables *all, sqlite3 *db)
{
	TRY(trace_set_open(&all->traces));
	AUTO(pass_put_back) struct pass *pass = pass_new(&all->traces);
	if (all->traces.options.rules && all->traces.options.rules->count)
		model_pair_spans(pass_add_model(pass));
	TRY(pass_open(pass));
	sql_tables_list(&all->tables, pass->reader);

	all->db = db;
	all->bounds.traces = &all->traces;
	vector_foreach(table, &all->tables.all) {
		struct module_data *data = ARENA_NEW(all->tables.arena, struct module_data);
		*data = (struct module_data){ all, *table, NULL };
		sqlite3_create_module(db, (*table)->name, &module, data);
	}
	return NULL;
}

void derived_table_free(struct derived_table *table)
{
	auto_summary_free(&table->summary);
	auto_source_close(&table->source);
	vector_fini(&table->request.conditions);
	vector_fini(&table->request.keys);
	vector_fini(&table->request.measures);
	free(table);
}

void virtual_tables_add(struct virtual_tables *all, struct derived_table *table)
{
	struct module_data *data = ARENA_NEW(all->statement_arena, struct module_data);
	*data = (struct module_data){ all, &table->table, table };
	vector_push(&all->derived, table);
	sqlite3_create_module(all->db, table->table.name, &module, data);
}

void virtual_tables_begin_statement(struct virtual_tables *all)
{
	all->statement_arena = arena_new();
	all->summed_values = (struct spill){ 0 };
	all->summary_bytes_left = SUMMARY_BYTES;
	all->index_bytes_left = INDEX_BYTES;
}

void virtual_tables_end_statement(struct virtual_tables *all)
{
	vector_foreach(pushdown, &all->pushdowns) {
		auto_scan_close(&(*pushdown)->stored_scan);
		auto_source_close(&(*pushdown)->source);
		auto_copy_free(&(*pushdown)->copy);
		free(*pushdown);
	}
	vector_foreach(table, &all->derived) {
		sqlite3_create_module(all->db, (*table)->table.name, NULL, NULL);
		derived_table_free(*table);
	}
	all->pushdowns.count = all->derived.count = 0;
	spill_fini(&all->summed_values);
	arena_free(all->statement_arena);
}

void virtual_tables_fini(struct virtual_tables *all)
{
	vector_fini(&all->pushdowns);
	vector_fini(&all->derived);
	sql_tables_fini(&all->tables);
	trace_set_fini(&all->traces);
}
