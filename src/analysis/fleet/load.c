#include "analysis/fleet/load.h"

#include "analysis/fleet/uploader.h"
#include "analysis/sql/tables/event_cells.h"
#include "base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#define WARNINGS_KEPT_BYTES 4096

/* A trace is known by what it holds, so a copy under another name is the same one. */
struct identity {
	uint64_t id;
	int64_t begin_ns, end_ns;
	char request_id[32];
	struct text host;
};

struct table_feed {
	struct row_writer writer;
	struct uploader *uploader;
	enum fleet_table_index index;
	struct fleet_table table;
};

struct load {
	struct clickhouse *server;
	const struct chunk *chunk;
	struct trace_set traces;
	struct identity identity;
	bool was_begun, was_finished, had_other_end;

	struct pass *pass;
	struct uploader *uploader;
	struct arena *arena;
	VECTOR(struct event_shape *) shapes; /* by class index */
	struct table_feed feeds[FLEET_TABLE_COUNT];
};

static void load_fini(struct load *load)
{
	auto_pass_close(&load->pass);
	auto_uploader_free(&load->uploader);
	for (enum fleet_table_index i = 0; i < FLEET_TABLE_COUNT; i++)
		cell_maker_fini(&load->feeds[i].writer.maker);
	vector_fini(&load->shapes);
	trace_set_fini(&load->traces);
	text_fini(&load->identity.host);
	arena_free(load->arena);
}

static struct error *as_fault_of_trace(struct error *err)
{
	if (err)
		err->kind = ERROR_CORRUPT;
	return err;
}

static struct error *identify(struct load *load)
{
	struct identity *identity = &load->identity;
	AUTO(pass_close) struct pass *pass = pass_new(&load->traces);
	TRY(as_fault_of_trace(pass_open(pass)));
	const struct ctf_trace *trace;
	for (size_t i = 0; (trace = ctf_reader_trace(pass->reader, i)); i++) {
		const char *host = ctf_env_text(trace->metadata, "hostname") ?: "";
		identity->id += hash_add_text(hash_add_text(0, host), trace->metadata->uid ?: "");
		if (!identity->host.length)
			text_printf(&identity->host, "%s", host);
	}
	const struct ctf_stream *stream;
	for (size_t i = 0; (stream = ctf_reader_stream(pass->reader, i)); i++) {
		struct stat status;
		if (!stream->class->clock)
			return error_new(ERROR_CORRUPT, "%s has no clock, so it has no times",
					 stream->path);
		if (!stream->trace->metadata->uid && stat(stream->path, &status) == 0)
			identity->id += hash_add(0, status.st_size);
	}
	ctf_reader_start_time(pass->reader, &identity->begin_ns);
	ctf_reader_end_time(pass->reader, &identity->end_ns);
	identity->id = hash_add(identity->id, identity->begin_ns) >> 1;
	snprintf(identity->request_id, sizeof(identity->request_id), "tracelight-%" PRIx64,
		 identity->id);
	return NULL;
}

static void take_earlier_load(void *context, const struct cell *row)
{
	struct load *load = context;
	load->was_begun = true;
	load->was_finished |= cell_integer(row[0]) != 0;
	load->had_other_end |= cell_integer(row[1]) != load->identity.end_ns;
}

/* With the trace's request id, this waits for any batch that a killed run left under way. */
static struct error *find_earlier_loads(struct load *load)
{
	AUTO_FREE char *sql = xasprintf("SELECT is_whole, end_ts FROM " FLEET_DATABASE
					".loads WHERE trace_id = %" PRIu64,
					load->identity.id);
	TRY(clickhouse_select(load->server, sql, load->identity.request_id, 2, take_earlier_load,
			      load));
	return load->had_other_end
		       ? error_new(
				 ERROR_CORRUPT,
				 "it was loaded before, when it ended at another time, and its events "
				 "would count twice (its trace_id is %" PRIu64 ")",
				 load->identity.id)
		       : NULL;
}

/* Store the trace's warnings, such as that its recorder did not finish, for those who query it. */
static void quote_warnings(struct text *row, const struct trace_set *traces)
{
	AUTO_TEXT struct text lines = { 0 };
	vector_foreach(warning, &traces->warnings)
		if (lines.length < WARNINGS_KEPT_BYTES)
			text_printf(&lines, "%s%s", lines.length ? "\n" : "", *warning);
	clickhouse_quote(row, lines.bytes ?: "");
}

static struct error *note_load(const struct load *load, bool is_whole,
			       const struct load_result *result)
{
	const struct identity *identity = &load->identity;
	const struct loss_totals *loss = &result->loss;
	AUTO_TEXT struct text row = { 0 };
	text_printf(&row, "(%" PRIu64 ",%d,", identity->id, is_whole);
	clickhouse_quote(&row, load->chunk->name);
	text_printf(&row, ",");
	clickhouse_quote(&row, identity->host.bytes ?: "");
	text_printf(&row,
		    ",%" PRId64 ",%" PRId64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64
		    ",%" PRIu64 ",",
		    identity->begin_ns, identity->end_ns, result->events, loss->events,
		    loss->packets, loss->uncounted, loss->damage);
	quote_warnings(&row, &load->traces);
	text_printf(&row, ")");
	return clickhouse_send(load->server,
			       &(struct clickhouse_request){ .sql = "INSERT INTO " FLEET_DATABASE
								    ".loads FORMAT Values",
							     .rows = &row,
							     .settings = INSERT_SETTINGS,
							     .id = identity->request_id });
}

