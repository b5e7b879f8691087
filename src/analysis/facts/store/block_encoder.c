#include "analysis/facts/store/block_encoder.h"

#include "analysis/model/threads/thread_record.h"
#include "base/lock.h"

/* Enough to keep the model going while the encoder's thread waits some milliseconds for a CPU. */
#define MAX_QUEUED 24

struct block_encoder {
	pthread_mutex_t lock; /* guards all down to `is_closing` */
	pthread_cond_t changed;
	struct row_batch *first, *last, *spare;
	size_t queued; /* with the one that is being encoded */
	bool is_closing;

	bool has_thread;
	pthread_t thread;
	VECTOR(struct row_batch *) batches;

	/* For whichever thread is encoding. */
	struct text block;
	int64_t values[BLOCK_ROWS];
};

void encoded_table_fini(struct encoded_table *table)
{
	store_fini(&table->store);
	for (size_t i = 0; i < OBJECT_STORAGES; i++)
		object_list_fini(&table->objects[i]);
	vector_fini(&table->record_pages);
	vector_fini(&table->groups);
	vector_fini(&table->blocks);
}

static const struct zone empty_zone = { INT64_MAX, INT64_MIN };

static ALWAYS_INLINE void zone_add(struct zone *zone, int64_t value)
{
	zone->least = MIN(zone->least, value);
	zone->most = MAX(zone->most, value);
}

static size_t row_size(const struct table_layout *layout)
{
	return layout->fact_size + sizeof(uint64_t);
}

/* Most members are the same in all of a block's rows. One sweep finds which bytes ever differ. */
static void find_changes(const struct row_batch *batch, uint64_t *changes)
{
	typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
	size_t size = row_size(&batch->table->layout);
	const char *first = batch->rows.bytes, *end = first + batch->count * size;
	// A row can be an odd number of words, and then the last pair reaches into the next.
	for (size_t at = 0; at < size; at += 2 * sizeof(pair)) {
		pair low = { 0 }, high = { 0 };
		const pair *model = (const pair *)(first + at);
		for (const char *row = first + at; row < end; row += size) {
			low |= ((const pair *)row)[0] ^ model[0];
			high |= ((const pair *)row)[1] ^ model[1];
		}
		memcpy((char *)changes + at, &low, sizeof(low));
		memcpy((char *)changes + at + sizeof(low), &high, sizeof(high));
	}
}

static ALWAYS_INLINE struct zone gather_sized(const char *row, size_t size, size_t count,
					      struct member member, int64_t *values)
{
	struct zone zone = empty_zone;
	for (size_t i = 0; i < count; i++, row += size)
		zone_add(&zone, values[i] = fact_number(row, member));
	return zone;
}

static struct zone gather_durations(const struct row_batch *batch, int64_t *values,
				    struct zone *times)
{
	const struct table_layout *layout = &batch->table->layout;
	const struct member begin = { layout->runs[layout->begin_run].member.offset, 8 };
	const struct member end = { layout->runs[layout->end_run].member.offset, 8 };
	struct zone zone = empty_zone, ends = *times;
	const char *row = batch->rows.bytes;
	for (size_t i = 0, size = row_size(layout); i < batch->count; i++, row += size) {
		int64_t end_ns = fact_number(row, end);
		values[i] = (int64_t)((uint64_t)end_ns - (uint64_t)fact_number(row, begin));
		zone_add(&zone, values[i]);
		zone_add(&ends, end_ns);
	}
	*times = ends;
	return zone;
}

/* Get one member of the first `count` rows, as numbers. */
static struct zone gather(const struct row_batch *batch, struct run_layout run, size_t count,
			  int64_t *values)
{
	const char *row = batch->rows.bytes;
	size_t size = row_size(&batch->table->layout);
	uint8_t offset = run.member.offset;
	if (run.storage < FIRST_OBJECT_STORAGE)
		return run.member.size == 1   ? gather_sized(row, size, count,
							     (struct member){ offset, 1 }, values)
		       : run.member.size == 4 ? gather_sized(row, size, count,
							     (struct member){ offset, 4 }, values)
					      : gather_sized(row, size, count,
							     (struct member){ offset, 8 }, values);
	struct object_list *list = &batch->table->objects[run.storage - FIRST_OBJECT_STORAGE];
	struct zone zone = empty_zone;
	for (size_t i = 0; i < count; i++, row += size) {
		const void *object = fact_pointer(row, run.member);
		zone_add(&zone, values[i] = object ? object_number(list, object) : 0);
	}
	return zone;
}

static void close_group(struct encoded_table *table)
{
	struct index_entry group = table->blocks.items[0];
	vector_foreach(block, &table->blocks) {
		zone_add(&group.times, block->times.least);
		zone_add(&group.times, block->times.most);
		for (size_t run = 0; run < table->layout.run_count; run++) {
			zone_add(&group.zones[run], block->zones[run].least);
			zone_add(&group.zones[run], block->zones[run].most);
		}
	}
	group.count = table->blocks.count;
	group.offset =
		store_append(&table->store, table->blocks.items, group.count * sizeof(group));
	vector_push(&table->groups, group);
	table->blocks.count = 0;
}

static void append_padded(struct text *block, const struct text *part)
{
	size_t size = ALIGN_UP(part->length, sizeof(uint64_t));
	if (size)
		memcpy(memset(text_room(block, size), 0, size), part->bytes, part->length);
	block->length += size;
}

