#include "analysis/sql/columns/stored_scan.h"

#include "analysis/sql/columns/join_index.h"
#include "analysis/sql/sqlite_cells.h"

/* All of a pushdown's comparisons of one column, of which some may change from scan to scan. */
struct column_test {
	int number; /* of the column */
	struct formula column, condition;
	bool varies, is_key; /* a key is compared for equality */
	bool is_active;	     /* this scan's values can be compared with the column */
	struct text text;    /* that a text must equal */
};

struct stored_scan {
	struct scan public;
	const struct source *source;
	const struct pushdown *pushdown;
	const formula_vector *given; /* conditions; may be NULL */
	struct block_reader *reader;
	member_mask members;

	struct column_test tests[MAX_PUSHDOWN_TERMS];
	size_t test_count;
	struct column_test *test_of[MAX_PUSHDOWN_TERMS]; /* by condition; or NULL */
	struct formula time, duration;
	struct name_tests name_tests;
	struct formula name_column, name_condition;
	formula_vector fixed, varying, all; /* conditions */

	formula_vector keys;
	const struct column_test *ranged, *ending; /* may be NULL */
	struct join_index *index;		   /* NULL in the first scan */
	int64_t *index_bytes_left;
	bool has_started, can_use_index;
	struct join_lookup lookup;

	size_t next_block;
	place_vector places; /* from the index, in the group that begins at `places_block` */
	size_t places_block, places_taken;
	size_t rows_taken; /* of the reader's */
	struct fact_batch batch;
	size_t taken; /* of the batch, with the current fact */
};

static bool is_equality(int op)
{
	return op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_IS;
}

static bool has_text(void *context, const char *text)
{
	return strcmp(((const struct column_test *)context)->text.bytes, text) == 0;
}

static struct column_test *add_test(struct stored_scan *scan, const struct condition *condition)
{
	const struct sql_table *table = scan->source->table;
	bool is_end = is_end_column(table, condition->column);
	enum cell_type type = is_end ? CELL_INTEGER : table->columns[condition->column].type;
	if (condition->is_list || !comparison_text(condition->op) || type == CELL_REAL ||
	    (is_end ? is_equality(condition->op)
		    : !column_suits_formulas(table, condition->column)) ||
	    (type == CELL_TEXT && !is_equality(condition->op)))
		return NULL;
	struct column_test *test = scan->tests;
	while (test < scan->tests + scan->test_count && test->number != condition->column)
		test++;
	scan->test_count += test == scan->tests + scan->test_count;
	test->column = (struct formula){ FORMULA_COLUMN, type, .column = condition->column };
	test->number = condition->column;
	if (is_end)
		test->column = (struct formula){ FORMULA_ADD, type,
						 .operands = { &scan->time, &scan->duration } };
	test->condition = (struct formula){ type == CELL_TEXT ? FORMULA_ADMITS : FORMULA_IN_RANGE,
					    CELL_INTEGER,
					    { &test->column },
					    .admits = has_text,
					    .context = test };
	test->varies |= !condition->is_constant;
	test->is_key |= is_equality(condition->op);
	return test;
}

/* An INTEGER column makes a number of a text that it is compared with. */
static struct cell as_number(sqlite3_value *value)
{
	if (sqlite3_value_type(value) != SQLITE_TEXT)
		return cell_of_value(value);
	sqlite3_value *copy = sqlite3_value_dup(value);
	struct cell cell = copy && sqlite3_value_numeric_type(copy) != SQLITE_TEXT
				   ? cell_of_value(copy)
				   : text_cell("", 0);
	sqlite3_value_free(copy);
	return cell;
}

/* False if no row can match. What is not sure is left to SQLite, which tests each row again. */
static bool take_value(struct column_test *test, int op, sqlite3_value *value)
{
	if (sqlite3_value_type(value) == SQLITE_NULL)
		return op == SQLITE_INDEX_CONSTRAINT_IS;
	if (test->column.type == CELL_TEXT) {
		if (sqlite3_value_type(value) != SQLITE_TEXT)
			return true;
		test->text.length = 0;
		text_append(&test->text, sqlite3_value_text(value), sqlite3_value_bytes(value));
		return test->is_active = true;
	}
	struct cell number = as_number(value);
	if (cell_has_bytes(number))
		return op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
	struct zone range = integers_that_compare(op, number), *all = &test->condition.range;
	if (test->is_active)
		range = (struct zone){ MAX(range.least, all->least), MIN(range.most, all->most) };
	*all = range;
	test->is_active = true;
	return range.least <= range.most;
}