static enum ctf_want meet_class(void *context, const struct ctf_event_class *class)
{
	struct load *load = context;
	*vector_slot(&load->shapes, class->index) = ARENA_NEW(load->arena, struct event_shape);
	event_shape_init(load->shapes.items[class->index], load->arena, class);
	return CTF_WANT_FIELDS;
}

static void put_model_row(void *context, uint64_t number, const struct cell *row)
{
	(void)number;
	const struct table_feed *feed = context;
	if (!uploader_begin_row(feed->uploader, feed->index))
		return;
	for (size_t i = 0; i < feed->table.column_count; i++)
		uploader_put(feed->uploader, row[i]);
	uploader_end_row(feed->uploader);
}

static void put_event(struct load *load, const struct ctf_event *event)
{
	struct table_feed *feed = &load->feeds[FLEET_EVENTS];
	if (!uploader_begin_row(load->uploader, FLEET_EVENTS))
		return;
	const struct event_shape *shape = load->shapes.items[event->class->index];
	for (enum event_column column = 0; column < feed->table.column_count; column++)
		uploader_put(load->uploader, event_cell(&feed->writer.maker.scratch, shape, event,
							load->pass, column));
	uploader_end_row(load->uploader);
}

static struct error *send_rows(struct load *load)
{
	load->pass = pass_new(&load->traces);
	trace_set_tell_gaps(&load->traces, TOPIC_SYSCALLS, COVERAGE_QUALIFIES);
	trace_set_tell_gaps(&load->traces, TOPIC_EVENTS, COVERAGE_QUALIFIES);
	load->pass->meet_class = meet_class;
	load->pass->context = load;
	pass_add_model(load->pass);
	for (enum fleet_table_index i = 0; i < FLEET_TABLE_COUNT; i++) {
		struct table_feed *feed = &load->feeds[i];
		*feed = (struct table_feed){ .writer = { .table = fleet_table(i).facts,
							 .maker.set = &load->traces,
							 .used = ~0ULL,
							 .begin_ns = INT64_MIN,
							 .end_ns = INT64_MAX,
							 .put = put_model_row,
							 .context = feed },
					     .uploader = load->uploader,
					     .index = i,
					     .table = fleet_table(i) };
		if (!feed->table.facts)
			continue;
		const struct model_observer observer = row_writer_observer(&feed->writer);
		model_observe(load->pass->model, &observer);
	}
	TRY(as_fault_of_trace(pass_open(load->pass)));

	for (const struct ctf_event *event;
	     !uploader_has_failed(load->uploader) && (event = pass_next(load->pass));)
		put_event(load, event);
	// Do not finish the model after an interruption. Its open calls would become rows, and take
	// the numbers that other rows have in a complete load.
	if (load->traces.is_cancelled)
		return error_new(ERROR_FAILED, "interrupted");
	pass_finish(load->pass);
	return uploader_finish(load->uploader);
}

struct error *fleet_load(struct clickhouse *server, const struct chunk *chunk,
			 const struct trace_set_options *options, struct load_result *result)
{
	// Two loads of one folder at once would each find the other's rows missing.
	AUTO_CLOSE int lock = open(chunk->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock < 0)
		return as_fault_of_trace(error_os(errno, "opening it"));
	if (flock(lock, LOCK_EX) != 0 && errno == EINTR)
		return error_new(ERROR_FAILED, "interrupted");

	AUTO_FINI(load) load = {
		.server = server, .chunk = chunk, .traces.options = *options, .arena = arena_new()
	};
	load.traces.options.traces.paths = chunk->parts.items;
	load.traces.options.traces.path_count = chunk->parts.count;
	TRY(identify(&load));
	TRY(find_earlier_loads(&load));
	*result = (struct load_result){ .was_loaded = load.was_finished };
	if (load.was_finished)
		return NULL;

	load.uploader =
		uploader_new(server, chunk->name, load.identity.id, load.identity.request_id);
	TRY(load.was_begun ? uploader_resume(load.uploader) : note_load(&load, false, result));
	TRY(send_rows(&load));
	*result = (struct load_result){ .events = uploader_row_count(load.uploader, FLEET_EVENTS),
					.calls = uploader_row_count(load.uploader, FLEET_SYSCALLS),
					.samples = uploader_row_count(load.uploader, FLEET_SAMPLES),
					.rows_skipped = uploader_rows_skipped(load.uploader),
					.loss = load.traces.loss };
	return note_load(&load, true, result);
}
