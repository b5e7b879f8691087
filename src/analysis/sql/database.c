#include "analysis/sql/database.h"

#include "analysis/sql/lexer.h"
#include "analysis/sql/rewrite/merging.h"
#include "analysis/sql/rewrite/rewrite.h"
#include "analysis/sql/sqlite_cells.h"
#include "analysis/sql/virtual_tables.h"
#include "base/near_names.h"

#define STEPS_BETWEEN_CHECKS 100000
#define CONFINED_VALUE_BYTES (16 << 20)
#define EXCERPT_BYTES 60

struct database {
	sqlite3 *db;
	struct virtual_tables tables;
	bool may_have_own_tables;
};

/* SQLite's memory statistics take a lock for each allocation, so turn them off. */
static __attribute__((constructor)) void configure_sqlite(void)
{
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

static int allow_only_queries(void *context, int action, const char *first, const char *second,
			      const char *schema, const char *view)
{
	(void)context, (void)schema, (void)view;
	if (action == SQLITE_FUNCTION)
		return strcmp(second, "load_extension") == 0 ||
				       strcmp(second, "fts3_tokenizer") == 0
			       ? SQLITE_DENY
			       : SQLITE_OK;
	// SQLite asks for this when it connects a virtual table, and then does not do it.
	bool is_declaration = action == SQLITE_UPDATE && strcmp(first, "sqlite_master") == 0;
	return action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE ||
			       is_declaration
		       ? SQLITE_OK
		       : SQLITE_DENY;
}

static void confine(sqlite3 *db)
{
	sqlite3_set_authorizer(db, allow_only_queries, NULL);
	sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
	sqlite3_limit(db, SQLITE_LIMIT_LENGTH, CONFINED_VALUE_BYTES);
	sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
}

static int is_cancelled(void *traces)
{
	return !trace_set_proceed(traces, -1);
}

struct error *database_open(const struct trace_set_options *options, bool is_confined,
			    struct database **out)
{
	AUTO(database_close) struct database *database = NEW(struct database);
	database->tables.traces.options = *options;
	// With no name, tables that a user creates spill to a temporary file.
	if (sqlite3_open_v2("", &database->db,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL))
		return error_new(ERROR_FAILED, "starting SQLite: %s", sqlite3_errmsg(database->db));
	sqlite3 *db = database->db;
	TRY(virtual_tables_register(&database->tables, db));
	time_functions_register(db, &database->tables.bounds);
	percentile_register(db, &database->tables.traces);
	merging_register(db, &database->tables);
	sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, is_cancelled, &database->tables.traces);
	// Otherwise a misspelt "name" is quietly a string.
	sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	sqlite3_limit(db, SQLITE_LIMIT_WORKER_THREADS, 2);
	if (is_confined)
		confine(db);
	*out = TAKE(database);
	return NULL;
}

void database_close(struct database *database)
{
	sqlite3_close(database->db);
	virtual_tables_fini(&database->tables);
	free(database);
}

static struct error *unknown_table(const struct database *database, const char *name)
{
	AUTO_VECTOR string_vector names = { 0 };
	vector_foreach(table, &database->tables.tables.all)
		vector_push(&names, (*table)->name);
	AUTO_FREE char *near = near_names(name, &names);
	return error_new(ERROR_FAILED, "no such table: %s; %s%s", name,
			 near ? "similar ones are " : ".tables lists them", near ?: "");
}

static struct error *explain_failure(const struct database *database, const char *sql)
{
	static const char no_table[] = "no such table: ";
	const char *message = sqlite3_errmsg(database->db);
	if (database->tables.traces.is_cancelled)
		return error_new(ERROR_FAILED, "the query was stopped");
	if (sqlite3_errcode(database->db) == SQLITE_AUTH)
		return error_new(ERROR_FAILED, "only SELECT can be used here");
	if (starts_with(message, no_table))
		return unknown_table(database, message + strlen(no_table));
	int offset = sqlite3_error_offset(database->db);
	if (offset < 0 || (size_t)offset >= strlen(sql))
		return error_new(ERROR_FAILED, "%s", message);
	const char *place = sql + offset;
	return error_new(ERROR_FAILED, "%s, at: %.*s%s", message,
			 (int)MIN(strcspn(place, "\r\n"), EXCERPT_BYTES), place,
			 *place == ':' ? "\nA name with a colon goes in double quotes."
			 : *place == '"'
				 ? "\nDouble quotes are for names, and single ones for text."
				 : "");
}

