#include "analysis/facts/store/table_writer.h"

#include "analysis/facts/store/cache_file.h"
#include "analysis/facts/store/payloads.h"
#include "analysis/model/threads/thread_record.h"
#include "base/hash.h"

/* These are caches: what is not found in one is just stored again. */
#define THREAD_SLOTS 8192
#define TEXT_SLOTS 1024
/* A block ends early if its texts and payloads come to this. */
#define MAX_BATCH_BYTES (512 << 10)

struct thread_slot {
	struct thread_record record;
	uint64_t number;
};

struct text_slot {
	const char *text;
	uint32_t offset, batch_number;
};

struct table_writer {
	/* For each row. */
	struct row_batch *batch; /* NULL until there is a row for it */
	size_t fact_size, copied_count;
	struct run_layout copied[MAX_RUNS];
	uint32_t batch_number;

	struct block_encoder *encoder;
	struct thread_slot *threads, *wakers;
	struct text_slot texts[TEXT_SLOTS];
	struct text records; /* those in no page yet */
	uint64_t record_count;
	string_vector host_names;	/* by number */
	VECTOR(uint32_t) class_numbers; /* by class index; from 1 */
	VECTOR(const struct ctf_event_class *) classes;

	/* The index as it was at the mark. */
	index_entry_vector marked_blocks;
	size_t marked_groups;
	uint64_t marked_rows;

	struct encoded_table table;
};

struct table_writer *table_writer_new(const struct fact_schema *schema,
				      struct block_encoder *encoder, struct store store)
{
	struct table_writer *writer = NEW(struct table_writer);
	writer->encoder = encoder;
	writer->fact_size = schema->size;
	writer->table = (struct encoded_table){ .layout = table_layout_of(schema), .store = store };
	for (size_t i = 0; i < writer->table.layout.run_count; i++) {
		struct run_layout run = writer->table.layout.runs[i];
		if (run.storage >= AS_TEXT && run.storage < FIRST_OBJECT_STORAGE)
			writer->copied[writer->copied_count++] = run;
		if (run.storage == AS_THREAD && !writer->threads)
			writer->threads = xcalloc(THREAD_SLOTS, sizeof(*writer->threads));
		if (run.storage == AS_WAKER)
			writer->wakers = xcalloc(THREAD_SLOTS, sizeof(*writer->wakers));
	}
	return writer;
}

void table_writer_free(struct table_writer *writer)
{
	encoded_table_fini(&writer->table);
	free(writer->threads);
	free(writer->wakers);
	text_fini(&writer->records);
	vector_fini(&writer->host_names);
	vector_fini(&writer->class_numbers);
	vector_fini(&writer->classes);
	vector_fini(&writer->marked_blocks);
	free(writer);
}

static COLD void add_record(struct table_writer *writer, struct thread_slot *slot,
			    struct thread_record record)
{
	*slot = (struct thread_slot){ record, ++writer->record_count };
	if (record.host_name)
		*vector_slot(&writer->host_names, record.host_number) = record.host_name;
	record.host_name = NULL;
	CACHE_PUT(&writer->records, record);
	if (writer->record_count % PAGE_RECORDS)
		return;
	text_append(&writer->batch->records, writer->records.bytes, writer->records.length);
	writer->records.length = 0;
}

static ALWAYS_INLINE uint64_t copy_thread(struct table_writer *writer, const struct thread *thread)
{
	struct thread_slot *slot = &writer->threads[thread->serial % THREAD_SLOTS];
	if (unlikely(!thread_record_is_of(&slot->record, thread)))
		add_record(writer, slot, thread_record_of(thread));
	return slot->number;
}

static uint64_t copy_waker(struct table_writer *writer, const struct waker *waker)
{
	uint64_t key = waker->serial ?: hash_add_text(0, waker->name);
	struct thread_slot *slot = &writer->wakers[key % THREAD_SLOTS];
	if (likely(slot->number && slot->record.serial == waker->serial &&
		   memcmp(&slot->record.id, &waker->id, sizeof(waker->id)) == 0 &&
		   memcmp(slot->record.name, waker->name, sizeof(waker->name)) == 0))
		return slot->number;
	struct thread_record record = { .serial = waker->serial, .id = waker->id };
	memcpy(record.name, waker->name, sizeof(record.name));
	add_record(writer, slot, record);
	return slot->number;
}

/* The same file's name usually has the same address, which is quicker to hash than the name. */
static uint64_t copy_text(struct table_writer *writer, const char *text)
{
	struct text *texts = &writer->batch->texts;
	struct text_slot *slot = &writer->texts[hash_add(0, (uintptr_t)text) % TEXT_SLOTS];
	if (slot->text != text || slot->batch_number != writer->batch_number ||
	    strcmp(texts->bytes + slot->offset, text) != 0) {
		*slot = (struct text_slot){ text, texts->length, writer->batch_number };
		text_append(texts, text, strlen(text) + 1);
	}
	return slot->offset + 1;
}

