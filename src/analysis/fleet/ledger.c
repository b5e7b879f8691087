#include "analysis/fleet/ledger.h"

#include "analysis/fleet/uploader.h"
#include "base/format/units.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>

#define WARNINGS_KEPT_BYTES 4096
#define TRACES_NAMED 3

void load_state_fini(struct load_state *state)
{
	text_fini(&state->tables);
	text_fini(&state->span_rules);
}

struct ledger_reading {
	const struct load_entry *entry;
	struct load_state *state;
	bool had_other_end;
};

static void take_load(void *context, const struct cell *row)
{
	struct ledger_reading *reading = context;
	reading->state->was_begun = true;
	reading->state->was_finished |= cell_integer(row[0]) != 0;
	reading->had_other_end |= cell_integer(row[1]) != reading->entry->end_ns;
}

static void take_tables(void *context, const struct cell *row)
{
	struct load_state *state = context;
	state->revision = cell_integer(row[0]);
	state->was_begun_by_release = cell_integer(row[1]);
	text_printf(&state->tables, "%s", cell_string(row[2]));
	text_printf(&state->span_rules, "%s", cell_string(row[3]));
}

struct error *ledger_read(struct clickhouse *server, const struct load_entry *entry,
			  struct load_state *state)
{
	static_assert(SENDER_COUNT == 2, "each query here waits for one sender");
	struct ledger_reading reading = { entry, state, false };
	AUTO_FREE char *loads = xasprintf("SELECT is_whole, end_ts FROM " FLEET_DATABASE
					  ".loads WHERE trace_id = %" PRIu64,
					  entry->trace_id);
	TRY(clickhouse_select(server, loads, trace_request_id(entry->trace_id, 0).text, 2,
			      take_load, &reading));
	if (reading.had_other_end)
		return error_new(
			ERROR_CORRUPT,
			"it was loaded before, when it ended at another time, and its events "
			"would count twice (its trace_id is %" PRIu64 ")",
			entry->trace_id);
	AUTO_FREE char *tables = xasprintf(
		"SELECT revision, begun_by_release, arrayStringConcat(`tables`, ' '),"
		" span_rules FROM " FLEET_DATABASE ".loaded_tables WHERE trace_id = %" PRIu64
		" ORDER BY revision DESC LIMIT 1",
		entry->trace_id);
	TRY(clickhouse_select(server, tables, trace_request_id(entry->trace_id, 1).text, 4,
			      take_tables, state));
	state->was_begun_by_release =
		state->was_begun && (state->was_begun_by_release || !state->revision);
	return NULL;
}

bool load_state_has_table(const struct load_state *state, const struct fleet_table *table)
{
	// Whoever has deleted a trace's row of `loads` wants it loaded again.
	return state->was_finished &&
	       (table->is_of_release || is_one_of(table->sql->name, state->tables.bytes ?: ""));
}

static struct error *insert(struct clickhouse *server, const char *table, uint64_t trace_id,
			    const struct text *row)
{
	AUTO_FREE char *sql = xasprintf("INSERT INTO " FLEET_DATABASE ".%s FORMAT Values", table);
	const struct request_id id = trace_request_id(trace_id, 0);
	return clickhouse_send(server, &(struct clickhouse_request){ .sql = sql,
								     .rows = row,
								     .settings = INSERT_SETTINGS,
								     .id = id.text });
}

/* Store the trace's warnings, such as that its recorder did not finish, for those who query it. */
static void quote_warnings(struct text *row, const string_vector *warnings)
{
	AUTO_TEXT struct text lines = { 0 };
	for (size_t i = 0; warnings && i < warnings->count && lines.length < WARNINGS_KEPT_BYTES;
	     i++)
		text_printf(&lines, "%s%s", i ? "\n" : "", warnings->items[i]);
	clickhouse_quote(row, lines.bytes ?: "");
}

