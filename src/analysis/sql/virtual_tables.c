#include "analysis/sql/virtual_tables.h"

#include "analysis/sql/copy.h"
#include "analysis/sql/grouped_scan.h"
#include "analysis/sql/sqlite_cells.h"

/* What opening a reader and seeking cost, as a share of reading everything. */
#define LEAST_SCAN_SHARE 0.01

struct module_data {
	struct virtual_tables *all;
	struct sql_table *table;
};

struct virtual_table {
	sqlite3_vtab base;
	struct module_data data;
};

struct cursor {
	sqlite3_vtab_cursor base;
	struct scan *scan;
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
	sqlite3_str_appendall(sql, ")");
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

static int close_cursor(sqlite3_vtab_cursor *base)
{
	struct cursor *cursor = (struct cursor *)base;
	auto_scan_close(&cursor->scan);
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

static struct error *open_rows(struct virtual_tables *all, struct pushdown *pushdown,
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

static struct error *start_scan(struct virtual_tables *all, struct pushdown *pushdown,
				sqlite3_value **values, struct cursor *cursor)
{
	if (cursor->scan)
		scan_close(TAKE(cursor->scan));
	TRY(open_rows(all, pushdown, values, cursor));
	if (!pushdown->key_count)
		return NULL;
	AUTO(scan_close) struct scan *rows = TAKE(cursor->scan);
	return grouped_scan_open(pushdown, rows, &cursor->scan);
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
	struct virtual_tables *all = ((struct virtual_table *)base->pVtab)->data.all;
	struct error *err =
		start_scan(all, all->pushdowns.items[index_number], values, (struct cursor *)base);
	if (err)
		return fail(&base->pVtab->zErrMsg, err);
	return all->traces.is_cancelled ? SQLITE_INTERRUPT : next_row(base);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
	return !((struct cursor *)base)->is_on_row;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
	struct scan *scan = ((struct cursor *)base)->scan;
	cell_give(context, scan->cell(scan, column));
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

	all->bounds.traces = &all->traces;
	vector_foreach(table, &all->tables.all) {
		struct module_data *data = ARENA_NEW(all->tables.arena, struct module_data);
		*data = (struct module_data){ all, *table };
		sqlite3_create_module(db, (*table)->name, &module, data);
	}
	return NULL;
}

void virtual_tables_end_statement(struct virtual_tables *all)
{
	vector_foreach(pushdown, &all->pushdowns) {
		auto_copy_free(&(*pushdown)->copy);
		free(*pushdown);
	}
	all->pushdowns.count = 0;
}

void virtual_tables_fini(struct virtual_tables *all)
{
	vector_fini(&all->pushdowns);
	sql_tables_fini(&all->tables);
	trace_set_fini(&all->traces);
}
