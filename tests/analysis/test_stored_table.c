/* Random facts of every kind, made from the schema, must come back from a table as they went in. */
#include "support/unit.h"

#include "analysis/facts/store/stored_table.h"
#include "analysis/facts/store/table_cursor.h"
#include "analysis/facts/store/table_writer.h"
#include "base/hash.h"
#include "base/os/files.h"
#include "trace/cache_folder.h"

#include <fcntl.h>
#include <inttypes.h>

#define OBJECTS 50

static const struct span_kind kinds[] = { { "a", 0, false }, { "b", 7, true } };
static const struct lock_name lock_names[] = { { "lock" }, { NULL } };
static const char *const names[] = { "", "read", "write" };
static const struct frame frame = { "f", "f.c", "a.out", .offset = 3, .line = 4 };
static struct stack stacks[OBJECTS];

/* A fact, with room for all that it points to. Like the model, it uses that room again and again.
 */
struct made {
	_Alignas(8) char fact[256];
	struct restored_thread threads[MAX_RUNS];
	struct waker waker;
	char text[2100];
	_Alignas(8) char blob[64];
};

/* How a run varies changes every few blocks, so that there are runs of every width. */
static int64_t make_number(uint64_t *seed, uint64_t row, size_t run)
{
	uint64_t style = hash_add(row / (BLOCK_ROWS * 3 / 2), run);
	unsigned width = style % 3 ? style / 3 % 65 : 0;
	return (int64_t)((width ? random_next(seed) >> (64 - width) : 0) - (style >> 8) % 3);
}

static const void *make_object(struct made *made, enum storage storage, size_t run, uint64_t choice)
{
	struct thread_record record = { .serial = 1 + choice % 100003,
					.pid_ns = choice % 2,
					.id = { (int32_t)(choice % 5), NO_ID },
					.host_name = choice % 100003 % 2 ? "host" : NULL,
					.host_number = choice % 100003 % 2,
					.is_bystander = choice % 3 == 0 };
	record.name[0] = (char)('a' + choice % 7);
	struct blob *blob = (struct blob *)made->blob;
	switch (storage) {
	case AS_THREAD:
		return thread_restore(&made->threads[run], &record);
	case AS_WAKER:
		made->waker = (struct waker){ choice % 9, record.id, { record.name[0] } };
		return &made->waker;
	case AS_TEXT:
		snprintf(made->text, sizeof(made->text), "%*" PRIu64, choice % 99 ? 1 : 2000,
			 choice);
		return made->text;
	case AS_BLOB:
		blob->size = choice % 9;
		memcpy(blob->bytes, &choice, sizeof(choice));
		return blob;
	case AS_NAME:
		return names[choice % ARRAY_SIZE(names)];
	case AS_KIND:
		return &kinds[choice % ARRAY_SIZE(kinds)];
	case AS_LOCK_NAME:
		return &lock_names[choice % ARRAY_SIZE(lock_names)];
	default:
		return storage == AS_STACK ? &stacks[choice % OBJECTS] : NULL;
	}
}

static void make_fact(const struct table_layout *layout, uint64_t row, struct made *made)
{
	uint64_t seed = row;
	int64_t end_ns = (int64_t)(row * 100), length_ns = (int64_t)(random_next(&seed) % 500);
	length_ns = row % 5000 == 7 ? (int64_t)row * 50 : row % 30000 == 9 ? -200 : length_ns;
	for (size_t run = 1; run < layout->run_count; run++) {
		struct run_layout how = layout->runs[run];
		int64_t number = run == layout->begin_run ? end_ns - length_ns
				 : run == layout->end_run ? end_ns
							  : make_number(&seed, row, run);
		const void *object = how.storage == AS_BLOB ? make_object(made, AS_BLOB, run, row)
				     : number ? make_object(made, how.storage, run, number)
					      : NULL;
		char *at = made->fact + how.member.offset;
		if (how.storage > AS_DURATION)
			memcpy(at, &object, sizeof(object));
		else if (how.member.size == 1)
			*at = (char)number;
		else if (how.member.size == 4)
			memcpy(at, &(int32_t){ (int32_t)number }, 4);
		else
			memcpy(at, &number, 8);
	}
}