struct error *ledger_note_load(struct clickhouse *server, const struct load_entry *entry,
			       bool is_whole)
{
	const struct loss_totals *loss = &entry->loss;
	AUTO_TEXT struct text row = { 0 };
	text_printf(&row, "(%" PRIu64 ",%d,", entry->trace_id, is_whole);
	clickhouse_quote(&row, entry->trace);
	text_printf(&row, ",");
	clickhouse_quote(&row, entry->host);
	text_printf(&row,
		    ",%" PRId64 ",%" PRId64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64
		    ",%" PRIu64 ",",
		    entry->begin_ns, entry->end_ns, entry->events, loss->events, loss->packets,
		    loss->uncounted, loss->damage);
	quote_warnings(&row, entry->warnings);
	text_printf(&row, ")");
	return insert(server, "loads", entry->trace_id, &row);
}

struct error *ledger_note_tables(struct clickhouse *server, uint64_t trace_id,
				 struct load_state *state)
{
	AUTO_TEXT struct text row = { 0 };
	AUTO_FREE char *names = xstrdup(state->tables.bytes ?: "");
	text_printf(&row, "(%" PRIu64 ",%" PRIu64 ",%d,[", trace_id, ++state->revision,
		    state->was_begun_by_release);
	for (char *rest = *names ? names : NULL, *name; (name = strsep(&rest, " "));) {
		clickhouse_quote(&row, name);
		text_printf(&row, "%s", rest ? "," : "");
	}
	text_printf(&row, "],");
	clickhouse_quote(&row, state->span_rules.bytes ?: "");
	text_printf(&row, ")");
	return insert(server, "loaded_tables", trace_id, &row);
}

static bool is_in_word(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_';
}

static bool names_table(const char *query, const char *table)
{
	for (const char *at = query; (at = strstr(at, table)); at++) {
		const char *after = at + strlen(table);
		skip_prefix(&after, FLEET_LOCAL_SUFFIX);
		if ((at == query || !is_in_word(at[-1])) && !is_in_word(*after))
			return true;
	}
	return false;
}

struct lack {
	uint64_t count;
	struct text names;
};

static void take_lack(void *context, const struct cell *row)
{
	struct lack *lack = context;
	lack->count = cell_integer(row[0]);
	text_printf(&lack->names, "%s", cell_string(row[1]));
}

static struct error *count_loads(struct clickhouse *server, const char *condition,
				 struct lack *lack)
{
	AUTO_FREE char *sql = xasprintf(
		"SELECT count(), arrayStringConcat(groupArray(%d)(concat(trace, ' of ', host)), ', ')"
		" FROM " FLEET_DATABASE ".loads FINAL WHERE %s",
		TRACES_NAMED, condition);
	return clickhouse_select(server, sql, NULL, 2, take_lack, lack);
}

/* A load that is not whole is warned of already. */
static struct error *find_lack(struct clickhouse *server, const char *table,
			       string_vector *warnings)
{
	AUTO_FREE char *lacking = xasprintf(
		"is_whole AND trace_id GLOBAL NOT IN (SELECT trace_id FROM " FLEET_DATABASE
		".loaded_tables WHERE has(`tables`, '%s'))",
		table);
	struct lack lack = { 0 };
	struct error *err = count_loads(server, lacking, &lack);
	AUTO_TEXT struct text names = lack.names;
	if (err && clickhouse_code(server) == CLICKHOUSE_NO_TABLE) {
		error_free(TAKE(err));
		vector_push(warnings,
			    xasprintf("only an earlier Tracelight has loaded traces here, so the "
				      "table %s has none of them; load them again to add it",
				      table));
	} else if (!err && lack.count) {
		vector_push(
			warnings,
			xasprintf(
				"traces that were loaded without the table %s, so its counts may "
				"be too low: %s (%s%s). Loading them again adds just what they "
				"lack; to list them:\n  SELECT host, trace FROM loads FINAL WHERE %s",
				table, format_count(lack.count).text, names.bytes,
				lack.count > TRACES_NAMED ? ", ..." : "", lacking));
	}
	return err;
}

struct error *ledger_find_lacks(struct clickhouse *server, const char *query,
				string_vector *warnings)
{
	AUTO_FINI(fleet_tables) tables = { 0 };
	fleet_tables_list(&tables);
	vector_foreach(table, &tables.all)
		if (!table->is_of_release && names_table(query, table->sql->name))
			TRY(find_lack(server, table->sql->name, warnings));
	return NULL;
}
