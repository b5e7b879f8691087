#include "cli/read/fleet_access.h"

#include "analysis/fleet/ledger.h"
#include "analysis/fleet/load.h"
#include "analysis/fleet/reports.h"
#include "analysis/fleet/schema.h"
#include "base/format/units.h"
#include "cli/command.h"
#include "print/reports/summary_output.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <time.h>

#define POLL_MS 250
#define POLL_MS_PER_CHUNK 4 /* so that looking at them takes about 1% of a core */
#define MAX_RETRY_MS 60000

/* A session's folder looks finished for a moment at each rotation. */
#define POLLS_UNTIL_FINISHED 8

struct loader {
	const struct fleet_export *export;
	const char *const *paths;
	size_t path_count;
	VECTOR(struct clickhouse *) servers;
	struct progress_bar bar;
	struct map finished; /* the paths of the chunks that the last search found and loaded */
	bool has_found_any, may_get_more, has_damage;
	unsigned refused_count;
};

static volatile sig_atomic_t is_interrupted;

static void on_interrupt(int number)
{
	(void)number;
	is_interrupted = true;
}

static void on_warning(void *context, const char *message)
{
	progress_bar_hide(&((struct loader *)context)->bar);
	notice("warning: %s", message);
}

static bool on_progress(void *context, double progress)
{
	struct loader *loader = context;
	if (progress_bar_is_due(&loader->bar))
		progress_bar_show(&loader->bar, progress);
	return !is_interrupted;
}

static void tell_result(const struct chunk *chunk, const struct load_result *result)
{
	if (result->was_loaded) {
		notice("%s is loaded already", chunk->name);
		return;
	}
	AUTO_TEXT struct text line = { 0 };
	if (result->added_tables.length)
		text_printf(&line, "%s was loaded before, and now has its rows of %s too",
			    chunk->name, result->added_tables.bytes);
	else
		text_printf(&line, "loaded %s: %s events, %s calls, %s samples, %s spans",
			    chunk->name, format_count(result->events).text,
			    format_count(result->calls).text, format_count(result->samples).text,
			    format_count(result->spans).text);
	if (result->rows_skipped)
		text_printf(&line, " (an earlier run had sent %s rows)",
			    format_count(result->rows_skipped).text);
	notice("%s", line.bytes);
	AUTO_FREE char *loss = loss_totals_text(&result->loss);
	if (loss)
		notice("warning: events were lost, so the tables lack them (%s)", loss);
}

/* A corrupt chunk is reported and skipped, so that it does not hold up the others. */
static struct error *load_chunk(struct loader *loader, const struct chunk *chunk)
{
	const struct load_options options = { .traces = { .rules = loader->export->rules,
							  .warn = on_warning,
							  .proceed = on_progress,
							  .context = loader },
					      .skips_unfit_rules = loader->export->follows };
	struct load_result result;
	progress_bar_start(&loader->bar);
	AUTO(error_free)
	struct error *err = fleet_load(loader->servers.items[0], chunk, &options, &result);
	progress_bar_hide(&loader->bar);
	malloc_trim(0);
	if (err && err->kind != ERROR_CORRUPT)
		return error_wrap(TAKE(err), "loading %s", chunk->name);
	if (err) {
		notice("%s is not loaded: %s", chunk->path, err->message);
		loader->refused_count++;
	} else {
		tell_result(chunk, &result);
		loader->has_damage |= result.loss.damage > 0;
		text_fini(&result.added_tables);
	}
	return NULL;
}

static struct error *find_chunks(struct loader *loader, struct chunks *chunks)
{
	for (size_t i = 0; i < loader->path_count; i++) {
		AUTO(error_free) struct error *err = chunks_find(chunks, loader->paths[i]);
		// A session makes its folder when it starts.
		if (err && !(loader->export->follows && err->os_errno == ENOENT))
			return TAKE(err);
	}
	loader->has_found_any |= chunks->all.count > 0;
	loader->may_get_more = chunks->may_get_more || !loader->has_found_any;
	return NULL;
}

static struct error *load_chunks(struct loader *loader, const struct chunks *chunks)
{
	struct map finished = { 0 };
	struct error *err = NULL;
	vector_foreach(chunk, &chunks->all) {
		bool is_done = map_get(&loader->finished, chunk->path, strlen(chunk->path));
		if (chunk->is_open && !loader->export->follows)
			notice("%s may still grow, so it is left out; rotate or finish it, or use --follow",
			       chunk->path);
		if (!is_done && !chunk->is_open && !err)
			is_done = !(err = load_chunk(loader, chunk));
		if (is_done)
			map_put(&finished, chunk->path, strlen(chunk->path), loader);
	}
	map_fini(&loader->finished);
	loader->finished = finished;
	return err;
}

static void pause_ms(unsigned ms)
{
	if (!is_interrupted)
		nanosleep(&(struct timespec){ ms / 1000, (long)(ms % 1000 * NS_PER_MS) }, NULL);
}

