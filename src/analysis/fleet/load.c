#include "analysis/fleet/load.h"

#include "analysis/fleet/ledger.h"
#include "analysis/fleet/uploader.h"
#include "analysis/sql/tables/all_rows.h"
#include "base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

struct load {
	struct clickhouse *server;
	struct arena *arena;
	struct trace_set traces;
	span_rule_vector rules; /* those that are applied */
	struct load_entry entry;
	struct load_state state;

	struct fleet_tables tables;
	VECTOR(size_t) lacking; /* the tables to send */
	struct all_rows rows;
	struct uploader *uploader;
	struct scratch scratch;
};

static void load_fini(struct load *load)
{
	all_rows_fini(&load->rows);
	auto_uploader_free(&load->uploader);
	scratch_fini(&load->scratch);
	vector_fini(&load->lacking);
	fleet_tables_fini(&load->tables);
	load_state_fini(&load->state);
	trace_set_fini(&load->traces);
	vector_fini(&load->rules);
	arena_free(load->arena);
}

static struct error *as_fault_of_trace(struct error *err)
{
	if (err)
		err->kind = ERROR_CORRUPT;
	return err;
}

/* A trace is known by what it holds, so a copy under another name is the same one. */
static struct error *identify(struct load *load)
{
	struct load_entry *entry = &load->entry;
	TRY(trace_set_open(&load->traces));
	AUTO(pass_close) struct pass *pass = pass_new(&load->traces);
	TRY(pass_open(pass));
	TRY(pass_need_clocks(pass));
	const struct ctf_trace *trace;
	for (size_t i = 0; (trace = ctf_reader_trace(pass->reader, i)); i++) {
		const char *host = ctf_env_text(trace->metadata, "hostname") ?: "";
		entry->trace_id +=
			hash_add_text(hash_add_text(0, host), trace->metadata->uid ?: "");
		if (!*entry->host)
			entry->host = arena_strdup(load->arena, host);
	}
	const struct ctf_stream *stream;
	for (size_t i = 0; (stream = ctf_reader_stream(pass->reader, i)); i++) {
		struct stat status;
		if (!stream->trace->metadata->uid && stat(stream->path, &status) == 0)
			entry->trace_id += hash_add(0, status.st_size);
	}
	ctf_reader_start_time(pass->reader, &entry->begin_ns);
	ctf_reader_end_time(pass->reader, &entry->end_ns);
	entry->trace_id = hash_add(entry->trace_id, entry->begin_ns) >> 1;
	return NULL;
}

static struct error *check_rule(struct load *load, struct span_rule *rule)
{
	const struct ctf_reader *metadata;
	TRY(trace_set_metadata(&load->traces, &metadata));
	const span_rule_vector alone = { rule, 1, 1 };
	AUTO(model_free)
	struct model *model = model_new(&(struct model_options){ .rules = &alone });
	model_pair_spans(model);
	return model_check_rules(model, metadata);
}

/* A session's first chunks may be from before the program that a rule is about. */
static struct error *choose_rules(struct load *load, const struct load_options *options)
{
	vector_foreach(rule, options->traces.rules) {
		AUTO(error_free) struct error *err = check_rule(load, rule);
		if (err && !options->skips_unfit_rules)
			return TAKE(err);
		if (err)
			options->traces.warn(options->traces.context,
					     arena_printf(load->arena, "%s is loaded without %s",
							  load->entry.trace, err->message));
		else
			vector_push(&load->rules, *rule);
	}
	return NULL;
}

static bool depends_on_rules(const struct fleet_table *table)
{
	return table->sql->facts && FACT_BIT(table->sql->facts->kind) & SPAN_FACTS;
}

/* Other rules would give the spans other numbers, so they can change only while there are none. */
static struct error *check_rules_may_change(struct load *load, const struct fleet_table *table)
{
	size_t count = 0;
	AUTO_FREE char *sql = xasprintf("SELECT seq FROM " FLEET_DATABASE
					".%s WHERE trace_id = %" PRIu64 " LIMIT 1",
					table->sql->name, load->entry.trace_id);
	TRY(clickhouse_count_rows(load->server, sql, &count));
	if (!count)
		return NULL;
	const struct text *before = &load->state.span_rules;
	return error_new(ERROR_CORRUPT,
			 "its %s were loaded with other --span rules, and would count twice. Give "
			 "the same, or delete its rows of that table (its trace_id is %" PRIu64
			 "). The rules were:\n%s",
			 table->sql->name, load->entry.trace_id,
			 before->length ? before->bytes : "none");
}

static struct error *find_lacking_tables(struct load *load)
{
	AUTO_TEXT struct text rules = { 0 };
	vector_foreach(rule, &load->rules) {
		text_printf(&rules, "%s", rules.length ? "\n" : "");
		span_rule_append(&rules, rule);
	}
	struct load_state *state = &load->state;
	bool has_other_rules = strcmp(rules.bytes ?: "", state->span_rules.bytes ?: "") != 0;
	vector_foreach(table, &load->tables.all) {
		bool is_whole = load_state_has_table(state, table);
		// With no rules given, spans that are whole are good as they are.
		if (depends_on_rules(table) && has_other_rules && (rules.length || !is_whole)) {
			TRY(check_rules_may_change(load, table));
			is_whole = false;
			state->span_rules.length = 0;
			text_printf(&state->span_rules, "%s", rules.bytes ?: "");
		}
		if (!is_whole)
			vector_push(&load->lacking, table - load->tables.all.items);
	}
	return NULL;
}

static bool lacks(const struct load *load, size_t table)
{
	vector_foreach(lacking, &load->lacking)
		if (*lacking == table)
			return true;
	return false;
}

