#include "analysis/sql/pushdown.h"

/*
 * SQLite orders a join by these. A scan costs the same whatever it keeps, or SQLite would make one
 * for each side of an OR. A lookup costs more in a large table, so that the small one is indexed.
 */
#define SCAN_COST 1e6
#define KEY_COST 1e4
#define OVERLAP_COST 40
#define RANGE_COST 4 /* between two times */
#define SMALL_TABLE_COST 1
#define MANY_ROWS 1000000
#define FEW_ROWS 1000

/* One value of a condition. Those of a list follow each other, and any of them will do. */
struct name_test {
	const struct condition *condition;
	const char *text; /* NULL matches nothing */
};

const char *comparison_text(int op)
{
	switch (op) {
	case SQLITE_INDEX_CONSTRAINT_EQ:
		return "=";
	case SQLITE_INDEX_CONSTRAINT_IS:
		return "IS";
	case SQLITE_INDEX_CONSTRAINT_GT:
		return ">";
	case SQLITE_INDEX_CONSTRAINT_GE:
		return ">=";
	case SQLITE_INDEX_CONSTRAINT_LT:
		return "<";
	case SQLITE_INDEX_CONSTRAINT_LE:
		return "<=";
	default:
		return NULL;
	}
}

static bool is_pattern(int op)
{
	return op == SQLITE_INDEX_CONSTRAINT_LIKE || op == SQLITE_INDEX_CONSTRAINT_GLOB;
}

static void take_condition(struct pushdown *pushdown, sqlite3_index_info *index, int number)
{
	const struct sqlite3_index_constraint *offered = &index->aConstraint[number];
	bool is_name = offered->iColumn == pushdown->table->name_column;
	if (!offered->usable || offered->iColumn < 0 ||
	    pushdown->condition_count == MAX_PUSHDOWN_TERMS ||
	    !(comparison_text(offered->op) || (is_name && is_pattern(offered->op))) ||
	    strcasecmp(sqlite3_vtab_collation(index, number), "BINARY") != 0)
		return;
	// Any other list would make a scan for each of its values.
	bool is_list = sqlite3_vtab_in(index, number, -1);
	if (is_list && !is_name)
		return;
	sqlite3_vtab_in(index, number, 1);
	sqlite3_value *value;
	pushdown->conditions[pushdown->condition_count++] = (struct condition){
		.column = offered->iColumn,
		.op = offered->op,
		.is_list = is_list,
		.is_constant = sqlite3_vtab_rhs_value(index, number, &value) == SQLITE_OK,
	};
	index->aConstraintUsage[number].argvIndex = (int)pushdown->condition_count;
}

/* The inner table of a join is offered the GROUP BY too, though its order would be of no use. */
static bool is_joined(const struct pushdown *pushdown)
{
	for (size_t i = 0; i < pushdown->condition_count; i++) {
		const struct condition *condition = &pushdown->conditions[i];
		if (condition->op == SQLITE_INDEX_CONSTRAINT_EQ && !condition->is_constant &&
		    !condition->is_list)
			return true;
	}
	return false;
}

static void take_order(struct pushdown *pushdown, sqlite3_index_info *index)
{
	const struct sqlite3_index_orderby *terms = index->aOrderBy;
	pushdown->is_by_time = index->nOrderBy == 1 && pushdown->table->origins && !terms->desc &&
			       terms->iColumn == pushdown->table->time_column;
	bool can_group = sqlite3_vtab_distinct(index) == 1 &&
			 index->nOrderBy <= MAX_PUSHDOWN_TERMS && !pushdown->is_by_time &&
			 !is_joined(pushdown);
	for (int i = 0; can_group && i < index->nOrderBy; i++) {
		pushdown->keys[i] = (struct grouping_key){ terms[i].iColumn, terms[i].desc };
		can_group =
			terms[i].iColumn >= 0 && !is_end_column(pushdown->table, terms[i].iColumn);
	}
	pushdown->key_count = can_group ? index->nOrderBy : 0;
	index->orderByConsumed = pushdown->is_by_time || pushdown->key_count;
}

static bool is_looked_up(const struct condition *condition)
{
	return !condition->is_constant && !condition->is_list && comparison_text(condition->op);
}

bool pushdown_is_lookup(const struct pushdown *pushdown)
{
	for (size_t i = 0; i < pushdown->condition_count; i++)
		if (is_looked_up(&pushdown->conditions[i]))
			return true;
	return false;
}

/* Whether a lookup bounds a column from below, or else from above. */
static bool is_bounded(const struct pushdown *pushdown, int column, bool from_below)
{
	for (size_t i = 0; i < pushdown->condition_count; i++) {
		const struct condition *condition = &pushdown->conditions[i];
		int op = condition->op;
		bool is_less = op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
		bool is_more = op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE;
		if (is_looked_up(condition) && condition->column == column &&
		    !(from_below ? is_less : is_more))
			return true;
	}
	return false;
}

/* A guess. Those who ask for long durations want the few, and labels have only some values. */
static double share_kept(const struct sql_table *table, const struct condition *condition)
{
	int column = condition->column, op = condition->op;
	if (table->duration_column && column == table->duration_column &&
	    (op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE))
		return 0.01;
	bool is_label = table->facts && !is_end_column(table, column) &&
			fact_schemas[table->facts->kind].columns[column].type == TYPE_LABEL;
	return op == SQLITE_INDEX_CONSTRAINT_EQ && !is_label ? 0.1 : 0.5;
}

