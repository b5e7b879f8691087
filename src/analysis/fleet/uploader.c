#include "analysis/fleet/uploader.h"

#include "analysis/fleet/native.h"
#include "analysis/fleet/sent_rows.h"

#include <inttypes.h>
#include <pthread.h>

/* The server must merge each batch, so a batch is all of one shard's block, unless that is more. */
#define BATCH_BYTES (48 << 20)

/* The most that all tables hold. */
#define PENDING_BYTES (88 << 20)

struct table_upload {
	uint64_t row_count;
	uint64_t seq; /* of the row that is wanted */
	struct sent_rows sent;
	struct native_batch pending;
};

/* While `is_sending`, the rest belongs to the sender's thread. */
struct sender {
	bool is_sending;
	pthread_t thread;
	struct clickhouse *server;
	struct request_id id;
	const char *table;
	block_vector batch;
};

struct uploader {
	uint64_t rows_skipped, batch_count;
	size_t held_bytes;
	struct error *error;
	struct sender senders[SENDER_COUNT];
	size_t table_count;
	struct table_upload tables[];
};

struct request_id trace_request_id(uint64_t trace_id, unsigned sender)
{
	struct request_id id;
	int length = snprintf(id.text, sizeof(id.text), "tracelight-%" PRIx64, trace_id);
	if (sender)
		snprintf(id.text + length, sizeof(id.text) - length, "-%u", sender);
	return id;
}

struct error *uploader_new(struct clickhouse *server, const struct fleet_tables *tables,
			   const char *trace, uint64_t trace_id, struct uploader **out)
{
	AUTO(uploader_free)
	struct uploader *uploader =
		xcalloc(1, sizeof(*uploader) + tables->all.count * sizeof(*uploader->tables));
	vector_foreach(table, &tables->all)
		uploader->tables[uploader->table_count++] = (struct table_upload){
			.sent = { .server = server, .table = table, .trace_id = trace_id },
			.pending = { .table = table, .trace = trace, .trace_id = trace_id },
		};
	for (unsigned i = 0; i < SENDER_COUNT; i++) {
		uploader->senders[i].id = trace_request_id(trace_id, i);
		TRY(clickhouse_open_again(server, &uploader->senders[i].server));
	}
	*out = TAKE(uploader);
	return NULL;
}

static void *send_batch(void *context)
{
	struct sender *sender = context;
	AUTO_FREE char *sql =
		xasprintf("INSERT INTO " FLEET_DATABASE ".%s FORMAT Native", sender->table);
	return clickhouse_send(sender->server,
			       &(struct clickhouse_request){ .sql = sql,
							     .rows = sender->batch.items,
							     .more_pieces = sender->batch.count - 1,
							     .settings = INSERT_SETTINGS,
							     .id = sender->id.text });
}

static void wait_for_sender(struct uploader *uploader, struct sender *sender)
{
	void *err = NULL;
	if (sender->is_sending)
		pthread_join(sender->thread, &err);
	sender->is_sending = false;
	native_blocks_free(&sender->batch);
	uploader->error = error_first(uploader->error, err);
}

void uploader_free(struct uploader *uploader)
{
	for (struct sender *sender = uploader->senders; sender < uploader->senders + SENDER_COUNT;
	     sender++) {
		wait_for_sender(uploader, sender);
		auto_clickhouse_close(&sender->server);
	}
	for (size_t i = 0; i < uploader->table_count; i++) {
		sent_rows_fini(&uploader->tables[i].sent);
		native_batch_fini(&uploader->tables[i].pending);
	}
	auto_error_free(&uploader->error);
	free(uploader);
}

struct error *uploader_resume(struct uploader *uploader, size_t table, bool is_by_content)
{
	uploader->tables[table].sent.is_by_content = is_by_content;
	return sent_rows_find(&uploader->tables[table].sent);
}

static void send_table(struct uploader *uploader, struct table_upload *upload)
{
	if (!upload->pending.bytes)
		return;
	struct sender *sender = &uploader->senders[uploader->batch_count++ % SENDER_COUNT];
	wait_for_sender(uploader, sender);
	if (uploader->error)
		return;
	sender->table = upload->pending.table->sql->name;
	uploader->held_bytes -= upload->pending.bytes;
	native_batch_take(&upload->pending, &sender->batch);
	int failure = pthread_create(&sender->thread, NULL, send_batch, sender);
	sender->is_sending = !failure;
	uploader->error = failure ? error_os(failure, "starting a thread") : NULL;
}

bool uploader_wants(struct uploader *uploader, size_t table, const struct cell *row)
{
	struct table_upload *upload = &uploader->tables[table];
	upload->seq = upload->row_count++;
	if (unlikely(upload->seq % FLEET_SHARD_ROWS == 0))
		send_table(uploader, upload);
	bool is_sent = false;
	if (unlikely(upload->sent.block_count) && !uploader->error)
		uploader->error = sent_rows_check(&upload->sent, row, &upload->seq, &is_sent);
	uploader->rows_skipped += is_sent;
	return !is_sent && !uploader->error;
}

/* The events are left to fill their batch, since they have the most for the server to merge. */
static COLD void send_largest(struct uploader *uploader)
{
	struct table_upload *largest = &uploader->tables[FLEET_EVENTS + 1];
	for (size_t i = FLEET_EVENTS + 2; i < uploader->table_count; i++)
		if (uploader->tables[i].pending.bytes > largest->pending.bytes)
			largest = &uploader->tables[i];
	send_table(uploader, largest);
}

void uploader_put(struct uploader *uploader, size_t table, const struct cell *row)
{
	struct table_upload *upload = &uploader->tables[table];
	size_t held = upload->pending.bytes;
	native_batch_add(&upload->pending, row, upload->seq);
	uploader->held_bytes += upload->pending.bytes - held;
	if (unlikely(upload->pending.bytes > BATCH_BYTES))
		send_table(uploader, upload);
	if (unlikely(uploader->held_bytes > PENDING_BYTES))
		send_largest(uploader);
}

bool uploader_has_failed(const struct uploader *uploader)
{
	return uploader->error;
}

struct error *uploader_finish(struct uploader *uploader)
{
	for (size_t i = 0; i < uploader->table_count; i++)
		send_table(uploader, &uploader->tables[i]);
	for (size_t i = 0; i < SENDER_COUNT; i++)
		wait_for_sender(uploader, &uploader->senders[i]);
	return TAKE(uploader->error);
}

uint64_t uploader_row_count(const struct uploader *uploader, size_t table)
{
	return uploader->tables[table].row_count;
}

uint64_t uploader_rows_skipped(const struct uploader *uploader)
{
	return uploader->rows_skipped;
}