static void list_conditions(struct stored_scan *scan, const struct scan_request *request)
{
	scan->fixed.count = scan->varying.count = scan->all.count = 0;
	if (scan->given)
		vector_append(&scan->fixed, scan->given->items, scan->given->count);
	// Keys keep the fewest rows, so they go first.
	for (int is_key = 1; is_key >= 0; is_key--) {
		for (struct column_test *test = scan->tests; test < scan->tests + scan->test_count;
		     test++) {
			formula_vector *list = test->varies ? &scan->varying : &scan->fixed;
			if (test->is_active && test->is_key == is_key)
				vector_push(list, &test->condition);
		}
	}
	if (scan->name_tests.all.count) {
		scan->name_column = (struct formula){ FORMULA_COLUMN, CELL_TEXT,
						      .column = request->table->name_column };
		scan->name_condition = (struct formula){ FORMULA_ADMITS,
							 CELL_INTEGER,
							 { &scan->name_column },
							 .admits = request->admits,
							 .context = request->context };
		vector_push(&scan->varying, &scan->name_condition);
	}
	// The first of the given ones may be that of a LIMIT, which keeps fewer still.
	const formula_vector *lists[] = { &scan->fixed, &scan->varying };
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		const formula_vector *list = lists[i ^ scan->has_started];
		vector_append(&scan->all, list->items, list->count);
	}
}

static struct zone range_of(const struct column_test *test)
{
	return test && test->is_active ? test->condition.range
				       : (struct zone){ INT64_MIN, INT64_MAX };
}

static void prepare_index(struct stored_scan *scan)
{
	if (!scan->index)
		scan->index = join_index_new(
			scan->source,
			(struct join_shape){ &scan->fixed, &scan->keys,
					     scan->ranged ? &scan->ranged->column : NULL,
					     scan->ending ? &scan->duration : NULL },
			scan->index_bytes_left);
	scan->can_use_index = true;
	scan->lookup =
		(struct join_lookup){ 0, range_of(scan->ranged), range_of(scan->ending).least };
	for (const struct column_test *test = scan->tests; test < scan->tests + scan->test_count;
	     test++) {
		if (!test->varies || !test->is_key)
			continue;
		const struct zone *range = &test->condition.range;
		bool is_text = test->column.type == CELL_TEXT;
		scan->can_use_index &= test->is_active && (is_text || range->least == range->most);
		if (scan->can_use_index)
			scan->lookup.hash = join_hash_add(scan->lookup.hash,
							  is_text ? text_cell(test->text.bytes, 0)
								  : integer_cell(range->least));
	}
}

void stored_scan_start(struct scan *public, sqlite3_value **values)
{
	struct stored_scan *scan = (struct stored_scan *)public;
	const struct pushdown *pushdown = scan->pushdown;
	bool may_match = true;
	for (size_t i = 0; i < scan->test_count; i++)
		scan->tests[i].is_active = false;
	for (size_t i = 0; i < pushdown->condition_count; i++)
		if (scan->test_of[i])
			may_match &=
				take_value(scan->test_of[i], pushdown->conditions[i].op, values[i]);
	const struct scan_request request =
		pushdown_request(pushdown, values, false, &scan->name_tests);
	list_conditions(scan, &request);
	if (scan->has_started)
		prepare_index(scan);
	scan->has_started = true;
	scan->next_block = may_match ? 0 : SIZE_MAX;
	scan->places.count = scan->places_taken = scan->reader->count = scan->rows_taken = 0;
	scan->batch.count = scan->taken = 0;
}

static void choose_places(struct stored_scan *scan)
{
	struct block_reader *reader = scan->reader;
	const uint32_t *places = scan->places.items;
	size_t block = places[scan->places_taken] / BLOCK_ROWS;
	block_reader_open(reader, scan->places_block + block);
	while (scan->places_taken < scan->places.count &&
	       places[scan->places_taken] / BLOCK_ROWS == block)
		reader->rows[reader->count++] = places[scan->places_taken++] % BLOCK_ROWS;
	// The index has dealt with keys and its range, but for rare errors that SQLite will find.
	for (const struct column_test *test = scan->tests; test < scan->tests + scan->test_count;
	     test++)
		if (test->varies && test->is_active && !test->is_key && test != scan->ranged &&
		    test != scan->ending)
			block_reader_narrow(reader, &test->condition);
	if (scan->name_tests.all.count)
		block_reader_narrow(reader, &scan->name_condition);
}

