/*
 * This is an external merge sort. Rows are buffered until memory is full, and then spilled as a
 * sorted run: its groups in order, each a head, a key and the other cells of its rows. The runs are
 * then merged, a whole group at a time.
 */
#include "analysis/sql/grouped_scan.h"

#include "analysis/sql/sort_keys.h"
#include "analysis/sql/spill.h"
#include "base/hash.h"
#include "base/id_map.h"

#include <endian.h>
#include <math.h>

#define RUN_BYTES (8 << 20)
#define WINDOW_BYTES (16 << 10)

struct group_head {
	uint64_t rank; /* see rank_of() */
	uint32_t key_size, row_count;
};

/* The key and rows are offsets into the buffer. Each row begins with the offset of the next. */
struct group {
	struct group_head head;
	uint32_t key, first_row, last_row;
};

struct run_buffer {
	const struct pushdown *pushdown;
	struct text bytes;
	VECTOR(struct group) groups;
	struct id_map by_hash; /* to a position in `groups`, from 1 */
};

struct row_head {
	uint32_t size; /* of its cells */
	int64_t id;
} __attribute__((packed));

struct sorted_run {
	uint64_t offset, end; /* of what is not yet in the window */
	struct text window;
	size_t taken; /* of the window */

	/* The current group. Its `row_count` is the number of rows left. */
	struct group_head head;
	struct text key;
};

struct grouped_scan {
	struct scan public;
	const struct pushdown *pushdown;
	VECTOR(int) others; /* the used columns that are not keys */
	struct spill spill;
	VECTOR(struct sorted_run) runs;
	VECTOR(struct sorted_run *) queue; /* the runs with rows left, the current one last */
	struct cell *cells;		   /* by column */
	int64_t row_id;
};

static ALWAYS_INLINE void append(struct text *out, const void *bytes, size_t size)
{
	memcpy(text_room(out, size), bytes, size);
	out->length += size;
}

/* A type, then eight bytes of a number, or four of a length and the bytes. */
static void encode(struct text *out, struct cell cell)
{
	char type = (char)(cell.type == CELL_REAL && isnan(cell.real) ? CELL_NULL : cell.type);
	append(out, &type, 1);
	if (cell_has_bytes(cell)) {
		append(out, &cell.length, sizeof(cell.length));
		append(out, cell.text ?: "", cell.length);
	} else if (type != CELL_NULL) {
		append(out, &cell.integer, sizeof(cell.integer));
	}
}

static const char *decode(const char *at, struct cell *cell)
{
	cell->type = (enum cell_type)at[0];
	if (cell->type == CELL_NULL)
		return at + 1;
	if (!cell_has_bytes(*cell)) {
		memcpy(&cell->integer, at + 1, sizeof(cell->integer));
		return at + 1 + sizeof(cell->integer);
	}
	memcpy(&cell->length, at + 1, sizeof(cell->length));
	cell->text = at + 1 + sizeof(cell->length);
	return cell->text + cell->length;
}

/* In SQLite's order: null, numbers of either type, text, blobs. */
static int compare_cells(struct cell a, struct cell b)
{
	if (!a.type || !b.type || cell_has_bytes(a) || cell_has_bytes(b)) {
		if (a.type != b.type || !a.type)
			return DESCENDING(b.type, a.type);
		return memcmp(a.text, b.text, MIN(a.length, b.length))
			       ?: DESCENDING(b.length, a.length);
	}
	long double left = a.type == CELL_REAL ? (long double)a.real : (long double)a.integer;
	long double right = b.type == CELL_REAL ? (long double)b.real : (long double)b.integer;
	return DESCENDING(right, left);
}

static int compare_keys(const struct pushdown *pushdown, const char *left, const char *right)
{
	for (size_t i = 0; i < pushdown->key_count; i++) {
		struct cell a, b;
		left = decode(left, &a);
		right = decode(right, &b);
		int order = compare_cells(a, b);
		if (order)
			return (order < 0) == pushdown->keys[i].is_descending ? 1 : -1;
	}
	return 0;
}

/* A 64-bit prefix of a key that sorts like the key, so most comparisons need nothing else. */
static uint64_t rank_of(const struct pushdown *pushdown, const char *key)
{
	struct cell first;
	decode(key, &first);
	uint64_t value = 0;
	if (cell_has_bytes(first)) {
		memcpy(&value, first.text, MIN(first.length, sizeof(value)));
		value = be64toh(value);
	} else if (first.type) {
		// Adding zero takes the sign off -0.
		value = key_of_real((first.type == CELL_REAL ? first.real : (double)first.integer) +
				    0);
	}
	uint64_t kind = first.type - (first.type >= CELL_REAL), rank = kind << 62 | value >> 2;
	return pushdown->keys->is_descending ? ~rank : rank;
}