static void begin_results(sqlite3_stmt *statement, struct receiver *receiver)
{
	int count = sqlite3_column_count(statement);
	AUTO_FREE const char **names = xcalloc(count, sizeof(*names));
	for (int i = 0; i < count; i++)
		names[i] = sqlite3_column_name(statement, i);
	receiver->begin(receiver, names, count);
}

/* *out stays NULL unless the statement has a faster form. */
static struct error *prepare_rewritten(struct database *database, sqlite3_stmt *written,
				       sqlite3_stmt **out)
{
	// ATTACH counts as read-only, but has no columns.
	if (!sqlite3_stmt_readonly(written) || !sqlite3_column_count(written)) {
		database->may_have_own_tables = true;
		return NULL;
	}
	const char *sql;
	AUTO(error_free)
	struct error *err = rewrite_statement(&database->tables, sqlite3_sql(written),
					      database->may_have_own_tables, &sql);
	if (database->tables.traces.is_cancelled)
		return explain_failure(database, "");
	if (sql && !err)
		sqlite3_prepare_v2(database->db, sql, -1, out, NULL);
	return TAKE(err);
}

/* Runs the first statement of *sql, and steps over it. */
static struct error *run_statement(struct database *database, const char **sql,
				   struct receiver *receiver)
{
	const char *start = *sql;
	AUTO(sqlite3_finalize) sqlite3_stmt *written = NULL, *rewritten = NULL;
	if (sqlite3_prepare_v2(database->db, start, -1, &written, sql))
		return explain_failure(database, start);
	if (!written)
		return NULL;
	TRY(prepare_rewritten(database, written, &rewritten));

	sqlite3_stmt *statement = rewritten ?: written;
	int count = sqlite3_column_count(statement), status = sqlite3_step(statement);
	if (count && (status == SQLITE_ROW || status == SQLITE_DONE)) {
		AUTO_FREE struct cell *cells = xcalloc(count, sizeof(*cells));
		begin_results(written, receiver);
		while (status == SQLITE_ROW) {
			for (int i = 0; i < count; i++)
				cells[i] = cell_of_column(statement, i);
			status = receiver->row(receiver, cells) ? sqlite3_step(statement)
								: SQLITE_DONE;
		}
		receiver->end(receiver);
	}
	return status == SQLITE_DONE ? NULL : explain_failure(database, start);
}

struct error *database_run(struct database *database, const char *sql, struct receiver *receiver)
{
	TRY(trace_set_open(&database->tables.traces));
	AUTO_FREE char *scanned = xstrdup(sql);
	sql_lex(&(struct sql_lexer){ 0 }, scanned);
	struct error *err = NULL;
	for (sql = scanned; *sql && !err;) {
		virtual_tables_begin_statement(&database->tables);
		err = run_statement(database, &sql, receiver);
		virtual_tables_end_statement(&database->tables);
	}
	return err;
}

void database_list_tables(struct database *database, struct receiver *receiver)
{
	receiver->begin(receiver, (const char *[]){ "name" }, 1);
	vector_foreach(table, &database->tables.tables.all)
		receiver->row(receiver, (struct cell[]){ string_cell((*table)->name) });
	receiver->end(receiver);
}

struct error *database_list_columns(struct database *database, const char *name,
				    struct receiver *receiver)
{
	vector_foreach(table, &database->tables.tables.all) {
		if (strcasecmp((*table)->name, name) != 0)
			continue;
		TRY(virtual_tables_describe(&database->tables, *table));
		receiver->begin(receiver, (const char *[]){ "name", "type", "hidden" }, 3);
		for (size_t i = 0; i < (*table)->column_count; i++) {
			const struct column *column = &(*table)->columns[i];
			receiver->row(receiver,
				      (struct cell[]){ string_cell(column->name),
						       string_cell(cell_type_name(column->type)),
						       integer_cell(column->is_hidden) });
		}
		receiver->end(receiver);
		return NULL;
	}
	return unknown_table(database, name);
}

const struct loss_totals *database_loss(const struct database *database)
{
	return &database->tables.traces.loss;
}
