#include "analysis/sql/columns/partial_rows.h"

#include "analysis/sql/sort_keys.h"
#include "base/lock.h"

/* Values are sorted by partial row and spilled when a worker has so many, of all its measures. */
#define GATHERED_VALUES (1 << 18)
#define FIRST_SLOT_BITS 12
#define HASH_FACTOR 0x9e3779b97f4a7c15

#define WANTS(measure, part) ((measure)->parts >> (part)&1)

struct partial_rows *partial_rows_new(const struct summary_request *request,
				      pthread_mutex_t *spill_lock)
{
	struct partial_rows *rows = NEW(struct partial_rows);
	rows->request = request;
	rows->spill_lock = spill_lock;
	rows->row_size = sizeof(struct partial_row) + request->keys.count * sizeof(int64_t) +
			 request->measures.count * sizeof(struct tally);
	rows->slot_bits = FIRST_SLOT_BITS;
	rows->slots = xcalloc(1 << FIRST_SLOT_BITS, sizeof(*rows->slots));
	rows->arena = arena_new();
	rows->measures = ARENA_ARRAY(rows->arena, struct measure_state, request->measures.count);
	return rows;
}

static void free_workspace(struct partial_rows *rows)
{
	for (size_t i = 0; i < rows->request->measures.count; i++) {
		vector_fini(&rows->measures[i].keys);
		vector_fini(&rows->measures[i].owners);
	}
	vector_fini(&rows->sorted_keys);
	map_fini(&rows->texts);
	free(TAKE(rows->slots));
}

void partial_rows_free(struct partial_rows *rows)
{
	free_workspace(rows);
	text_fini(&rows->bytes);
	vector_fini(&rows->extents);
	arena_free(rows->arena);
	auto_error_free(&rows->error);
	free(rows);
}

/* A text is in the arena, and again in the map. */
size_t partial_rows_bytes(const struct partial_rows *rows)
{
	return rows->bytes.length + (sizeof(*rows->slots) << rows->slot_bits) +
	       2 * arena_used(rows->arena) + rows->texts.capacity * sizeof(struct map_entry) +
	       rows->extents.count * sizeof(*rows->extents.items);
}

/* Equal texts get one address, which then serves as the key. */
static int64_t intern(const void *context, const char *text)
{
	struct partial_rows *rows = (struct partial_rows *)context;
	size_t size = strlen(text) + 1;
	char *kept = map_get(&rows->texts, text, size);
	if (!kept)
		map_put(&rows->texts, text, size, kept = arena_strdup(rows->arena, text));
	return (int64_t)(uintptr_t)kept;
}

static ALWAYS_INLINE size_t home_slot(const int64_t *keys, size_t key_count, unsigned slot_bits)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < key_count; i++)
		hash = ((hash >> 29 ^ hash) + (uint64_t)keys[i]) * HASH_FACTOR;
	return hash >> (64 - slot_bits);
}

/* A table that is kept this empty seldom makes the CPU guess wrong about a probe. */
static void make_room(struct partial_rows *rows, size_t more)
{
	unsigned bits = rows->slot_bits;
	while (rows->count + more > (size_t)1 << bits || rows->count > (size_t)1 << (bits - 2))
		bits++;
	text_room(&rows->bytes, more * rows->row_size);
	if (bits == rows->slot_bits)
		return;
	free(rows->slots);
	rows->slot_bits = bits;
	rows->slots = xcalloc((size_t)1 << bits, sizeof(*rows->slots));
	for (size_t i = 0; i < rows->count; i++) {
		size_t at =
			home_slot(partial_row_at(rows, i)->keys, rows->request->keys.count, bits);
		while (rows->slots[at])
			at = (at + 1) & (((size_t)1 << bits) - 1);
		rows->slots[at] = i * rows->row_size + 1;
	}
}

static NOINLINE uint32_t add_row(struct partial_rows *rows, const int64_t *keys, uint64_t null_keys,
				 uint64_t first_row)
{
	struct partial_row *row = partial_row_at(rows, rows->count++);
	*row = (struct partial_row){ .first_row = first_row, .null_keys = null_keys };
	memcpy(row->keys, keys, rows->request->keys.count * sizeof(*keys));
	for (size_t i = 0; i < rows->request->measures.count; i++)
		*tally_of(rows, row, i) = (struct tally){ .least = INT64_MAX, .most = INT64_MIN };
	rows->bytes.length += rows->row_size;
	return rows->bytes.length - rows->row_size + 1;
}