static void encode_rows(struct block_encoder *encoder, const struct row_batch *batch)
{
	struct encoded_table *table = batch->table;
	const struct table_layout *layout = &table->layout;
	struct index_entry entry = { .first_row = table->row_count,
				     .count = batch->count,
				     .text_bytes = ALIGN_UP(batch->texts.length, sizeof(uint64_t)),
				     .payload_bytes = batch->payloads.length,
				     .times = { INT64_MIN, INT64_MAX } };
	uint64_t changes[UINT8_MAX / sizeof(uint64_t) + 8];
	find_changes(batch, changes);
	encoder->block.length = 0;
	for (size_t i = 0; i < layout->run_count; i++) {
		struct run_layout run = layout->runs[i];
		size_t count = fact_number(changes, run.member) ? batch->count : 1;
		struct zone zone = entry.zones[i] =
			run.storage == AS_DURATION
				? gather_durations(batch, encoder->values, &entry.times)
				: gather(batch, run, count, encoder->values);
		if (i && i == layout->begin_run)
			entry.times = zone;
		size_t size = run_bytes(zone, batch->count);
		run_pack(encoder->values, batch->count, zone,
			 (uint8_t *)text_room(&encoder->block, size + 16));
		encoder->block.length += size;
	}
	append_padded(&encoder->block, &batch->texts);
	append_padded(&encoder->block, &batch->payloads);
	entry.offset = store_append(&table->store, encoder->block.bytes, encoder->block.length);
	table->row_count += batch->count;
	vector_push(&table->blocks, entry);
	if (table->blocks.count == GROUP_BLOCKS)
		close_group(table);
}

static void encode(struct block_encoder *encoder, const struct row_batch *batch)
{
	const size_t page_bytes = PAGE_RECORDS * sizeof(struct thread_record);
	struct encoded_table *table = batch->table;
	if (table->store.os_errno)
		return;
	for (size_t at = 0; at < batch->records.length; at += page_bytes)
		vector_push(&table->record_pages,
			    store_append(&table->store, batch->records.bytes + at, page_bytes));
	if (batch->count)
		encode_rows(encoder, batch);
}

static void put_back(struct block_encoder *encoder, struct row_batch *batch)
{
	batch->next = encoder->spare;
	encoder->spare = batch;
}

/* Returns the next batch to encode, or NULL to end. `done` is the last, or NULL. */
static struct row_batch *wait_for_batch(struct block_encoder *encoder, struct row_batch *done)
{
	HOLD(&encoder->lock);
	if (done) {
		put_back(encoder, done);
		encoder->queued--;
		pthread_cond_broadcast(&encoder->changed);
	}
	while (!encoder->first && !encoder->is_closing)
		pthread_cond_wait(&encoder->changed, &encoder->lock);
	struct row_batch *batch = encoder->is_closing ? NULL : encoder->first;
	if (batch)
		encoder->first = batch->next;
	return batch;
}

static void *work(void *encoder)
{
	for (struct row_batch *batch = NULL; (batch = wait_for_batch(encoder, batch));)
		encode(encoder, batch);
	return NULL;
}

struct block_encoder *block_encoder_new(void)
{
	struct block_encoder *encoder = NEW(struct block_encoder);
	pthread_mutex_init(&encoder->lock, NULL);
	pthread_cond_init(&encoder->changed, NULL);
	return encoder;
}

void block_encoder_free(struct block_encoder *encoder)
{
	if (encoder->has_thread) {
		pthread_mutex_lock(&encoder->lock);
		encoder->is_closing = true;
		pthread_cond_broadcast(&encoder->changed);
		pthread_mutex_unlock(&encoder->lock);
		pthread_join(encoder->thread, NULL);
	}
	vector_foreach(batch, &encoder->batches) {
		text_fini(&(*batch)->rows);
		text_fini(&(*batch)->texts);
		text_fini(&(*batch)->payloads);
		text_fini(&(*batch)->records);
	}
	vector_free_items(&encoder->batches);
	text_fini(&encoder->block);
	free(encoder);
}

struct row_batch *block_encoder_take(struct block_encoder *encoder, struct encoded_table *table)
{
	HOLD(&encoder->lock);
	while (encoder->queued >= MAX_QUEUED)
		pthread_cond_wait(&encoder->changed, &encoder->lock);
	struct row_batch *batch = encoder->spare;
	if (batch)
		encoder->spare = batch->next;
	else
		vector_push(&encoder->batches, batch = NEW(struct row_batch));
	batch->table = table;
	batch->count = batch->texts.length = batch->payloads.length = batch->records.length = 0;
	// The spare bytes are for find_changes().
	text_room(&batch->rows, BLOCK_ROWS * row_size(&table->layout) + 32);
	return batch;
}

void block_encoder_queue(struct block_encoder *encoder, struct row_batch *batch)
{
	encoder->has_thread =
		encoder->has_thread || pthread_create(&encoder->thread, NULL, work, encoder) == 0;
	if (!encoder->has_thread) {
		block_encoder_drain(encoder, batch);
		return;
	}
	HOLD(&encoder->lock);
	batch->next = NULL;
	*(encoder->first ? &encoder->last->next : &encoder->first) = batch;
	encoder->last = batch;
	encoder->queued++;
	pthread_cond_broadcast(&encoder->changed);
}

void block_encoder_drain(struct block_encoder *encoder, struct row_batch *last)
{
	HOLD(&encoder->lock);
	while (encoder->queued)
		pthread_cond_wait(&encoder->changed, &encoder->lock);
	if (!last)
		return;
	encode(encoder, last);
	put_back(encoder, last);
}