static bool are_same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool are_same_object(enum storage storage, const void *a, const void *b)
{
	if (!a || !b)
		return a == b;
	if (storage == AS_THREAD) {
		const struct thread_record record = thread_record_of(a);
		const struct thread *other = b;
		return thread_record_is_of(&record, other) &&
		       record.host_number == other->host_number &&
		       are_same_text(record.host_name, other->host_name);
	}
	const struct span_kind *kind = a, *other_kind = b;
	const struct stack *stack = a, *other = b;
	switch (storage) {
	case AS_WAKER:
		return memcmp(a, b, sizeof(struct waker)) == 0;
	case AS_BLOB:
		return memcmp(a, b, sizeof(struct blob) + ((const struct blob *)a)->size) == 0;
	case AS_KIND:
		return are_same_text(kind->name, other_kind->name) &&
		       kind->index == other_kind->index &&
		       kind->is_from_rule == other_kind->is_from_rule;
	case AS_LOCK_NAME:
		return are_same_text(((const struct lock_name *)a)->text,
				     ((const struct lock_name *)b)->text);
	case AS_STACK:
		return stack->id == other->id && stack->depth == other->depth &&
		       other->frame->line == frame.line && other->frame->offset == frame.offset &&
		       are_same_text(other->frame->binary, frame.binary) &&
		       (stack->caller ? other->caller->id == stack->caller->id : !other->caller);
	default:
		return are_same_text(a, b);
	}
}

static void assert_same(const struct table_layout *layout, const void *wanted, const void *got)
{
	for (size_t run = 1; run < layout->run_count; run++) {
		struct run_layout how = layout->runs[run];
		if (how.storage <= AS_DURATION
			    ? fact_number(wanted, how.member) != fact_number(got, how.member)
			    : how.storage != AS_PAYLOAD &&
				      !are_same_object(how.storage,
						       fact_pointer(wanted, how.member),
						       fact_pointer(got, how.member)))
			fail_msg("the member at %d differs", how.member.offset);
	}
}

static bool passes(const struct table_layout *layout, const struct table_filter *filter,
		   const void *fact)
{
	int64_t tested = filter->test.member.size ? fact_number(fact, filter->test.member) : 0;
	if (tested < filter->test.least || tested > filter->test.most)
		return false;
	if (!layout->begin_run)
		return true;
	int64_t begin_ns = fact_number(fact, layout->runs[layout->begin_run].member);
	int64_t end_ns =
		fact_number(fact, layout->runs[layout->end_run ?: layout->begin_run].member);
	return MAX(begin_ns, end_ns) >= filter->begin_ns && MIN(begin_ns, end_ns) <= filter->end_ns;
}

/* A cursor may give more than passes. Returns how many it gave. */
static uint64_t check_scan(struct stored_table *table, const struct table_filter *filter,
			   uint64_t row_count)
{
	static struct made made;
	AUTO(table_cursor_free) struct table_cursor *cursor = NULL;
	assert_ok(table_cursor_new(NULL, table, filter, &cursor));
	struct fact_batch batch = { 0 };
	uint64_t given = 0;
	for (uint64_t row = 0, at = 0; row < row_count; row++) {
		if (at == batch.count && table_cursor_next(cursor, &batch))
			at = 0;
		make_fact(&table->layout, row, &made);
		if (at == batch.count || batch.first_row + batch.rows[at] != row) {
			assert_false(passes(&table->layout, filter, made.fact));
			continue;
		}
		assert_same(&table->layout, made.fact, fact_batch_at(&batch, at));
		assert_int_equal(batch.events[at], row / 2);
		at++;
		given++;
	}
	assert_false(table_cursor_next(cursor, &batch));
	assert_ok(table_cursor_check(cursor));
	return given;
}

