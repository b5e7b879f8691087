/*
 * A segment's entries are in buckets by their hash. A short bucket is in the table's order, and is
 * read whole. A long one is sorted by the ranged value, and is searched.
 */
#include "analysis/sql/columns/join_index.h"

#include "analysis/sql/spill.h"
#include "base/hash.h"

#define BUCKETS 4096
#define SHORT_BUCKET 512
/* Building a segment takes about as long as scanning its blocks so many times. */
#define SCANS_BEFORE_BUILDING 6

/* An entry's length is its duration in these units, rounded up. UINT32_MAX has no bound. */
#define LENGTH_SHIFT 10
#define HASH_BITS 14

struct entry {
	int64_t value;
	uint32_t length;
	uint32_t place : 32 - HASH_BITS, hash : HASH_BITS;
};

_Static_assert(GROUP_BLOCKS *BLOCK_ROWS <= 1 << (32 - HASH_BITS), "a place must fit in an entry");

struct segment {
	size_t scanned_blocks;
	uint32_t *starts;      /* of each bucket, and the end; NULL until it is built */
	struct entry *entries; /* NULL once they are spilled */
	uint64_t offset;
	uint32_t most_length;
};

struct join_index {
	const struct source *source;
	struct join_shape shape;
	int64_t *bytes_left;
	size_t block_count;
	struct segment *segments;
	VECTOR(struct segment *) built;
	size_t spilled_count; /* of those */
	struct spill spill;
	VECTOR(struct entry) unsorted;
	VECTOR(uint16_t) buckets; /* of those */
	struct entry window[SHORT_BUCKET];
};

struct join_index *join_index_new(const struct source *source, struct join_shape shape,
				  int64_t *bytes_left)
{
	struct join_index *index = NEW(struct join_index);
	index->source = source;
	index->shape = shape;
	index->bytes_left = bytes_left;
	index->block_count = stored_table_block_count(source->stored);
	index->segments = xcalloc(index->block_count / GROUP_BLOCKS + 1, sizeof(struct segment));
	return index;
}

static size_t segment_bytes(const struct segment *segment)
{
	return segment->starts[BUCKETS] * sizeof(struct entry);
}

void join_index_free(struct join_index *index)
{
	vector_foreach(segment, &index->built) {
		*index->bytes_left += (*segment)->entries ? (int64_t)segment_bytes(*segment) : 0;
		free((*segment)->starts);
		free((*segment)->entries);
	}
	vector_fini(&index->built);
	vector_fini(&index->unsorted);
	vector_fini(&index->buckets);
	spill_fini(&index->spill);
	free(index->segments);
	free(index);
}

static int64_t hash_text(const void *context, const char *text)
{
	(void)context;
	return (int64_t)hash_bytes(text, strlen(text));
}

uint64_t join_hash_add(uint64_t hash, struct cell key)
{
	return hash_add(hash, key.type == CELL_TEXT ? hash_text(NULL, key.text) : key.integer);
}

void join_index_charge(struct join_index *index, size_t block)
{
	index->segments[block / GROUP_BLOCKS].scanned_blocks++;
}

static size_t blocks_in(const struct join_index *index, size_t group)
{
	return MIN(index->block_count - group * GROUP_BLOCKS, GROUP_BLOCKS);
}

bool join_index_covers(const struct join_index *index, size_t group)
{
	return index->segments[group].scanned_blocks >=
	       SCANS_BEFORE_BUILDING * blocks_in(index, group);
}

/* A null is entered as whatever number lies in its place, since the rows are tested again. */
static void add_entries(struct join_index *index, struct block_reader *reader, uint32_t first_place)
{
	size_t count = reader->count;
	uint64_t hashes[BLOCK_ROWS];
	memset(hashes, 0, count * sizeof(*hashes));
	vector_foreach(key, index->shape.keys) {
		struct values *values = block_reader_compute(reader, *key, 0);
		if ((*key)->type == CELL_TEXT)
			block_reader_map_texts(reader, values, hash_text, NULL);
		for (size_t i = 0; i < count; i++)
			hashes[i] = hash_add(hashes[i], values->integers[i]);
	}
	const struct values *ranged =
		index->shape.ranged ? block_reader_compute(reader, index->shape.ranged, 0) : NULL;
	const struct values *durations =
		index->shape.duration ? block_reader_compute(reader, index->shape.duration, 1)
				      : NULL;
	size_t first = index->unsorted.count;
	vector_reserve(&index->unsorted, first + count);
	vector_reserve(&index->buckets, first + count);
	for (size_t i = 0; i < count; i++) {
		uint64_t length = durations ? ((uint64_t)durations->integers[i] >> LENGTH_SHIFT) + 1
					    : UINT32_MAX;
		index->buckets.items[first + i] = hashes[i] % BUCKETS;
		index->unsorted.items[first + i] =
			(struct entry){ ranged ? ranged->integers[i] : 0, MIN(length, UINT32_MAX),
					first_place + reader->rows[i],
					hashes[i] >> (64 - HASH_BITS) };
	}
	index->unsorted.count += count;
}

static int compare_entries(const void *left, const void *right)
{
	return DESCENDING(((const struct entry *)right)->value,
			  ((const struct entry *)left)->value);
}