static ALWAYS_INLINE void find_rows(struct partial_rows *rows, const struct block_reader *reader,
				    struct values *const *columns, size_t key_count, bool has_nulls)
{
	uint32_t *slots = rows->slots;
	char *before = rows->bytes.bytes - 1;
	unsigned slot_bits = rows->slot_bits;
	for (size_t i = 0, count = reader->count; i < count; i++) {
		int64_t keys[MAX_SUMMARY_KEYS];
		uint64_t null_keys = 0;
		for (size_t k = 0; k < key_count; k++) {
			bool is_null = has_nulls && value_is_null(columns[k], i);
			keys[k] = columns[k]->integers[i] & -(int64_t)!is_null;
			null_keys |= is_null * (1ULL << k);
		}
		for (size_t at = home_slot(keys, key_count, slot_bits);;
		     at = (at + 1) & (((size_t)1 << slot_bits) - 1)) {
			if (unlikely(!slots[at]))
				slots[at] = add_row(rows, keys, null_keys,
						    reader->block->first_row + reader->rows[i]);
			struct partial_row *row = (struct partial_row *)(before + slots[at]);
			uint64_t differences = row->null_keys ^ null_keys;
			for (size_t k = 0; k < key_count; k++)
				differences |= row->keys[k] ^ keys[k];
			if (likely(!differences)) {
				row->count++;
				rows->offsets[i] = slots[at] - 1;
				break;
			}
		}
	}
}

/* SQLite takes 0.0 and -0.0 to be equal, so which it shows depends on the order of the rows. */
static void check_zeros(struct block_reader *reader, const struct values *reals)
{
	for (size_t i = 0; i < reader->count; i++)
		reader->is_inexact |= reals->integers[i] == INT64_MIN && !value_is_null(reals, i);
}

static void group_rows(struct partial_rows *rows, struct block_reader *reader)
{
	const formula_vector *keys = &rows->request->keys;
	struct values *columns[MAX_SUMMARY_KEYS];
	bool has_nulls = false;
	for (size_t k = 0; k < keys->count; k++) {
		columns[k] = block_reader_compute(reader, keys->items[k], k);
		has_nulls |= columns[k]->has_nulls;
		if (keys->items[k]->type == CELL_TEXT)
			block_reader_map_texts(reader, columns[k], intern, rows);
		if (keys->items[k]->type == CELL_REAL)
			check_zeros(reader, columns[k]);
	}
	make_room(rows, reader->count);
	if (!keys->count) {
		if (!rows->count)
			add_row(rows, &(int64_t){ 0 }, 0,
				reader->block->first_row + reader->rows[0]);
		partial_row_at(rows, 0)->count += (int64_t)reader->count;
	} else if (keys->count == 1 && !has_nulls) {
		find_rows(rows, reader, columns, 1, false);
	} else if (keys->count == 1) {
		find_rows(rows, reader, columns, 1, true);
	} else if (keys->count == 2) {
		find_rows(rows, reader, columns, 2, true);
	} else {
		find_rows(rows, reader, columns, keys->count, true);
	}
}

/* Move the values that are not null to the front, with their rows' offsets. */
static size_t drop_nulls(char *tallies, struct values *values, size_t count, uint32_t *offsets)
{
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		((struct tally *)(tallies + offsets[i]))->null_count += values->nulls[i];
		values->integers[kept] = values->integers[i];
		offsets[kept] = offsets[i];
		kept += !values->nulls[i];
	}
	return kept;
}

static void add_integers(char *tallies, const int64_t *values, size_t count,
			 const uint32_t *offsets, struct measure_state *state)
{
	unsigned __int128 magnitude = 0;
	for (size_t i = 0; i < count; i++) {
		((struct tally *)(tallies + offsets[i]))->sum += (uint64_t)values[i];
		magnitude += values[i] < 0 ? -(uint64_t)values[i] : (uint64_t)values[i];
	}
	state->magnitude += magnitude;
}

static void add_extremes(char *tallies, const int64_t *values, size_t count,
			 const uint32_t *offsets)
{
	for (size_t i = 0; i < count; i++) {
		struct tally *tally = (struct tally *)(tallies + offsets[i]);
		if (unlikely(values[i] < tally->least))
			tally->least = values[i];
		if (unlikely(values[i] > tally->most))
			tally->most = values[i];
	}
}