static double lookup_cost(const struct pushdown *pushdown)
{
	const struct sql_table *table = pushdown->table;
	if (table->time_column == NO_COLUMN)
		return SMALL_TABLE_COST;
	if (is_bounded(pushdown, table->time_column, false)) {
		if (is_bounded(pushdown, table->time_column, true))
			return RANGE_COST;
		if (is_bounded(pushdown, (int)table->column_count, true))
			return OVERLAP_COST;
	}
	for (size_t i = 0; i < pushdown->condition_count; i++) {
		int column = pushdown->conditions[i].column;
		if (is_bounded(pushdown, column, true) && is_bounded(pushdown, column, false))
			return KEY_COST;
	}
	return SCAN_COST * 0.6;
}

static void estimate(const struct pushdown *pushdown, sqlite3_index_info *index)
{
	const struct sql_table *table = pushdown->table;
	double rows = table->time_column == NO_COLUMN ? FEW_ROWS : MANY_ROWS;
	// Spans are usually what the other facts are looked up for.
	rows /= table->facts && table->facts->kind == FACT_SPAN ? 4 : 1;
	for (size_t i = 0; i < pushdown->condition_count; i++)
		rows *= share_kept(table, &pushdown->conditions[i]);
	bool is_lookup = pushdown_is_lookup(pushdown);
	index->estimatedCost = is_lookup ? lookup_cost(pushdown) : SCAN_COST;
	if (is_lookup)
		rows = index->estimatedCost <= OVERLAP_COST ? 1 : rows / FEW_ROWS;
	index->estimatedRows = (int64_t)MAX(rows, 1);
}

void pushdown_make(struct pushdown *pushdown, const struct sql_table *table,
		   sqlite3_index_info *index)
{
	*pushdown = (struct pushdown){ .table = table, .used = index->colUsed };
	if (table->duration_column && column_set_has(pushdown->used, table->column_count))
		pushdown->used |=
			column_bit(table->time_column) | column_bit(table->duration_column);
	// A summary is in memory, and SQLite tests its rows as fast as we could.
	for (int i = 0; !table->is_summary && i < index->nConstraint; i++)
		take_condition(pushdown, index, i);
	take_order(pushdown, index);
	estimate(pushdown, index);
}

void name_tests_fini(struct name_tests *tests)
{
	auto_arena_free(&tests->arena);
	vector_fini(&tests->all);
	tests->arena = NULL;
}

static void add_name_test(struct name_tests *tests, const struct condition *condition,
			  sqlite3_value *value)
{
	const char *text = value ? (const char *)sqlite3_value_text(value) : NULL;
	tests->arena = tests->arena ?: arena_new();
	vector_push(
		&tests->all,
		(struct name_test){ condition, text ? arena_strdup(tests->arena, text) : NULL });
}

static void add_name_tests(struct name_tests *tests, const struct condition *condition,
			   sqlite3_value *value)
{
	add_name_test(tests, condition, condition->is_list ? NULL : value);
	if (!condition->is_list)
		return;
	sqlite3_value *item;
	for (sqlite3_vtab_in_first(value, &item); item; sqlite3_vtab_in_next(value, &item))
		add_name_test(tests, condition, item);
}

static bool name_passes(const struct name_test *test, const char *name)
{
	if (!test->text)
		return false;
	if (test->condition->op == SQLITE_INDEX_CONSTRAINT_GLOB)
		return sqlite3_strglob(test->text, name) == 0;
	if (test->condition->op == SQLITE_INDEX_CONSTRAINT_LIKE)
		return sqlite3_strlike(test->text, name, 0) == 0;
	return strcmp(test->text, name) == 0;
}

static bool admits_name(void *context, const char *name)
{
	const struct name_tests *tests = context;
	const struct condition *condition = NULL;
	bool passes = true;
	vector_foreach(test, &tests->all) {
		if (test->condition != condition && !passes)
			return false;
		passes = (test->condition == condition && passes) || name_passes(test, name);
		condition = test->condition;
	}
	return passes;
}

static void narrow_times(struct scan_request *request, int op, sqlite3_value *value)
{
	int64_t low = sqlite3_value_int64(value), high = low;
	int type = sqlite3_value_type(value);
	if (type == SQLITE_NULL && op != SQLITE_INDEX_CONSTRAINT_IS) {
		low = INT64_MAX;
		high = INT64_MIN;
	} else if (type == SQLITE_FLOAT) {
		// It was rounded towards zero.
		low -= low > INT64_MIN;
		high += high < INT64_MAX;
	} else if (type != SQLITE_INTEGER) {
		return;
	}
	if (op != SQLITE_INDEX_CONSTRAINT_LT && op != SQLITE_INDEX_CONSTRAINT_LE)
		request->begin_ns = MAX(request->begin_ns, low);
	if (op != SQLITE_INDEX_CONSTRAINT_GT && op != SQLITE_INDEX_CONSTRAINT_GE)
		request->end_ns = MIN(request->end_ns, high);
}

struct scan_request pushdown_request(const struct pushdown *pushdown, sqlite3_value **values,
				     bool only_constants, struct name_tests *tests)
{
	struct scan_request request = { .table = pushdown->table,
					.used = pushdown->used,
					.begin_ns = INT64_MIN,
					.end_ns = INT64_MAX,
					.admits = admits_name,
					.context = tests };
	name_tests_fini(tests);
	for (size_t i = 0; i < pushdown->condition_count; i++) {
		const struct condition *condition = &pushdown->conditions[i];
		if (only_constants && !condition->is_constant)
			continue;
		if (condition->column == pushdown->table->time_column)
			narrow_times(&request, condition->op, values[i]);
		else if (condition->column == pushdown->table->name_column &&
			 (condition->op == SQLITE_INDEX_CONSTRAINT_EQ || is_pattern(condition->op)))
			add_name_tests(tests, condition, values[i]);
	}
	return request;
}