static COLD uint64_t copy_blob(struct text *texts, const struct blob *blob)
{
	while (texts->length % _Alignof(struct blob))
		text_append(texts, "", 1);
	uint64_t offset = texts->length;
	text_append(texts, blob, sizeof(*blob) + blob->size);
	return offset + 1;
}

static uint64_t copy_payload(struct table_writer *writer, const struct kept_event *event)
{
	if (!kept_payload(event))
		return 0;
	uint32_t *number = vector_slot(&writer->class_numbers, event->class->index);
	if (unlikely(!*number)) {
		vector_push(&writer->classes, event->class);
		*number = writer->classes.count;
	}
	uint64_t offset = writer->batch->payloads.length;
	payload_pack(&writer->batch->payloads, *number - 1, event);
	return offset + 1;
}

static ALWAYS_INLINE uint64_t copy(struct table_writer *writer, enum storage storage,
				   const void *pointer)
{
	if (storage == AS_THREAD)
		return copy_thread(writer, pointer);
	if (storage == AS_PAYLOAD)
		return copy_payload(writer, pointer);
	if (storage == AS_TEXT)
		return copy_text(writer, pointer);
	return storage == AS_WAKER ? copy_waker(writer, pointer)
				   : copy_blob(&writer->batch->texts, pointer);
}

void table_writer_add(struct table_writer *writer, const void *fact, uint64_t event_number)
{
	if (unlikely(!writer->batch)) {
		writer->batch = block_encoder_take(writer->encoder, &writer->table);
		writer->batch_number++;
	}
	struct row_batch *batch = writer->batch;
	char *row = batch->rows.bytes + batch->count++ * (writer->fact_size + sizeof(event_number));
	// The encoder's core last had these bytes, and the copy below would wait for them.
	__builtin_prefetch(row + 1024, 1);
	__builtin_prefetch(row + 1088, 1);
	memcpy(mempcpy(row, fact, writer->fact_size), &event_number, sizeof(event_number));
	for (const struct run_layout *run = writer->copied;
	     run < writer->copied + writer->copied_count; run++) {
		const void *pointer = fact_pointer(fact, run->member);
		uintptr_t number = pointer ? copy(writer, run->storage, pointer) : 0;
		memcpy(row + run->member.offset, &number, sizeof(number));
	}
	if (unlikely(batch->count == BLOCK_ROWS ||
		     batch->texts.length + batch->payloads.length >= MAX_BATCH_BYTES))
		block_encoder_queue(writer->encoder, TAKE(writer->batch));
}

#define PUT_VECTOR(out, vector) \
	cache_put_bytes(out, (vector)->items, (vector)->count * sizeof(*(vector)->items))

struct store *table_writer_describe(struct table_writer *writer, struct text *contents)
{
	struct encoded_table *table = &writer->table;
	block_encoder_drain(writer->encoder, TAKE(writer->batch));
	store_flush(&table->store);
	cache_put_number(contents, table->row_count);
	PUT_VECTOR(contents, &table->groups);
	PUT_VECTOR(contents, &table->blocks);
	PUT_VECTOR(contents, &table->record_pages);
	cache_put_bytes(contents, writer->records.bytes, writer->records.length);
	cache_put_number(contents, writer->host_names.count);
	vector_foreach(name, &writer->host_names)
		cache_put_text(contents, *name);
	cache_put_number(contents, writer->classes.count);
	vector_foreach(class, &writer->classes) {
		cache_put_text(contents, (*class)->trace->path);
		cache_put_number(contents, (*class)->stream_class->id);
		cache_put_number(contents, (*class)->id);
	}
	objects_put(contents, table->objects);
	return &table->store;
}

void table_writer_mark(struct table_writer *writer)
{
	const struct encoded_table *table = &writer->table;
	block_encoder_drain(writer->encoder, TAKE(writer->batch));
	writer->marked_rows = table->row_count;
	writer->marked_groups = table->groups.count;
	writer->marked_blocks.count = 0;
	vector_append(&writer->marked_blocks, table->blocks.items, table->blocks.count);
}

void table_writer_undo(struct table_writer *writer)
{
	struct encoded_table *table = &writer->table;
	block_encoder_drain(writer->encoder, TAKE(writer->batch));
	table->row_count = writer->marked_rows;
	table->groups.count = writer->marked_groups;
	table->blocks.count = 0;
	vector_append(&table->blocks, writer->marked_blocks.items, writer->marked_blocks.count);
}
