#include "analysis/fleet/uploader.h"

#include "base/format/number.h"
#include "base/id_map.h"

#include <endian.h>
#include <inttypes.h>
#include <pthread.h>

/* The most that all tables buffer. The server must merge each batch, so larger ones are cheaper. */
#define PENDING_BYTES (24 << 20)

/* Rows are counted on the server in blocks, and listed only for a block that is there in part. */
#define BLOCK_ROWS 65536

struct block {
	uint64_t count;
	uint8_t *is_there; /* by row, once listed */
};

struct table_upload {
	struct fleet_table table;
	uint64_t nullable; /* a bit for each column */
	uint64_t row_count;
	struct id_map blocks;
	struct text pending; /* in the format RowBinary */
};

struct uploader {
	struct clickhouse *server;
	const char *trace, *request_id;
	uint64_t trace_id, rows_skipped;
	struct table_upload tables[FLEET_TABLE_COUNT];
	struct error *error;

	struct table_upload *current;
	size_t column, pending_bytes, row_start;

	/* While `is_sending`, the batch belongs to the sender's thread. */
	bool is_sending;
	pthread_t sender;
	const char *batch_table;
	struct text batch;
};

struct uploader *uploader_new(struct clickhouse *server, const char *trace, uint64_t trace_id,
			      const char *request_id)
{
	struct uploader *uploader = NEW(struct uploader);
	*uploader = (struct uploader){
		.server = server, .trace = trace, .trace_id = trace_id, .request_id = request_id
	};
	for (enum fleet_table_index i = 0; i < FLEET_TABLE_COUNT; i++) {
		struct table_upload *upload = &uploader->tables[i];
		upload->table = fleet_table(i);
		for (size_t column = 0; column < upload->table.column_count; column++)
			upload->nullable |=
				(uint64_t)column_is_nullable(&upload->table.columns[column])
				<< column;
	}
	return uploader;
}

static void *send_batch(void *context)
{
	struct uploader *uploader = context;
	AUTO_FREE char *sql = xasprintf("INSERT INTO " FLEET_DATABASE ".%s FORMAT RowBinary",
					uploader->batch_table);
	return clickhouse_send(uploader->server,
			       &(struct clickhouse_request){ .sql = sql,
							     .rows = &uploader->batch,
							     .settings = INSERT_SETTINGS,
							     .id = uploader->request_id });
}

static void wait_for_sender(struct uploader *uploader)
{
	void *err = NULL;
	if (uploader->is_sending)
		pthread_join(uploader->sender, &err);
	uploader->is_sending = false;
	uploader->error = error_first(uploader->error, err);
}

void uploader_free(struct uploader *uploader)
{
	wait_for_sender(uploader);
	for (enum fleet_table_index i = 0; i < FLEET_TABLE_COUNT; i++) {
		struct table_upload *upload = &uploader->tables[i];
		id_map_foreach(slot, &upload->blocks) {
			free(((struct block *)slot->value)->is_there);
			free(slot->value);
		}
		id_map_fini(&upload->blocks);
		text_fini(&upload->pending);
	}
	text_fini(&uploader->batch);
	auto_error_free(&uploader->error);
	free(uploader);
}

static void take_block(void *blocks, const struct cell *row)
{
	struct block *block = id_map_get(blocks, cell_integer(row[0])) ?: NEW(struct block);
	block->count = cell_integer(row[1]);
	id_map_put(blocks, cell_integer(row[0]), block);
}

struct error *uploader_resume(struct uploader *uploader)
{
	for (enum fleet_table_index i = 0; i < FLEET_TABLE_COUNT; i++) {
		struct table_upload *upload = &uploader->tables[i];
		AUTO_FREE char *sql = xasprintf("SELECT intDiv(seq, %d) AS block, count()"
						" FROM " FLEET_DATABASE
						".%s WHERE trace_id = %" PRIu64 " GROUP BY block",
						BLOCK_ROWS, upload->table.name, uploader->trace_id);
		TRY(clickhouse_select(uploader->server, sql, uploader->request_id, 2, take_block,
				      &upload->blocks));
	}
	return NULL;
}

static void take_listed_row(void *block, const struct cell *row)
{
	((struct block *)block)->is_there[(uint64_t)cell_integer(row[0]) % BLOCK_ROWS] = true;
}