static void add_rows(struct table_writer *writer, enum fact_kind kind, uint64_t from, uint64_t to)
{
	static struct made made;
	const struct table_layout layout = table_layout_of(&fact_schemas[kind]);
	for (uint64_t row = from; row < to; row++) {
		make_fact(&layout, row, &made);
		table_writer_add(writer, made.fact, row / 2);
	}
}

static void check_table(struct table_writer *writer, enum fact_kind kind, uint64_t row_count)
{
	struct shared_stacks shared = { .lock = PTHREAD_MUTEX_INITIALIZER, .arena = arena_new() };
	struct text contents = { 0 };
	const struct store *file = table_writer_describe(writer, &contents);
	struct stored_table *table = stored_table_new(
		&fact_schemas[kind], fcntl(file->fd, F_DUPFD_CLOEXEC, 0), contents.bytes, &shared);
	struct table_filter filter = { INT64_MIN, INT64_MAX, .members = ALL_MEMBERS,
				       .wants_events = true };
	assert_int_equal(check_scan(table, &filter, row_count), row_count);

	const struct table_layout *layout = &table->layout;
	filter.begin_ns = (int64_t)row_count * 40;
	filter.end_ns = filter.begin_ns + 1000;
	uint64_t given = check_scan(table, &filter, row_count);
	assert_true(!layout->begin_run || given < BLOCK_ROWS * (1 + row_count / 30000) + 100);

	filter.begin_ns = INT64_MIN;
	filter.end_ns = INT64_MAX;
	for (size_t run = 1; run < layout->run_count; run++)
		if (layout->runs[run].storage == AS_NUMBER)
			filter.test = (struct fact_test){ layout->runs[run].member, -1, 5 };
	check_scan(table, &filter, row_count);
	stored_table_free(table);
	id_map_fini(&shared.by_id);
	arena_free(shared.arena);
}

/* Part of the way, it is read with some rows that are then taken back, as a live trace's is. */
static void check_kind(enum fact_kind kind, uint64_t marked_rows, uint64_t row_count)
{
	struct block_encoder *encoder = block_encoder_new();
	const struct store store = { .fd = private_unnamed(temporary_folder()),
				     .need = STORE_NEEDED };
	struct table_writer *writer = table_writer_new(&fact_schemas[kind], encoder, store);
	check_table(writer, kind, 0);
	add_rows(writer, kind, 0, marked_rows);
	table_writer_mark(writer);
	add_rows(writer, kind, marked_rows, marked_rows + 2 * BLOCK_ROWS);
	check_table(writer, kind, marked_rows + 2 * BLOCK_ROWS);
	table_writer_undo(writer);
	check_table(writer, kind, marked_rows);
	add_rows(writer, kind, marked_rows, row_count);
	check_table(writer, kind, row_count);
	block_encoder_free(encoder);
	table_writer_free(writer);
}

static void every_kind_comes_back(void **state)
{
	(void)state;
	foreach_fact_kind(kind, ALL_FACTS)
		check_kind(kind, 300, BLOCK_ROWS + 1000);
}

/* The rows that are taken back complete a group, and there are more threads than a cursor keeps. */
static void a_table_of_several_groups_comes_back(void **state)
{
	(void)state;
	check_kind(FACT_SLEEP, (GROUP_BLOCKS - 1) * BLOCK_ROWS - 5,
		   (GROUP_BLOCKS + 9) * BLOCK_ROWS);
}

int main(void)
{
	for (uint32_t i = 0; i < OBJECTS; i++)
		stacks[i] = (struct stack){ .id = i + 1,
					    .caller = i ? &stacks[i / 2] : NULL,
					    .frame = &frame,
					    .depth = i };
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_comes_back),
		cmocka_unit_test(a_table_of_several_groups_comes_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
