#include "analysis/parquet/folder.h"

#include "analysis/parquet/file.h"
#include "base/lock.h"
#include "base/os/signals.h"

#include <errno.h>
#include <stdatomic.h>

/* This is DuckDB's own size. It scans row groups in parallel, and skips some by their bounds. */
#define GROUP_ROWS 122880
#define GROUP_BYTES (20 << 20)
#define FIRST_ROWS 15 /* which doubles to GROUP_ROWS */

#define FILLING_BUDGET_BYTES (64 << 20)
#define QUEUE_BUDGET_BYTES (40 << 20)
#define ENCODER_COUNT 2

struct table {
	struct parquet_table public;
	size_t counted_bytes; /* its batch's part of `filling_bytes` */
	uint32_t next_capacity;
	struct parquet_file file;
};

struct job {
	struct job *next;
	struct table *table;
	struct batch *batch;
	size_t bytes;
	uint64_t turn; /* jobs are encoded at once, and written in turn */
};

struct parquet_folder {
	char *path;
	VECTOR(struct table *) tables;
	size_t filling_bytes;
	pthread_t encoders[ENCODER_COUNT];
	size_t encoder_count;
	struct file_set files; /* belongs to the encoder whose turn it is */
	atomic_bool has_failed;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct job *first, *last;
	size_t queued_bytes; /* of the jobs that are not written yet */
	uint64_t sent_count, written_count;
	bool is_closing;
	struct error *error;
};

static void fail(struct parquet_folder *folder, struct error *err)
{
	HOLD(&folder->lock);
	folder->error = error_first(folder->error, err);
	folder->has_failed = folder->error;
}

static struct job *take_job(struct parquet_folder *folder)
{
	HOLD(&folder->lock);
	while (!folder->first && !folder->is_closing)
		pthread_cond_wait(&folder->changed, &folder->lock);
	struct job *job = folder->first;
	if (job)
		folder->first = job->next;
	return job;
}

static void wait_for_turn(struct parquet_folder *folder, const struct job *job)
{
	HOLD(&folder->lock);
	while (folder->written_count != job->turn)
		pthread_cond_wait(&folder->changed, &folder->lock);
}

static void end_turn(struct parquet_folder *folder, const struct job *job)
{
	HOLD(&folder->lock);
	folder->written_count++;
	folder->queued_bytes -= job->bytes;
	pthread_cond_broadcast(&folder->changed);
}

static void *run_encoder(void *context)
{
	struct parquet_folder *folder = context;
	AUTO(chunk_encoder_free) struct chunk_encoder *encoder = chunk_encoder_new();
	AUTO_TEXT struct text pages = { 0 };
	for (struct job *job; (job = take_job(folder)); free(job)) {
		struct batch *batch = job->batch;
		AUTO_FREE struct column_chunk *chunks =
			xcalloc(batch->column_count, sizeof(*chunks));
		pages.length = 0;
		batch_mend_strings(batch);
		for (size_t i = 0; i < batch->column_count; i++)
			chunk_encode(encoder, batch, &batch->columns[i], &pages, &chunks[i]);
		wait_for_turn(folder, job);
		if (!folder->has_failed)
			fail(folder, parquet_file_add_group(&job->table->file, &pages, chunks,
							    batch->row_count));
		batch_free(batch);
		end_turn(folder, job);
	}
	return NULL;
}

static void send_batch(struct parquet_folder *folder, struct table *table)
{
	struct job *job = NEW(struct job);
	*job = (struct job){ .table = table,
			     .batch = TAKE(table->public.batch),
			     .bytes = table->counted_bytes };
	folder->filling_bytes -= table->counted_bytes;
	table->counted_bytes = 0;

	HOLD(&folder->lock);
	while (folder->queued_bytes && folder->queued_bytes + job->bytes > QUEUE_BUDGET_BYTES)
		pthread_cond_wait(&folder->changed, &folder->lock);
	folder->queued_bytes += job->bytes;
	job->turn = folder->sent_count++;
	*(folder->first ? &folder->last->next : &folder->first) = job;
	folder->last = job;
	pthread_cond_broadcast(&folder->changed);
}

/* Let the encoders write what is queued, and end. */
static void stop_encoders(struct parquet_folder *folder)
{
	pthread_mutex_lock(&folder->lock);
	folder->is_closing = true;
	pthread_cond_broadcast(&folder->changed);
	pthread_mutex_unlock(&folder->lock);
	while (folder->encoder_count)
		pthread_join(folder->encoders[--folder->encoder_count], NULL);
}

