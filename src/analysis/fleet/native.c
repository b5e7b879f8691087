#include "analysis/fleet/native.h"

#include "base/format/number.h"
#include "base/format/varint.h"

#include <endian.h>

#define BLOCK_ROWS 8192
#define HEADS_BYTES 1024 /* usually enough for the names and types of a block's columns */

struct group_column {
	struct text nulls; /* a byte for each row, if it is nullable */
	struct text values;
};

/* The rows of one name. After the table's own columns it has `seq`. */
struct row_group {
	struct text name;
	block_vector blocks;
	size_t row_count; /* in the columns: those that are in no block yet */
	struct group_column columns[];
};

void native_blocks_free(block_vector *blocks)
{
	vector_foreach(block, blocks)
		text_fini(block);
	vector_fini(blocks);
}

static size_t group_size(const struct fleet_table *table)
{
	return sizeof(struct row_group) + (table->column_count + 1) * sizeof(struct group_column);
}

static void group_free(const struct fleet_table *table, struct row_group *group)
{
	for (size_t i = 0; i <= table->column_count; i++) {
		text_fini(&group->columns[i].nulls);
		text_fini(&group->columns[i].values);
	}
	native_blocks_free(&group->blocks);
	text_fini(&group->name);
	free(group);
}

void native_batch_fini(struct native_batch *batch)
{
	map_foreach(entry, &batch->groups)
		group_free(batch->table, entry->value);
	map_fini(&batch->groups);
	*batch = (struct native_batch){ .table = batch->table,
					.trace = batch->trace,
					.trace_id = batch->trace_id };
}

static struct row_group *find_group(struct native_batch *batch, struct cell name)
{
	const char *bytes = name.type ? name.text : "";
	struct row_group *group = batch->latest;
	if (group && group->name.length == name.length &&
	    memcmp(group->name.bytes, bytes, name.length) == 0)
		return group;
	group = map_get(&batch->groups, bytes, name.length);
	if (!group) {
		group = xcalloc(1, group_size(batch->table));
		text_append(&group->name, bytes, name.length);
		map_put(&batch->groups, bytes, name.length, group);
		batch->bytes += 2 * group_size(batch->table);
	}
	return batch->latest = group;
}

static void put_integer(struct text *out, uint64_t integer)
{
	memcpy(text_room(out, sizeof(integer)), &(uint64_t){ htole64(integer) }, sizeof(integer));
	out->length += sizeof(integer);
}

static void put_text(struct text *out, const char *text, size_t length)
{
	char *at = put_varint(text_room(out, length + MAX_VARINT_BYTES), length);
	out->length = (char *)mempcpy(at, text ?: "", length) - out->bytes;
}

static void move_text(struct text *out, struct text *from)
{
	if (from->length)
		text_append(out, from->bytes, from->length);
	free(from->bytes);
	*from = (struct text){ 0 };
}

static void move_column(struct text *out, struct row_group *const *groups, size_t count,
			size_t column)
{
	for (size_t i = 0; i < count; i++)
		move_text(out, &groups[i]->columns[column].nulls);
	for (size_t i = 0; i < count; i++)
		move_text(out, &groups[i]->columns[column].values);
}

static void put_column_head(struct text *out, const char *name, const char *type)
{
	put_text(out, name, strlen(name));
	put_text(out, type, strlen(type));
}

/* Move the columns of some groups into one block. */
static void make_block(const struct native_batch *batch, struct row_group *const *groups,
		       size_t count, block_vector *blocks)
{
	const struct fleet_table *table = batch->table;
	size_t row_count = 0, bytes = 0, trace_length = strlen(batch->trace);
	for (struct row_group *const *group = groups; group < groups + count; group++) {
		row_count += (*group)->row_count;
		(*group)->row_count = 0;
		for (size_t i = 0; i <= table->column_count; i++)
			bytes += (*group)->columns[i].nulls.length +
				 (*group)->columns[i].values.length;
	}
	if (!row_count)
		return;
	struct text out = { 0 };
	text_room(&out, bytes + row_count * (trace_length + MAX_VARINT_BYTES) + HEADS_BYTES);
	append_varint(&out, table->column_count + 3);
	append_varint(&out, row_count);
	for (size_t i = 0; i < table->column_count; i++) {
		put_column_head(&out, table->sql->columns[i].name, fleet_column_type(table, i));
		move_column(&out, groups, count, i);
	}
	put_column_head(&out, "trace", "String");
	for (size_t row = 0; row < row_count; row++)
		put_text(&out, batch->trace, trace_length);
	put_column_head(&out, "trace_id", "UInt64");
	for (size_t row = 0; row < row_count; row++)
		put_integer(&out, batch->trace_id);
	put_column_head(&out, "seq", "UInt64");
	move_column(&out, groups, count, table->column_count);
	vector_push(blocks, out);
}

void native_batch_add(struct native_batch *batch, const struct cell *row, uint64_t seq)
{
	const struct fleet_table *table = batch->table;
	int name_column = table->sql->name_column;
	struct row_group *group =
		find_group(batch, name_column == NO_COLUMN ? NULL_CELL : row[name_column]);
	size_t bytes = 2 * sizeof(uint64_t) + strlen(batch->trace) + table->column_count;
	for (size_t i = 0; i < table->column_count; i++) {
		struct group_column *column = &group->columns[i];
		if (table->sql->columns[i].type == CELL_TEXT) {
			put_text(&column->values, row[i].text, row[i].length);
			bytes += row[i].length;
			continue;
		}
		if (column_set_has(table->nullable, i)) {
			*text_room(&column->nulls, 1) = (char)!row[i].type;
			column->nulls.length++;
		}
		put_integer(&column->values, row[i].integer);
		bytes += sizeof(uint64_t);
	}
	put_integer(&group->columns[table->column_count].values, seq);
	batch->bytes += bytes;
	if (++group->row_count == BLOCK_ROWS)
		make_block(batch, &group, 1, &group->blocks);
}

/* ClickHouse orders strings as memcmp() does. */
static int compare_groups(const void *left, const void *right)
{
	const struct text *a = &(*(struct row_group *const *)left)->name;
	const struct text *b = &(*(struct row_group *const *)right)->name;
	return memcmp(a->bytes, b->bytes, MIN(a->length, b->length))
		       ?: (a->length > b->length) - (a->length < b->length);
}

void native_batch_take(struct native_batch *batch, block_vector *out)
{
	AUTO_VECTOR VECTOR(struct row_group *) groups = { 0 };
	map_foreach(entry, &batch->groups)
		vector_push(&groups, entry->value);
	vector_sort(&groups, compare_groups);
	// What is left of neighbouring names shares a block, since each block has a cost of its
	// own.
	for (size_t i = 0, first = 0, row_count = 0; i < groups.count; i++) {
		struct row_group *group = groups.items[i];
		vector_append(out, group->blocks.items, group->blocks.count);
		group->blocks.count = 0;
		row_count += group->row_count;
		if (row_count < BLOCK_ROWS && i + 1 < groups.count &&
		    !groups.items[i + 1]->blocks.count)
			continue;
		make_block(batch, groups.items + first, i + 1 - first, out);
		first = i + 1;
		row_count = 0;
	}
	native_batch_fini(batch);
}