static struct error *follow(struct loader *loader)
{
	const struct sigaction action = { .sa_handler = on_interrupt, .sa_flags = SA_RESETHAND };
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	for (unsigned wait_ms = POLL_MS, idle_polls = 0; !is_interrupted; pause_ms(wait_ms)) {
		AUTO_FINI(chunks) chunks = { 0 };
		TRY(find_chunks(loader, &chunks));
		idle_polls = loader->may_get_more ? 0 : idle_polls + 1;
		// Until it is known to be finished, a session's own folder is no chunk.
		vector_foreach(chunk, &chunks.all)
			chunk->is_open |= !chunk->is_archived && idle_polls < POLLS_UNTIL_FINISHED;
		AUTO(error_free) struct error *err = load_chunks(loader, &chunks);
		if (!err && idle_polls >= POLLS_UNTIL_FINISHED)
			break;
		wait_ms = err ? MIN(MAX(2 * wait_ms, 1000), MAX_RETRY_MS)
			      : POLL_MS + POLL_MS_PER_CHUNK * chunks.all.count;
		if (err && is_interrupted)
			return TAKE(err);
		if (err)
			notice("%s; trying again in %u s", err->message, wait_ms / 1000);
	}
	return NULL;
}

static void loader_fini(struct loader *loader)
{
	vector_foreach(server, &loader->servers)
		clickhouse_close(*server);
	vector_fini(&loader->servers);
	map_fini(&loader->finished);
}

static struct error *open_servers(struct loader *loader)
{
	const struct fleet_export *export = loader->export;
	if (!export->urls.count)
		return error_new(ERROR_USAGE, "name the server with --url, as in http://HOST:8123");
	if (export->urls.count > 1 && !export->cluster)
		return error_new(ERROR_USAGE, "several --url are for the servers of one --cluster");
	if (!loader->path_count)
		return error_new(ERROR_USAGE, "name a trace's folder");
	vector_foreach(url, &export->urls) {
		struct clickhouse *server;
		TRY(clickhouse_open(*url, &server));
		vector_push(&loader->servers, server);
	}
	return NULL;
}

static struct error *fleet_export_run(const struct fleet_export *export, const char *const *paths,
				      size_t path_count, int *status)
{
	AUTO_FINI(loader) loader = { .export = export, .paths = paths, .path_count = path_count };
	signal(SIGPIPE, SIG_IGN);
	// Each batch reuses the memory of an earlier one, which saves a quarter of the loader's
	// time.
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	mallopt(M_TRIM_THRESHOLD, 256 << 20);
	TRY(open_servers(&loader));
	AUTO_FINI(chunks) chunks = { 0 };
	TRY(find_chunks(&loader, &chunks));
	if (!chunks.all.count && !export->follows)
		return error_new(ERROR_FAILED, "there is no trace in %s", paths[0]);
	TRY(fleet_create_tables(loader.servers.items, loader.servers.count, export->cluster));

	AUTO(error_free)
	struct error *err = export->follows ? follow(&loader) : load_chunks(&loader, &chunks);
	if (err)
		return error_new(
			ERROR_FAILED,
			"%s\nThe same command will complete the load, and count nothing twice.",
			err->message);
	bool has_loaded_none = !export->follows && !loader.finished.count;
	*status = loader.refused_count || has_loaded_none ? EXIT_FAILURE
		  : loader.has_damage			  ? EXIT_READ_IN_PART
							  : 0;
	return NULL;
}

static struct error *fleet_reading_open(const char *url, struct scoped_reading *input,
					struct clickhouse **out)
{
	if (input->traces.path_count)
		return error_new(ERROR_USAGE, "--clickhouse takes the place of traces, such as %s",
				 input->traces.paths[0]);
	if (input->reading.rules.count)
		return error_new(ERROR_USAGE,
				 "spans are made as a trace is loaded, so give --span to "
				 "'tracelight export --to clickhouse'");
	struct report_scope *scope = &input->scope;
	TRY(reading_resolve_range(&input->reading, &input->begin, &input->end, false,
				  &scope->begin_ns, &scope->end_ns));
	signal(SIGPIPE, SIG_IGN);
	AUTO(clickhouse_close) struct clickhouse *server = NULL;
	TRY(clickhouse_open(url, &server));
	struct fleet_gaps gaps;
	TRY(fleet_find_gaps(server, scope->begin_ns, scope->end_ns, &gaps));
	if (gaps.unfinished_loads)
		notice("warning: traces that are loaded only in part, so counts may be too low: %s",
		       format_count(gaps.unfinished_loads).text);
	if (gaps.traces_with_warnings)
		notice("warning: traces that were loaded with warnings: %s; to see them:\n"
		       "  SELECT host, trace, warnings FROM loads WHERE warnings != ''",
		       format_count(gaps.traces_with_warnings).text);
	input->reading.traces.loss = gaps.loss;
	*out = TAKE(server);
	return NULL;
}

static struct error *tell_lacks(struct clickhouse *server, const char *query)
{
	string_vector warnings = { 0 };
	struct error *err = ledger_find_lacks(server, query, &warnings);
	vector_foreach(warning, &warnings)
		notice("warning: %s", *warning);
	vector_free_items(&warnings);
	return err;
}

const struct fleet_access clickhouse_access = {
	.open = fleet_reading_open,
	.sum = fleet_report,
	.tell_lacks = tell_lacks,
	.send = clickhouse_send,
	.quote = clickhouse_quote,
	.load = fleet_export_run,
	.close = clickhouse_close,
};
