#include "record/dlang/run/aggregation_table.h"

#include <string.h>

struct ordering {
	struct aggregation_table *const *tables;
	size_t table_count;
	const struct script_options *options;
};

static void free_row(struct row *row, uint32_t key_count)
{
	for (uint32_t i = 0; i < key_count; i++)
		free((char *)row->keys[i].text);
	free(row->counts);
	free(row);
}

static void free_rows(const struct aggregation_table *table, struct map *rows)
{
	map_foreach(entry, rows)
		free_row(entry->value, table->aggregation->keys.count);
	map_fini(rows);
	*rows = (struct map){ 0 };
}

void aggregation_table_fini(struct aggregation_table *table)
{
	free_rows(table, &table->rows);
	free_rows(table, &table->unnamed_rows);
	text_fini(&table->key);
}

/* Sets the table's `key`, and returns the map that the row belongs in. */
static struct map *make_key(struct aggregation_table *table, const struct value *keys)
{
	struct map *rows = &table->rows;
	table->key.length = 0;
	text_append(&table->key, "", 1);
	for (uint32_t i = 0; i < table->aggregation->keys.count; i++) {
		if (keys[i].text)
			text_append(&table->key, keys[i].text, strlen(keys[i].text) + 1);
		else
			text_append(&table->key, &keys[i].number, sizeof(keys[i].number));
		if (keys[i].kind == VALUE_STACK && !keys[i].text)
			rows = &table->unnamed_rows;
	}
	return rows;
}

static struct row *find_or_add_row(struct aggregation_table *table, const struct value *keys)
{
	const struct aggregation *aggregation = table->aggregation;
	struct map *rows = make_key(table, keys);
	struct row *row = map_get(rows, table->key.bytes, table->key.length);
	if (row)
		return row;
	row = xcalloc(1, sizeof(*row) + aggregation->keys.count * sizeof(*keys));
	for (uint32_t i = 0; i < aggregation->keys.count; i++) {
		row->keys[i] = keys[i];
		row->keys[i].text = keys[i].text ? xstrdup(keys[i].text) : NULL;
	}
	if (aggregation->scale.bucket_count)
		row->counts = xcalloc(aggregation->scale.bucket_count, sizeof(int64_t));
	map_put(rows, table->key.bytes, table->key.length, row);
	return row;
}

static bool is_extreme(enum aggregating function)
{
	return function == AGGREGATE_MIN || function == AGGREGATE_MAX;
}

static void update_row(const struct aggregation_table *table, struct row *row, uint32_t bucket,
		       struct aggregation_value update)
{
	if (row->counts) {
		row->counts[bucket] = (uint64_t)row->counts[bucket] + update.count;
	} else if (is_extreme(table->aggregation->function)) {
		row->value = (struct aggregation_value){ 1, MAX(row->value.total, update.total) };
	} else {
		row->value.count += update.count;
		row->value.total += update.total;
	}
}

void aggregation_table_merge(struct aggregation_table *table, const struct value *keys,
			     uint32_t bucket, struct aggregation_value update)
{
	update_row(table, find_or_add_row(table, keys), bucket, update);
}

void aggregation_table_name_stacks(struct aggregation_table *table, stack_name_fn *name,
				   void *context)
{
	const struct aggregation *aggregation = table->aggregation;
	map_foreach(entry, &table->unnamed_rows) {
		const struct row *unnamed = entry->value;
		struct value keys[KEY_LIMIT];
		for (uint32_t i = 0; i < aggregation->keys.count; i++)
			keys[i] = unnamed->keys[i].kind == VALUE_STACK
					  ? name(context, unnamed->keys[i])
					  : unnamed->keys[i];
		struct row *row = find_or_add_row(table, keys);
		for (uint32_t i = 0; i < aggregation->scale.bucket_count; i++)
			update_row(table, row, i,
				   (struct aggregation_value){ .count = unnamed->counts[i] });
		if (!row->counts)
			update_row(table, row, 0, unnamed->value);
	}
	free_rows(table, &table->unnamed_rows);
}

/* Converts a value of min() or max() to its rank, or back: each conversion is its own inverse. */
static uint64_t ranked(enum aggregating function, uint64_t value)
{
	return function == AGGREGATE_MIN   ? RANK_OF_MIN(value)
	       : function == AGGREGATE_MAX ? RANK_OF_MAX(value)
					   : value;
}

void aggregation_table_add(struct aggregation_table *table, const struct value *keys, int64_t value,
			   int64_t weight)
{
	const struct aggregation *aggregation = table->aggregation;
	aggregation_table_merge(
		table, keys, scale_bucket_of(&aggregation->scale, value),
		(struct aggregation_value){ weight, ranked(aggregation->function, value) });
}

