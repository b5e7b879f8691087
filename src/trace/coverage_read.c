/* Finds the coverage of each folder that a reader has open. */
#include "base/os/paths.h"
#include "base/text.h"
#include "trace/gaps.h"
#include "trace/instruments/definitions.h"
#include "trace/instruments/stored.h"
#include "trace/side_files.h"

#include <errno.h>

#define FILE_LIMIT_BYTES (64 << 20)

static const char *as_shown(struct arena *arena, const char *text)
{
	AUTO_FREE char *shown = with_path_aliases(xstrdup(text));
	return arena_strdup(arena, shown);
}

static struct recording_coverage coverage_of_folder(struct arena *arena, const char *folder)
{
	return (struct recording_coverage){ .path = as_shown(arena, folder),
					    .folder = arena_strdup(arena, folder) };
}

static void read_file(struct arena *arena, const struct ctf_recording *from,
		      struct recording_coverage *to)
{
	AUTO_FREE char *path = xasprintf("%s/" COVERAGE_FILE, from->path);
	if (access(path, F_OK) < 0 && errno == ENOENT)
		return;
	AUTO_TEXT struct text text = { 0 };
	AUTO(error_free) struct error *err = text_read_file(&text, path, FILE_LIMIT_BYTES);
	// A recorder, or the transfer from one, may be part way through a line.
	while (from->is_live && text.length && text.bytes[text.length - 1] != '\n')
		text.length--;
	if (!err && (err = coverage_parse(&to->coverage, arena, text.bytes ?: "", text.length)))
		err = error_wrap(err, "%s", path);
	to->is_stated = !err || to->coverage.periods.count;
	to->damage = err ? as_shown(arena, err->message) : NULL;
	const struct ctf_metadata *metadata = from->trace ? from->trace->metadata : NULL;
	vector_foreach(period, &to->coverage.periods)
		if (metadata && metadata->clocks.count)
			period->begin_ns =
				ctf_clock_time_ns(metadata->clocks.items[0], period->begin_ns);
}

struct trace_coverage *trace_coverage_read(const struct ctf_reader *reader)
{
	struct trace_coverage *all = NEW(struct trace_coverage);
	all->arena = arena_new();
	const struct ctf_recording *from;
	for (size_t i = 0; (from = ctf_reader_recording(reader, i)); i++) {
		struct recording_coverage to = coverage_of_folder(all->arena, from->path);
		read_file(all->arena, from, &to);
		vector_push(&all->recordings, to);
	}
	const struct ctf_trace *trace;
	for (size_t i = 0; (trace = ctf_reader_trace(reader, i)); i++)
		if (!trace->recording_path)
			vector_push(&all->recordings, coverage_of_folder(all->arena, trace->path));
	return all;
}

void trace_coverage_free(struct trace_coverage *all)
{
	vector_foreach(recording, &all->recordings)
		coverage_fini(&recording->coverage);
	vector_fini(&all->recordings);
	vector_fini(&all->span_sources);
	arena_free(all->arena);
	free(all);
}

static void add_span_sources(struct trace_coverage *all, const struct dtracelet *instrument)
{
	for (size_t i = 0; i < instrument->packet_count; i++) {
		const char *span = instrument->packets[i].event_name;
		bool is_new = packet_is_span(instrument, &instrument->packets[i],
					     &(struct span_fields){ 0 });
		vector_foreach(source, &all->span_sources)
			is_new &= strcmp(source->span, span) != 0 ||
				  strcmp(source->instrument, instrument->id) != 0;
		if (is_new)
			vector_push(&all->span_sources,
				    (struct span_source){ arena_strdup(all->arena, instrument->id),
							  arena_strdup(all->arena, span) });
	}
}

void coverage_read_span_sources(struct trace_coverage *all)
{
	if (all->has_span_sources)
		return;
	all->has_span_sources = true;
	vector_foreach(recording, &all->recordings) {
		AUTO(arena_free) struct arena *scratch = arena_new();
		AUTO_VECTOR dtracelet_vector instruments = { 0 };
		AUTO_VECTOR string_vector problems = { 0 }; // the model warns of these
		stored_instruments_load(scratch, recording->path, &instruments, &problems);
		vector_foreach(instrument, &instruments)
			add_span_sources(all, *instrument);
	}
}

const char *coverage_span_instrument(struct trace_coverage *all, const char *span)
{
	if (!all)
		return NULL;
	coverage_read_span_sources(all);
	vector_foreach(source, &all->span_sources)
		if (name_is_called(source->span, span))
			return source->instrument;
	return NULL;
}

int64_t coverage_period_end_ns(const struct coverage *coverage,
			       const struct coverage_period *period)
{
	return period + 1 < coverage->periods.items + coverage->periods.count ? period[1].begin_ns
									      : INT64_MAX;
}