static struct error *note_tables(struct load *load, bool is_done)
{
	struct text *names = &load->state.tables;
	names->length = 0;
	text_append(names, "", 0);
	for (size_t i = 0; i < load->tables.all.count; i++)
		if (is_done || !lacks(load, i))
			text_printf(names, "%s%s", names->length ? " " : "",
				    load->tables.all.items[i].sql->name);
	return ledger_note_tables(load->server, load->entry.trace_id, &load->state);
}

/* Of the columns that are sent, only `fields` is in the scratch. */
static void put_event(void *context, const struct ctf_event *event, const struct event_shape *shape)
{
	struct load *load = context;
	if (!uploader_wants(load->uploader, FLEET_EVENTS, NULL))
		return;
	struct cell row[EVENT_COLUMN_COUNT];
	for (enum event_column i = 0; i < load->tables.all.items[FLEET_EVENTS].column_count; i++)
		row[i] = event_cell(&load->scratch, shape, event, load->rows.pass, i);
	uploader_put(load->uploader, FLEET_EVENTS, row);
}

static void put_row(void *context, size_t table, const struct cell *row)
{
	struct uploader *uploader = ((struct load *)context)->uploader;
	if (uploader_wants(uploader, table, row))
		uploader_put(uploader, table, row);
}

static bool has_failed(void *context)
{
	return uploader_has_failed(((struct load *)context)->uploader);
}

static struct error *open_rows(struct load *load)
{
	static const struct report_scope all = { .begin_ns = INT64_MIN, .end_ns = INT64_MAX };
	load->rows = (struct all_rows){ .set = &load->traces,
					.scope = &all,

					.put_event = lacks(load, FLEET_EVENTS) ? put_event : NULL,
					.put_row = put_row,
					.has_failed = has_failed,
					.context = load };
	vector_foreach(index, &load->lacking) {
		const struct sql_table *table = load->tables.all.items[*index].sql;
		trace_set_tell_gaps(&load->traces,
				    table->facts ? table->facts->topic : TOPIC_EVENTS,
				    COVERAGE_QUALIFIES);
		if (*index != FLEET_EVENTS)
			all_rows_add(&load->rows, table, *index);
	}
	return all_rows_open(&load->rows);
}

static struct error *send_rows(struct load *load)
{
	const struct load_state *state = &load->state;
	TRY(note_tables(load, false));
	if (!state->was_begun)
		TRY(ledger_note_load(load->server, &load->entry, false));
	TRY(uploader_new(load->server, &load->tables, load->entry.trace, load->entry.trace_id,
			 &load->uploader));
	for (size_t i = 0; state->was_begun && i < load->lacking.count; i++) {
		size_t index = load->lacking.items[i];
		bool is_by_content = state->was_begun_by_release && index != FLEET_EVENTS &&
				     load->tables.all.items[index].is_of_release;
		TRY(uploader_resume(load->uploader, index, is_by_content));
	}
	TRY(all_rows_run(&load->rows));
	TRY(uploader_finish(load->uploader));
	TRY(note_tables(load, true));

	load->entry.events = uploader_row_count(load->uploader, FLEET_EVENTS);
	load->entry.loss = load->traces.loss;
	load->entry.warnings = &load->traces.warnings;
	return state->was_finished ? NULL : ledger_note_load(load->server, &load->entry, true);
}

static uint64_t rows_of(const struct load *load, const char *name)
{
	size_t index = 0;
	while (strcmp(load->tables.all.items[index].sql->name, name) != 0)
		index++;
	return uploader_row_count(load->uploader, index);
}

static void describe(const struct load *load, struct load_result *result)
{
	*result = (struct load_result){ .events = rows_of(load, "events"),
					.calls = rows_of(load, "syscalls"),
					.spans = rows_of(load, "spans"),
					.samples = rows_of(load, "samples"),
					.rows_skipped = uploader_rows_skipped(load->uploader),
					.loss = load->traces.loss };
	for (size_t i = 0; load->state.was_finished && i < load->lacking.count; i++)
		text_printf(&result->added_tables, "%s%s", i ? ", " : "",
			    load->tables.all.items[load->lacking.items[i]].sql->name);
}

struct error *fleet_load(struct clickhouse *server, const struct chunk *chunk,
			 const struct load_options *options, struct load_result *result)
{
	// Two loads of one folder at once would each find the other's rows missing.
	AUTO_CLOSE int lock = open(chunk->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock < 0)
		return as_fault_of_trace(error_os(errno, "opening it"));
	if (flock(lock, LOCK_EX) != 0 && errno == EINTR)
		return error_new(ERROR_FAILED, "interrupted");

	AUTO_FINI(load) load = { .server = server,
				 .arena = arena_new(),
				 .traces.options = options->traces,
				 .entry = { .trace = chunk->name, .host = "" } };
	load.traces.options.traces.paths = chunk->parts.items;
	load.traces.options.traces.path_count = chunk->parts.count;
	load.traces.options.rules = &load.rules;
	load.traces.options.is_read_once = true;
	fleet_tables_list(&load.tables);
	TRY(as_fault_of_trace(identify(&load) ?: choose_rules(&load, options)));
	TRY(ledger_read(server, &load.entry, &load.state));
	TRY(find_lacking_tables(&load));
	*result = (struct load_result){ .was_loaded = !load.lacking.count };
	if (result->was_loaded)
		return NULL;
	TRY(as_fault_of_trace(open_rows(&load)));
	TRY(send_rows(&load));
	describe(&load, result);
	return NULL;
}