static int compare_groups(const void *left, const void *right, void *context)
{
	const struct group *a = left, *b = right;
	const struct run_buffer *all = context;
	return DESCENDING(b->head.rank, a->head.rank)
		       ?: compare_keys(all->pushdown, all->bytes.bytes + a->key,
				       all->bytes.bytes + b->key);
}

static void run_buffer_fini(struct run_buffer *all)
{
	text_fini(&all->bytes);
	vector_fini(&all->groups);
	id_map_fini(&all->by_hash);
}

/* Write the buffered rows as a sorted run, and empty the buffer. */
static struct error *spill_run(struct grouped_scan *scan, struct run_buffer *all)
{
	if (!all->groups.count)
		return NULL;
	qsort_r(all->groups.items, all->groups.count, sizeof(struct group), compare_groups, all);
	struct spill *spill = &scan->spill;
	struct sorted_run run = { .offset = spill_size(spill) };
	vector_foreach(group, &all->groups) {
		TRY(spill_append(spill, &group->head, sizeof(group->head)));
		TRY(spill_append(spill, all->bytes.bytes + group->key, group->head.key_size));
		for (uint32_t at = group->first_row; at;) {
			const char *row = all->bytes.bytes + at + sizeof(at);
			memcpy(&at, row - sizeof(at), sizeof(at));
			TRY(spill_append(spill, row,
					 sizeof(struct row_head) +
						 ((const struct row_head *)row)->size));
		}
	}
	run.end = spill_size(spill);
	vector_push(&scan->runs, run);
	all->bytes.length = all->groups.count = 0;
	id_map_fini(&all->by_hash);
	return NULL;
}

/* Find or add the group of the key at the end of the buffer. The key stays only if it is new. */
static struct group *find_group(struct run_buffer *all, size_t key_at)
{
	const char *key = all->bytes.bytes + key_at;
	uint32_t size = all->bytes.length - key_at;
	uint64_t hash = hash_bytes(key, size);
	for (uintptr_t found; (found = (uintptr_t)id_map_get(&all->by_hash, hash)); hash++) {
		struct group *group = &all->groups.items[found - 1];
		if (group->head.key_size == size &&
		    memcmp(all->bytes.bytes + group->key, key, size) == 0) {
			all->bytes.length = key_at;
			return group;
		}
	}
	vector_push(&all->groups, (struct group){ .head = { rank_of(all->pushdown, key), size, 0 },
						  .key = key_at });
	id_map_put(&all->by_hash, hash, (void *)all->groups.count);
	return &all->groups.items[all->groups.count - 1];
}

static void gather_row(const struct grouped_scan *scan, struct run_buffer *all, struct scan *rows)
{
	struct text *bytes = &all->bytes;
	size_t key_at = bytes->length;
	for (size_t i = 0; i < all->pushdown->key_count; i++)
		encode(bytes, rows->cell(rows, all->pushdown->keys[i].column));
	struct group *group = find_group(all, key_at);

	uint32_t at = bytes->length;
	memcpy(group->head.row_count++ ? bytes->bytes + group->last_row : (char *)&group->first_row,
	       &at, sizeof(at));
	group->last_row = at;
	append(bytes, &(uint32_t){ 0 }, sizeof(at));
	append(bytes, &(struct row_head){ .id = rows->row_id(rows) }, sizeof(struct row_head));
	size_t cells_at = bytes->length;
	vector_foreach(column, &scan->others)
		encode(bytes, rows->cell(rows, *column));
	((struct row_head *)(bytes->bytes + cells_at) - 1)->size = bytes->length - cells_at;
}

static struct error *gather(struct grouped_scan *scan, struct scan *rows)
{
	__attribute__((
		cleanup(run_buffer_fini))) struct run_buffer all = { .pushdown = scan->pushdown };
	while (rows->next(rows)) {
		gather_row(scan, &all, rows);
		if (unlikely(all.bytes.length >= RUN_BYTES))
			TRY(spill_run(scan, &all));
	}
	return rows->error ? TAKE(rows->error) : spill_run(scan, &all);
}

static COLD bool refill(struct grouped_scan *scan, struct sorted_run *run, size_t size)
{
	struct text *window = &run->window;
	uint64_t start = run->offset - (window->length - run->taken);
	window->length = MIN(MAX(size, WINDOW_BYTES), run->end - start);
	if (window->length > window->capacity) {
		window->capacity = window->length;
		window->bytes = xreallocarray(window->bytes, window->capacity, 1);
	}
	run->offset = start + window->length;
	run->taken = 0;
	scan->public.error = spill_read(&scan->spill, start, window->bytes, window->length);
	return !scan->public.error && window->length >= size;
}