struct error *parquet_folder_open(const char *path, struct parquet_folder **out)
{
	TRY(make_folders(path, FILE_OUTPUT));
	if (!S_ISDIR(path_status("%s", path).st_mode))
		return error_new(ERROR_FAILED, "%s is not a folder", path);
	if (eaccess(path, W_OK | X_OK) != 0)
		return error_os(errno, "writing in %s", path);
	AUTO(parquet_folder_free) struct parquet_folder *folder = NEW(struct parquet_folder);
	*folder = (struct parquet_folder){ .path = xstrdup(path),
					   .lock = PTHREAD_MUTEX_INITIALIZER,
					   .changed = PTHREAD_COND_INITIALIZER };
	for (; folder->encoder_count < ENCODER_COUNT; folder->encoder_count++) {
		int failure = thread_start_without_signals(&folder->encoders[folder->encoder_count],
							   run_encoder, folder);
		if (failure)
			return error_os(failure, "starting a thread");
	}
	*out = TAKE(folder);
	return NULL;
}

void parquet_folder_free(struct parquet_folder *folder)
{
	stop_encoders(folder);
	vector_foreach(table, &folder->tables) {
		if ((*table)->public.batch)
			batch_free((*table)->public.batch);
		parquet_file_fini(&(*table)->file);
	}
	vector_free_items(&folder->tables);
	spill_fini(&folder->files.spill);
	auto_error_free(&folder->error);
	free(folder->path);
	free(folder);
}

struct parquet_table *parquet_add_table(struct parquet_folder *folder, const char *name,
					struct parquet_schema schema)
{
	AUTO_FREE char *file_name = parquet_file_name(name);
	struct table *table = NEW(struct table);
	*table = (struct table){
		.public.folder = folder,
		.next_capacity = FIRST_ROWS,
		.file = { .set = &folder->files,
			  .path = xasprintf("%s/%s", folder->path, file_name),
			  .schema = schema },
	};
	vector_push(&folder->tables, table);
	fail(folder, parquet_file_check_name(&table->file));
	return &table->public;
}

struct batch *parquet_begin_row(struct parquet_table *added)
{
	struct table *table = (struct table *)added;
	const struct parquet_schema *schema = &table->file.schema;
	if (unlikely(!added->batch))
		added->batch =
			batch_new(schema->columns, schema->column_count, table->next_capacity);
	return added->batch;
}

static struct table *find_largest(const struct parquet_folder *folder)
{
	struct table *largest = folder->tables.items[0];
	vector_foreach(table, &folder->tables)
		if ((*table)->counted_bytes > largest->counted_bytes)
			largest = *table;
	return largest;
}

static void count_bytes(struct parquet_folder *folder, struct table *table)
{
	folder->filling_bytes += batch_size(table->public.batch) - table->counted_bytes;
	table->counted_bytes = batch_size(table->public.batch);
}

/* The batch is full, or has taken more memory. */
static COLD void make_room(struct parquet_folder *folder, struct table *table)
{
	struct batch *batch = table->public.batch;
	bool is_full = batch->row_count == batch->row_capacity;
	count_bytes(folder, table);
	size_t used_bytes = table->counted_bytes - batch->bytes.capacity + batch->bytes.length;
	if (used_bytes * (1 + is_full) > GROUP_BYTES || batch->row_count >= GROUP_ROWS) {
		table->next_capacity = is_full ? batch->row_capacity : FIRST_ROWS;
		send_batch(folder, table);
	} else if (is_full) {
		batch_grow(batch, 2 * batch->row_capacity);
		count_bytes(folder, table);
	}
	while (folder->filling_bytes > FILLING_BUDGET_BYTES) {
		struct table *largest = find_largest(folder);
		largest->next_capacity = FIRST_ROWS;
		send_batch(folder, largest);
	}
}

void parquet_end_row(struct parquet_table *added)
{
	struct table *table = (struct table *)added;
	struct batch *batch = added->batch;
	added->row_count++;
	if (unlikely(++batch->row_count == batch->row_capacity ||
		     batch_size(batch) != table->counted_bytes))
		make_room(added->folder, table);
}

bool parquet_folder_has_failed(const struct parquet_folder *folder)
{
	return atomic_load_explicit(&folder->has_failed, memory_order_relaxed);
}

struct error *parquet_folder_finish(struct parquet_folder *folder)
{
	vector_foreach(table, &folder->tables)
		if ((*table)->public.batch)
			send_batch(folder, *table);
	stop_encoders(folder);
	TRY(TAKE(folder->error));
	vector_foreach(table, &folder->tables)
		TRY(parquet_file_finish(&(*table)->file));
	return NULL;
}

void parquet_folder_list_stale(const struct parquet_folder *folder, struct arena *arena,
			       string_vector *names)
{
	AUTO_FINI(map) written = { 0 };
	vector_foreach(table, &folder->tables)
		map_add(&written, (*table)->file.path, strlen((*table)->file.path));
	AUTO_VECTOR string_vector all = { 0 };
	folder_list(arena, AT_FDCWD, folder->path, "*" PARQUET_SUFFIX, alphasort, &all);
	vector_foreach(name, &all) {
		const char *path = arena_printf(arena, "%s/%s", folder->path, *name);
		if (!map_get(&written, path, strlen(path)) && parquet_file_is_ours(path))
			vector_push(names, *name);
	}
}