/* Take one step: skip a group, look it up in the index, or look at a block. False to stop. */
static bool advance(struct stored_scan *scan)
{
	const struct source *source = scan->source;
	size_t block = scan->next_block++;
	const struct index_entry *group = stored_table_group_at(source->stored, block);
	if (group && !source_may_match(source, &scan->all, group)) {
		scan->next_block = block + GROUP_BLOCKS;
		return true;
	}
	if (block % GROUP_BLOCKS == 0 && scan->can_use_index &&
	    join_index_covers(scan->index, block / GROUP_BLOCKS)) {
		scan->public.error =
			join_index_find(scan->index, scan->reader, block / GROUP_BLOCKS,
					scan->lookup, &scan->places);
		scan->reader->count = scan->places_taken = 0;
		scan->places_block = block;
		scan->next_block = block + GROUP_BLOCKS;
		return !scan->public.error;
	}
	if (source_may_match(source, &scan->all, table_cursor_entry(scan->reader->cursor, block))) {
		block_reader_open(scan->reader, block);
		block_reader_choose(scan->reader, &scan->all);
		if (scan->index)
			join_index_charge(scan->index, block);
	}
	return !group || trace_set_proceed(source->set,
					   scan->index ? -1
						       : (double)group->first_row /
								 (double)source->stored->row_count);
}

static bool next_batch(struct stored_scan *scan)
{
	struct block_reader *reader = scan->reader;
	bool goes_on = true;
	while (goes_on && scan->rows_taken == reader->count) {
		scan->rows_taken = reader->count = 0;
		if (scan->places_taken < scan->places.count)
			choose_places(scan);
		else
			goes_on =
				scan->next_block < stored_table_block_count(scan->source->stored) &&
				advance(scan);
	}
	scan->batch.count = scan->taken = 0;
	if (goes_on)
		scan->batch = table_cursor_read_facts(
			reader->cursor, reader->rows + scan->rows_taken,
			MIN(reader->count - scan->rows_taken, BATCH_FACTS), scan->members);
	scan->rows_taken += scan->batch.count;
	scan->public.error = scan->public.error ?: table_cursor_check(reader->cursor);
	return goes_on && !scan->public.error;
}

static bool next(struct scan *public)
{
	struct stored_scan *scan = (struct stored_scan *)public;
	if (scan->taken == scan->batch.count && !next_batch(scan))
		return false;
	scan->taken++;
	return true;
}

static struct cell cell(struct scan *public, size_t column)
{
	struct stored_scan *scan = (struct stored_scan *)public;
	return source_cell(scan->source, &scan->reader->maker, (int)column,
			   fact_batch_at(&scan->batch, scan->taken - 1));
}

static int64_t row_id(struct scan *public)
{
	const struct stored_scan *scan = (struct stored_scan *)public;
	const uint16_t *row = &scan->batch.rows[scan->taken - 1];
	int64_t id = (int64_t)scan->batch.first_row + *row;
	if (!scan->source->table->facts)
		table_cursor_read_run(scan->reader->cursor, EVENT_RUN, row, 1, &id);
	return id;
}

static void close_scan(struct scan *public)
{
	struct stored_scan *scan = (struct stored_scan *)public;
	auto_join_index_free(&scan->index);
	block_reader_free(scan->reader);
	for (size_t i = 0; i < scan->test_count; i++)
		text_fini(&scan->tests[i].text);
	name_tests_fini(&scan->name_tests);
	vector_fini(&scan->fixed);
	vector_fini(&scan->varying);
	vector_fini(&scan->all);
	vector_fini(&scan->keys);
	vector_fini(&scan->places);
	free(scan);
}

struct error *stored_scan_open(const struct source *source, const struct pushdown *pushdown,
			       const formula_vector *conditions, int64_t *index_bytes_left,
			       struct scan **out)
{
	struct block_reader *reader;
	TRY(block_reader_new(source, pushdown->used, pushdown_is_lookup(pushdown), &reader));
	struct stored_scan *scan = NEW(struct stored_scan);
	*scan = (struct stored_scan){
		.public = { .next = next, .cell = cell, .row_id = row_id, .close = close_scan },
		.source = source,
		.pushdown = pushdown,
		.given = conditions,
		.reader = reader,
		.members = source_members(source, pushdown->used),
		.time = { FORMULA_COLUMN, CELL_INTEGER, .column = source->table->time_column },
		.duration = { FORMULA_COLUMN, CELL_INTEGER,
			      .column = source->table->duration_column },
		.index_bytes_left = index_bytes_left,
	};
	for (size_t i = 0; i < pushdown->condition_count; i++)
		scan->test_of[i] = add_test(scan, &pushdown->conditions[i]);
	for (const struct column_test *test = scan->tests; test < scan->tests + scan->test_count;
	     test++) {
		if (test->varies && test->is_key)
			vector_push(&scan->keys, &test->column);
		else if (test->varies && is_end_column(source->table, test->number))
			scan->ending = test;
		else if (test->varies &&
			 (!scan->ranged || test->number == source->table->time_column))
			scan->ranged = test;
	}
	if (!scan->ranged || scan->ranged->number != source->table->time_column)
		scan->ending = NULL;
	*out = &scan->public;
	return NULL;
}