/* Take a run's next bytes, valid until the next call. Returns NULL at its end, or on failure. */
static const char *take(struct grouped_scan *scan, struct sorted_run *run, size_t size)
{
	if (unlikely(run->window.length - run->taken < size) &&
	    (scan->public.error || !refill(scan, run, size)))
		return NULL;
	run->taken += size;
	return run->window.bytes + run->taken - size;
}

/* Of runs with equal keys the earliest goes first, so a group keeps its rows in order. */
static bool goes_before(const struct pushdown *pushdown, const struct sorted_run *a,
			const struct sorted_run *b)
{
	return (DESCENDING(b->head.rank, a->head.rank)
			?: compare_keys(pushdown, a->key.bytes, b->key.bytes)
			?: DESCENDING(b, a)) < 0;
}

/* Read the head of its next group, if it has one, and put it in its place. */
static void enqueue(struct grouped_scan *scan, struct sorted_run *run)
{
	const char *bytes = take(scan, run, sizeof(run->head));
	if (!bytes)
		return;
	memcpy(&run->head, bytes, sizeof(run->head));
	if (!(bytes = take(scan, run, run->head.key_size)))
		return;
	run->key.length = 0;
	text_append(&run->key, bytes, run->head.key_size);

	vector_push(&scan->queue, run);
	struct sorted_run **place = &scan->queue.items[scan->queue.count - 1];
	for (; place > scan->queue.items && goes_before(scan->pushdown, place[-1], run); place--)
		*place = place[-1];
	*place = run;
}

static struct sorted_run *current_run(struct grouped_scan *scan)
{
	return scan->queue.count ? scan->queue.items[scan->queue.count - 1] : NULL;
}

static bool next(struct scan *public)
{
	struct grouped_scan *scan = (struct grouped_scan *)public;
	struct sorted_run *run = current_run(scan);
	if (run && !run->head.row_count) {
		scan->queue.count--;
		enqueue(scan, run);
		run = current_run(scan);
	}
	const struct row_head *head =
		run ? (const struct row_head *)take(scan, run, sizeof(*head)) : NULL;
	if (!head)
		return false;
	run->head.row_count--;
	scan->row_id = head->id;
	const char *at = take(scan, run, head->size), *key = run->key.bytes;
	if (!at || public->error)
		return false;
	for (size_t i = 0; i < scan->pushdown->key_count; i++)
		key = decode(key, &scan->cells[scan->pushdown->keys[i].column]);
	vector_foreach(column, &scan->others)
		at = decode(at, &scan->cells[*column]);
	return true;
}

static struct cell cell(struct scan *public, size_t column)
{
	return ((struct grouped_scan *)public)->cells[column];
}

static int64_t row_id(struct scan *public)
{
	return ((struct grouped_scan *)public)->row_id;
}

static void close_scan(struct scan *public)
{
	struct grouped_scan *scan = (struct grouped_scan *)public;
	vector_foreach(run, &scan->runs) {
		text_fini(&run->window);
		text_fini(&run->key);
	}
	vector_fini(&scan->runs);
	vector_fini(&scan->queue);
	vector_fini(&scan->others);
	spill_fini(&scan->spill);
	free(scan->cells);
	free(scan);
}

static bool is_key(const struct pushdown *pushdown, int column)
{
	for (size_t i = 0; i < pushdown->key_count; i++)
		if (pushdown->keys[i].column == column)
			return true;
	return false;
}

struct error *grouped_scan_open(const struct pushdown *pushdown, struct scan *rows,
				struct scan **out)
{
	struct grouped_scan *scan = NEW(struct grouped_scan);
	*scan = (struct grouped_scan){
		.public = { .next = next, .cell = cell, .row_id = row_id, .close = close_scan },
		.pushdown = pushdown,
		.cells = xcalloc(pushdown->table->column_count, sizeof(struct cell)),
	};
	AUTO(scan_close) struct scan *public = &scan->public;
	for (int column = 0; column < (int)pushdown->table->column_count; column++)
		if (column_set_has(pushdown->used, column) && !is_key(pushdown, column))
			vector_push(&scan->others, column);
	TRY(gather(scan, rows));
	vector_foreach(run, &scan->runs)
		enqueue(scan, run);
	*out = TAKE(public);
	return NULL;
}