/* One thread's times are nearly in order, and then an insertion sort is many times faster. */
static void sort_bucket(struct entry *entries, size_t count)
{
	size_t moves = 0;
	for (size_t i = 1; i < count && moves <= 64 * count; i++) {
		struct entry entry = entries[i];
		size_t at = i;
		for (; at && entries[at - 1].value > entry.value; at--)
			entries[at] = entries[at - 1];
		entries[at] = entry;
		moves += i - at;
	}
	if (moves > 64 * count)
		qsort(entries, count, sizeof(*entries), compare_entries);
}

static struct error *spill_oldest(struct join_index *index)
{
	while (*index->bytes_left < 0 && index->spilled_count < index->built.count) {
		struct segment *segment = index->built.items[index->spilled_count++];
		segment->offset = spill_size(&index->spill);
		TRY(spill_append(&index->spill, segment->entries, segment_bytes(segment)));
		*index->bytes_left += (int64_t)segment_bytes(segment);
		free(TAKE(segment->entries));
	}
	return NULL;
}

static void build(struct join_index *index, struct block_reader *reader, size_t group,
		  struct segment *segment)
{
	index->unsorted.count = 0;
	for (size_t i = 0; i < blocks_in(index, group); i++) {
		block_reader_open(reader, group * GROUP_BLOCKS + i);
		block_reader_choose(reader, index->shape.conditions);
		add_entries(index, reader, i * BLOCK_ROWS);
	}

	uint32_t *starts = segment->starts = xcalloc(BUCKETS + 2, sizeof(*starts));
	struct entry *entries = segment->entries =
		xmalloc((index->unsorted.count + 1) * sizeof(*entries));
	for (size_t i = 0; i < index->unsorted.count; i++) {
		starts[index->buckets.items[i] + 2]++;
		segment->most_length = MAX(segment->most_length, index->unsorted.items[i].length);
	}
	for (size_t i = 2; i < BUCKETS + 2; i++)
		starts[i] += starts[i - 1];
	for (size_t i = 0; i < index->unsorted.count; i++)
		entries[starts[index->buckets.items[i] + 1]++] = index->unsorted.items[i];
	for (size_t i = 0; i < BUCKETS; i++)
		if (starts[i + 1] - starts[i] > SHORT_BUCKET)
			sort_bucket(entries + starts[i], starts[i + 1] - starts[i]);
	vector_push(&index->built, segment);
	*index->bytes_left -= (int64_t)segment_bytes(segment);
}

/* Get up to SHORT_BUCKET entries, which are valid until the next call. */
static struct error *read_entries(struct join_index *index, const struct segment *segment,
				  size_t first, size_t count, const struct entry **out)
{
	*out = segment->entries ? segment->entries + first : index->window;
	return segment->entries ? NULL
				: spill_read(&index->spill, segment->offset + first * sizeof(**out),
					     index->window, count * sizeof(**out));
}

/* Move `first` to the earliest entry before `end` whose value is at least `least`. */
static struct error *search(struct join_index *index, const struct segment *segment, int64_t least,
			    size_t *first, size_t end)
{
	while (*first < end) {
		size_t middle = *first + (end - *first) / 2;
		const struct entry *entry;
		TRY(read_entries(index, segment, middle, 1, &entry));
		if (entry->value < least)
			*first = middle + 1;
		else
			end = middle;
	}
	return NULL;
}

/* The earliest that something of this length can begin, to last until a time. */
static int64_t earliest_begin(int64_t end, uint32_t length)
{
	int64_t begin;
	return length == UINT32_MAX ||
			       __builtin_sub_overflow(end, (int64_t)length << LENGTH_SHIFT, &begin)
		       ? INT64_MIN
		       : begin;
}

static int compare_places(const void *left, const void *right)
{
	return DESCENDING(*(const uint32_t *)right, *(const uint32_t *)left);
}

struct error *join_index_find(struct join_index *index, struct block_reader *reader, size_t group,
			      struct join_lookup lookup, place_vector *out)
{
	struct segment *segment = &index->segments[group];
	if (!segment->starts) {
		TRY(spill_oldest(index));
		build(index, reader, group, segment);
	}
	uint64_t hash = lookup.hash;
	struct zone range = lookup.range;
	int64_t earliest = earliest_begin(lookup.least_end, segment->most_length);
	range.least = MIN(MAX(range.least, earliest), range.most);
	size_t first = segment->starts[hash % BUCKETS], end = segment->starts[hash % BUCKETS + 1];
	bool is_sorted = end - first > SHORT_BUCKET;
	size_t step = is_sorted ? 32 : SHORT_BUCKET;
	if (is_sorted)
		TRY(search(index, segment, range.least, &first, end));
	out->count = 0;
	uint64_t span = (uint64_t)range.most - (uint64_t)range.least;
	for (size_t count; first < end; first += count) {
		const struct entry *entries;
		TRY(read_entries(index, segment, first, count = MIN(end - first, step), &entries));
		for (size_t i = 0; i < count; i++)
			if (unlikely((uint64_t)entries[i].value - (uint64_t)range.least <= span) &&
			    entries[i].hash == hash >> (64 - HASH_BITS) &&
			    entries[i].value >= earliest_begin(lookup.least_end, entries[i].length))
				vector_push(out, entries[i].place);
		if (is_sorted && entries[count - 1].value > range.most)
			break;
	}
	for (size_t i = 1; i < out->count; i++) {
		if (out->items[i - 1] > out->items[i]) {
			vector_sort(out, compare_places);
			break;
		}
	}
	return NULL;
}