static COLD void list_block(struct uploader *uploader, const struct table_upload *upload,
			    struct block *block, uint64_t first)
{
	block->is_there = xcalloc(BLOCK_ROWS, 1);
	AUTO_FREE char *sql =
		xasprintf("SELECT seq FROM " FLEET_DATABASE ".%s WHERE trace_id = %" PRIu64
			  " AND seq >= %" PRIu64 " AND seq < %" PRIu64,
			  upload->table.name, uploader->trace_id, first, first + BLOCK_ROWS);
	wait_for_sender(uploader);
	if (!uploader->error)
		uploader->error = clickhouse_select(uploader->server, sql, uploader->request_id, 1,
						    take_listed_row, block);
}

static bool is_on_server(struct uploader *uploader, const struct table_upload *upload, uint64_t seq)
{
	struct block *block = id_map_get(&upload->blocks, seq / BLOCK_ROWS);
	if (likely(!block) || block->count == BLOCK_ROWS)
		return block;
	if (!block->is_there)
		list_block(uploader, upload, block, seq - seq % BLOCK_ROWS);
	return block->is_there[seq % BLOCK_ROWS];
}

bool uploader_begin_row(struct uploader *uploader, enum fleet_table_index table)
{
	struct table_upload *upload = uploader->current = &uploader->tables[table];
	bool is_skipped = is_on_server(uploader, upload, upload->row_count++);
	uploader->rows_skipped += is_skipped;
	uploader->column = 0;
	uploader->row_start = upload->pending.length;
	return !is_skipped && !uploader->error;
}

static void put_integer(struct text *out, uint64_t integer)
{
	memcpy(text_room(out, sizeof(integer)), &(uint64_t){ htole64(integer) }, sizeof(integer));
	out->length += sizeof(integer);
}

static void put_text(struct text *out, const char *text, uint32_t length)
{
	char *at = put_varint(text_room(out, (size_t)length + 5), length);
	out->length = (char *)mempcpy(at, text ?: "", length) - out->bytes;
}

void uploader_put(struct uploader *uploader, struct cell cell)
{
	struct table_upload *upload = uploader->current;
	struct text *out = &upload->pending;
	size_t column = uploader->column++;
	if (upload->table.columns[column].type == CELL_TEXT) {
		put_text(out, cell.text, cell.length);
		return;
	}
	if (upload->nullable >> column & 1) {
		*text_room(out, 1) = (char)!cell.type;
		out->length++;
		if (!cell.type)
			return;
	}
	put_integer(out, cell.integer);
}

static void send_table(struct uploader *uploader, struct table_upload *upload)
{
	wait_for_sender(uploader);
	if (uploader->error || !upload->pending.length)
		return;
	struct text spare = uploader->batch;
	uploader->batch = upload->pending;
	uploader->batch_table = upload->table.name;
	uploader->pending_bytes -= upload->pending.length;
	upload->pending = spare;
	upload->pending.length = 0;
	int failure = pthread_create(&uploader->sender, NULL, send_batch, uploader);
	uploader->is_sending = !failure;
	uploader->error = failure ? error_os(failure, "starting a thread") : NULL;
}

void uploader_end_row(struct uploader *uploader)
{
	struct table_upload *upload = uploader->current;
	put_text(&upload->pending, uploader->trace, strlen(uploader->trace));
	put_integer(&upload->pending, uploader->trace_id);
	put_integer(&upload->pending, upload->row_count - 1);
	uploader->pending_bytes += upload->pending.length - uploader->row_start;
	if (likely(uploader->pending_bytes < PENDING_BYTES))
		return;
	for (enum fleet_table_index i = 0; i < FLEET_TABLE_COUNT; i++)
		if (uploader->tables[i].pending.length > upload->pending.length)
			upload = &uploader->tables[i];
	send_table(uploader, upload);
}

bool uploader_has_failed(const struct uploader *uploader)
{
	return uploader->error;
}

struct error *uploader_finish(struct uploader *uploader)
{
	for (enum fleet_table_index i = 0; i < FLEET_TABLE_COUNT; i++)
		send_table(uploader, &uploader->tables[i]);
	wait_for_sender(uploader);
	return TAKE(uploader->error);
}

uint64_t uploader_row_count(const struct uploader *uploader, enum fleet_table_index table)
{
	return uploader->tables[table].row_count;
}

uint64_t uploader_rows_skipped(const struct uploader *uploader)
{
	return uploader->rows_skipped;
}