void aggregation_table_clear(struct aggregation_table *table)
{
	map_foreach(entry, &table->rows) {
		struct row *row = entry->value;
		row->value = (struct aggregation_value){ 0 };
		if (row->counts)
			memset(row->counts, 0,
			       table->aggregation->scale.bucket_count * sizeof(int64_t));
	}
}

static int64_t result_of(const struct aggregation *aggregation, const struct row *row)
{
	struct aggregation_value value = row ? row->value : (struct aggregation_value){ 0 };
	if (aggregation->function == AGGREGATE_COUNT)
		return value.count;
	if (aggregation->function == AGGREGATE_SUM)
		return value.total;
	if (!value.count)
		return 0;
	return aggregation->function == AGGREGATE_AVG
		       ? (int64_t)value.total / (int64_t)value.count
		       : (int64_t)ranked(aggregation->function, value.total);
}

struct value aggregation_table_value(const struct aggregation_table *table, const struct row *row)
{
	if (row && row->counts)
		return (struct value){ VALUE_DISTRIBUTION, .number = table->divisor,
				       .scale = &table->aggregation->scale, .counts = row->counts };
	return (struct value){ VALUE_INTEGER, sizeof(int64_t), true,
			       .number = result_of(table->aggregation, row) / table->divisor };
}

/* A distribution ranks by the sum of its values. */
static long double weight_of(const struct aggregation *aggregation, const struct row *row)
{
	long double sum = result_of(aggregation, row);
	for (uint32_t i = 0; row && i < aggregation->scale.bucket_count; i++)
		sum += (long double)row->counts[i] * scale_bucket_value(&aggregation->scale, i);
	return sum;
}

const struct value *joined_keys(struct row *const *group)
{
	while (!*group)
		group++;
	return (*group)->keys;
}

static int compare_keys(const struct ordering *ordering, const struct value *a,
			const struct value *b)
{
	uint32_t count = ordering->tables[0]->aggregation->keys.count;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t key = (i + ordering->options->aggsortkeypos) % count;
		const struct value *x = &a[key], *y = &b[key];
		int order = x->text	   ? strcmp(x->text, y->text)
			    : x->is_signed ? DESCENDING((int64_t)y->number, (int64_t)x->number)
					   : DESCENDING(y->number, x->number);
		if (order)
			return order;
	}
	return 0;
}

static int compare_groups(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	struct row *const *a = left, *const *b = right;
	int order = 0;
	for (size_t i = 0; !order && !ordering->options->aggsortkey && i < ordering->table_count;
	     i++) {
		size_t column = (i + ordering->options->aggsortpos) % ordering->table_count;
		const struct aggregation *aggregation = ordering->tables[column]->aggregation;
		long double first = weight_of(aggregation, a[column]),
			    second = weight_of(aggregation, b[column]);
		order = DESCENDING(second, first);
	}
	order = order ?: compare_keys(ordering, joined_keys(a), joined_keys(b));
	return ordering->options->aggsortrev ? -order : order;
}

row_vector aggregation_tables_join(struct aggregation_table *const *tables, size_t count,
				   const struct script_options *options)
{
	row_vector rows = { 0 };
	AUTO_FINI(map) seen = { 0 };
	for (size_t i = 0; i < count; i++) {
		map_foreach(entry, &tables[i]->rows) {
			if (!map_add(&seen, entry->key, entry->key_size))
				continue;
			for (size_t column = 0; column < count; column++)
				vector_push(&rows, map_get(&tables[column]->rows, entry->key,
							   entry->key_size));
		}
	}
	if (rows.count)
		qsort_r(rows.items, rows.count / count, count * sizeof(*rows.items), compare_groups,
			&(struct ordering){ tables, count, options });
	return rows;
}

void aggregation_table_truncate(struct aggregation_table *table, int64_t count)
{
	AUTO_VECTOR row_vector rows = aggregation_tables_join(
		&table, 1, &(struct script_options){ .aggsortrev = count > 0 });
	uint64_t kept = count < 0 ? -(uint64_t)count : (uint64_t)count;
	map_fini(&table->rows);
	table->rows = (struct map){ 0 };
	for (size_t i = 0; i < rows.count; i++) {
		make_key(table, rows.items[i]->keys);
		if (i < kept)
			map_put(&table->rows, table->key.bytes, table->key.length, rows.items[i]);
		else
			free_row(rows.items[i], table->aggregation->keys.count);
	}
}
