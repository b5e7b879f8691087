#include "record/dlang/run/aggregation_table.h"

#include <string.h>

struct ordering {
	struct tally *const *tallies;
	size_t tally_count;
	const struct script_options *options;
};

static void free_row(struct row *row, uint32_t key_count)
{
	for (uint32_t i = 0; i < key_count; i++)
		free((char *)row->keys[i].text);
	free(row->counts);
	free(row);
}

void tally_fini(struct tally *tally)
{
	map_foreach(entry, &tally->rows)
		free_row(entry->value, tally->aggregation->keys.count);
	map_fini(&tally->rows);
}

static struct text key_bytes(const struct tally *tally, const struct value *keys)
{
	struct text bytes = { 0 };
	text_append(&bytes, "", 1);
	for (uint32_t i = 0; i < tally->aggregation->keys.count; i++) {
		if (keys[i].text)
			text_append(&bytes, keys[i].text, strlen(keys[i].text) + 1);
		else
			text_append(&bytes, &keys[i].number, sizeof(keys[i].number));
	}
	return bytes;
}

static struct row *tally_row(struct tally *tally, const struct value *keys)
{
	const struct aggregation *aggregation = tally->aggregation;
	AUTO_TEXT struct text bytes = key_bytes(tally, keys);
	struct row *row = map_get(&tally->rows, bytes.bytes, bytes.length);
	if (row)
		return row;
	row = xcalloc(1, sizeof(*row) + aggregation->keys.count * sizeof(*keys));
	for (uint32_t i = 0; i < aggregation->keys.count; i++) {
		row->keys[i] = keys[i];
		row->keys[i].text = keys[i].text ? xstrdup(keys[i].text) : NULL;
	}
	if (aggregation->scale.bucket_count)
		row->counts = xcalloc(aggregation->scale.bucket_count, sizeof(int64_t));
	map_put(&tally->rows, bytes.bytes, bytes.length, row);
	return row;
}

static bool is_extreme(enum aggregating function)
{
	return function == AGGREGATE_MIN || function == AGGREGATE_MAX;
}

void tally_merge(struct tally *tally, const struct value *keys, uint32_t bucket,
		 struct aggregation_value update)
{
	struct row *row = tally_row(tally, keys);
	if (row->counts) {
		row->counts[bucket] = (uint64_t)row->counts[bucket] + update.count;
	} else if (is_extreme(tally->aggregation->function)) {
		row->value = (struct aggregation_value){ 1, MAX(row->value.total, update.total) };
	} else {
		row->value.count += update.count;
		row->value.total += update.total;
	}
}

/* Each of the two ranks is its own inverse. */
static uint64_t ranked(enum aggregating function, uint64_t value)
{
	return function == AGGREGATE_MIN   ? RANK_OF_MIN(value)
	       : function == AGGREGATE_MAX ? RANK_OF_MAX(value)
					   : value;
}

void tally_add(struct tally *tally, const struct value *keys, int64_t value, int64_t weight)
{
	const struct aggregation *aggregation = tally->aggregation;
	tally_merge(tally, keys, scale_bucket_of(&aggregation->scale, value),
		    (struct aggregation_value){ weight, ranked(aggregation->function, value) });
}

void tally_clear(struct tally *tally)
{
	map_foreach(entry, &tally->rows) {
		struct row *row = entry->value;
		row->value = (struct aggregation_value){ 0 };
		if (row->counts)
			memset(row->counts, 0,
			       tally->aggregation->scale.bucket_count * sizeof(int64_t));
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

struct value tally_value(const struct tally *tally, const struct row *row)
{
	if (row && row->counts)
		return (struct value){ VALUE_DISTRIBUTION, .number = tally->divisor,
				       .scale = &tally->aggregation->scale, .counts = row->counts };
	return (struct value){ VALUE_INTEGER, sizeof(int64_t), true,
			       .number = result_of(tally->aggregation, row) / tally->divisor };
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
	uint32_t count = ordering->tallies[0]->aggregation->keys.count;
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
	for (size_t i = 0; !order && !ordering->options->aggsortkey && i < ordering->tally_count;
	     i++) {
		size_t column = (i + ordering->options->aggsortpos) % ordering->tally_count;
		const struct aggregation *aggregation = ordering->tallies[column]->aggregation;
		long double first = weight_of(aggregation, a[column]),
			    second = weight_of(aggregation, b[column]);
		order = DESCENDING(second, first);
	}
	order = order ?: compare_keys(ordering, joined_keys(a), joined_keys(b));
	return ordering->options->aggsortrev ? -order : order;
}

row_vector tallies_join(struct tally *const *tallies, size_t count,
			const struct script_options *options)
{
	row_vector rows = { 0 };
	struct map seen = { 0 };
	for (size_t i = 0; i < count; i++) {
		map_foreach(entry, &tallies[i]->rows) {
			if (map_get(&seen, entry->key, entry->key_size))
				continue;
			map_put(&seen, entry->key, entry->key_size, entry->value);
			for (size_t column = 0; column < count; column++)
				vector_push(&rows, map_get(&tallies[column]->rows, entry->key,
							   entry->key_size));
		}
	}
	map_fini(&seen);
	if (rows.count)
		qsort_r(rows.items, rows.count / count, count * sizeof(*rows.items), compare_groups,
			&(struct ordering){ tallies, count, options });
	return rows;
}

void tally_truncate(struct tally *tally, int64_t count)
{
	AUTO_VECTOR row_vector rows =
		tallies_join(&tally, 1, &(struct script_options){ .aggsortrev = count > 0 });
	uint64_t kept = count < 0 ? -(uint64_t)count : (uint64_t)count;
	map_fini(&tally->rows);
	tally->rows = (struct map){ 0 };
	for (size_t i = 0; i < rows.count; i++) {
		AUTO_TEXT struct text bytes = key_bytes(tally, rows.items[i]->keys);
		if (i < kept)
			map_put(&tally->rows, bytes.bytes, bytes.length, rows.items[i]);
		else
			free_row(rows.items[i], tally->aggregation->keys.count);
	}
}