static const uint64_t *sort_by_owner(struct partial_rows *rows, const struct measure_state *state,
				     uint32_t *ends)
{
	size_t count = state->keys.count;
	if (rows->count == 1) {
		*ends = count;
		return state->keys.items;
	}
	for (size_t i = 0; i < count; i++)
		ends[state->owners.items[i] + 1]++;
	for (size_t i = 1; i < rows->count; i++)
		ends[i] += ends[i - 1];
	vector_reserve(&rows->sorted_keys, count);
	for (size_t i = 0; i < count; i++)
		rows->sorted_keys.items[ends[state->owners.items[i]]++] = state->keys.items[i];
	return rows->sorted_keys.items;
}

static uint64_t append_keys(struct partial_rows *rows, const uint64_t *keys, size_t count)
{
	HOLD(rows->spill_lock);
	uint64_t offset = spill_size(rows->request->values);
	rows->error =
		rows->error ?: spill_append(rows->request->values, keys, count * sizeof(*keys));
	return offset;
}

static void spill_values(struct partial_rows *rows, size_t measure)
{
	struct measure_state *state = &rows->measures[measure];
	if (!state->keys.count)
		return;
	AUTO_FREE uint32_t *ends = xcalloc(rows->count + 1, sizeof(*ends));
	const uint64_t *keys = sort_by_owner(rows, state, ends);
	uint64_t offset = append_keys(rows, keys, state->keys.count);
	for (size_t i = 0, first = 0; i < rows->count; first = ends[i++]) {
		if (first == ends[i])
			continue;
		// The extremes so far will do as bounds.
		struct tally *tally = tally_of(rows, partial_row_at(rows, i), measure);
		vector_push(
			&rows->extents,
			(struct linked_extent){ { offset + first * sizeof(*keys), ends[i] - first,
						  tally->least ^ SIGN_BIT, tally->most ^ SIGN_BIT },
						tally->last_extent });
		tally->last_extent = rows->extents.count;
	}
	state->keys.count = 0;
}

static void gather_values(struct partial_rows *rows, size_t measure, const int64_t *values,
			  size_t count, const uint32_t *offsets)
{
	struct measure_state *state = &rows->measures[measure];
	size_t first = state->keys.count;
	state->keys.count += count;
	vector_reserve(&state->keys, state->keys.count);
	vector_reserve(&state->owners, state->keys.count);
	uint32_t row_size = rows->row_size;
	for (size_t i = 0; i < count; i++) {
		state->keys.items[first + i] = (uint64_t)values[i] ^ SIGN_BIT;
		state->owners.items[first + i] = offsets[i] / row_size;
	}
	if (state->keys.count + BLOCK_ROWS > GATHERED_VALUES / rows->request->measures.count)
		spill_values(rows, measure);
}

static void add_measure(struct partial_rows *rows, struct block_reader *reader, size_t index)
{
	const struct measure *measure = &rows->request->measures.items[index];
	struct values *values = block_reader_compute(reader, measure->value, 0);
	char *tallies = (char *)tally_of(rows, partial_row_at(rows, 0), index);
	bool is_real = measure->value->type == CELL_REAL;
	bool is_ranked = WANTS(measure, MEASURE_LEAST) || WANTS(measure, MEASURE_MOST) ||
			 WANTS(measure, MEASURE_VALUES);
	if (is_real && is_ranked)
		check_zeros(reader, values);

	size_t count = reader->count;
	uint32_t kept_offsets[BLOCK_ROWS], *offsets = rows->offsets;
	if (values->has_nulls && memchr(values->nulls, true, count)) {
		offsets = memcpy(kept_offsets, offsets, count * sizeof(*offsets));
		count = drop_nulls(tallies, values, count, offsets);
	}
	if (WANTS(measure, MEASURE_SUM) && !is_real)
		add_integers(tallies, values->integers, count, offsets, &rows->measures[index]);
	for (size_t i = 0; is_real && i < count; i++) {
		((struct tally *)(tallies + offsets[i]))->real_sum += values->reals[i];
		values->integers[i] = (int64_t)(key_of_real(values->reals[i]) ^ SIGN_BIT);
	}
	if (is_ranked)
		add_extremes(tallies, values->integers, count, offsets);
	if (WANTS(measure, MEASURE_VALUES))
		gather_values(rows, index, values->integers, count, offsets);
}

void partial_rows_add(struct partial_rows *rows, struct block_reader *reader)
{
	group_rows(rows, reader);
	for (size_t i = 0; i < rows->request->measures.count; i++)
		add_measure(rows, reader, i);
}

void partial_rows_finish(struct partial_rows *rows)
{
	for (size_t i = 0; i < rows->request->measures.count; i++)
		spill_values(rows, i);
	free_workspace(rows);
}
