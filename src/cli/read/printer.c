#include "cli/read/printer.h"
#include "base/os/paths.h"
#include "cli/read/reading.h"
#include "ctf/read/parallel/parallel.h"
#include "print/checksum.h"
#include "print/csv.h"
#include "print/json.h"
#include "print/reports/events/annotator.h"
#include "trace/pack_file.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>

#define FOLLOW_PERIOD_MS 20

struct tally {
	uint64_t events, checksum;
};

/* What a slice adds to the whole. */
struct deferred_tally {
	struct tally *whole, slice;
};

struct printer {
	const struct print_options *options;
	const struct selection *selection;
	struct sink *out;
	struct lines *lines; /* NULL for the formats that have no templates */
	struct lttv *lttv;
	struct annotator *annotator; /* NULL without a model */
	int64_t begin_ns;
	struct tally tally;
};

static enum ctf_want meet_class(void *selection, const struct ctf_event_class *class)
{
	return selection_meet_class(selection, class) ? CTF_WANT_FIELDS : CTF_WANT_NOTHING;
}

static bool wants_color(enum print_color when, bool is_terminal)
{
	if (when != COLOR_AUTO)
		return when == COLOR_ALWAYS;
	return is_terminal && !*(getenv("NO_COLOR") ?: "") &&
	       strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

/* The model needs all that came before the range, too. */
static struct error *seek_to_range(struct printer *printer, struct reading *reading)
{
	const struct print_options *options = printer->options;
	int64_t end_ns;
	TRY(reading_resolve_range(reading, &options->begin, &options->end, options->pretty.time.utc,
				  &printer->begin_ns, &end_ns));
	if (options->begin.is_set || options->end.is_set)
		ctf_reader_seek(reading->reader, reading->model ? INT64_MIN : printer->begin_ns,
				end_ns);
	return NULL;
}

/* The reader gives every event, so those that were not asked for are left out here. */
static void print_with_model(struct printer *printer, const struct ctf_event *event)
{
	annotator_take(printer->annotator, event);
	if (event->time_ns < printer->begin_ns || !selection_matches(printer->selection, event))
		return;
	if (printer->lines)
		lines_print(printer->lines, event);
	else if (!lttv_print(printer->lttv, event))
		return;
	if (printer->options->format == PRINT_JSON)
		annotator_extend_json(printer->annotator, printer->out);
	else
		annotator_extend_text(printer->annotator, printer->out);
	printer->tally.events++;
}

/* Several threads may run this at once, each with a reader, lines and a sink of its own. */
static struct tally print_without_model(const struct printer *printer, struct ctf_reader *reader,
					struct lines *lines, const struct sink *out)
{
	const struct selection *filter = printer->options->filter ? printer->selection : NULL;
	bool needs_checksum = printer->options->checksum;
	uint64_t events = 0, checksum = 0;
	// The reader has decoded every field by the time that it hands an event out.
	for (const struct ctf_event *event; !out->os_errno && (event = ctf_reader_next(reader));) {
		if (filter && !selection_matches(filter, event))
			continue;
		events++;
		if (lines)
			lines_print(lines, event);
		else if (needs_checksum)
			checksum += event_checksum(event);
	}
	return (struct tally){ events, checksum };
}

static void tally_add(struct tally *whole, struct tally part)
{
	whole->events += part.events;
	whole->checksum += part.checksum;
}

static void add_deferred_tally(void *argument)
{
	const struct deferred_tally *deferred = argument;
	tally_add(deferred->whole, deferred->slice);
}

static void print_slices(void *context, struct ctf_worker *worker)
{
	struct printer *printer = context;
	struct part_writer *writer = ctf_worker_writer(worker);
	AUTO(lines_free)
	struct lines *lines = printer->lines ? lines_for_parts(printer->lines, writer) : NULL;
	for (struct ctf_reader *slice; (slice = ctf_worker_next_slice(worker));) {
		struct deferred_tally *tally = NEW(struct deferred_tally);
		tally->whole = &printer->tally;
		tally->slice = print_without_model(printer, slice, lines, part_writer_sink(writer));
		part_defer(writer, add_deferred_tally, tally);
		if (lines)
			lines_end_part(lines);
	}
}

static void print_available(struct printer *printer, struct ctf_reader *reader)
{
	if (printer->annotator) {
		for (const struct ctf_event *event;
		     !printer->out->os_errno && (event = ctf_reader_next(reader));)
			print_with_model(printer, event);
		return;
	}
	ctf_read_in_parallel(reader, &(struct ctf_parallel_options){ .work = print_slices,
								     .context = printer,
								     .out = printer->out,
								     .may_repeat = true });
	tally_add(&printer->tally,
		  print_without_model(printer, reader, printer->lines, printer->out));
}

/* Pause, and look for more. False when the trace is over, or nobody reads our output any more. */
static bool wait_for_more(struct sink *out, struct ctf_reader *reader)
{
	sink_flush(out);
	if (!out->os_errno && poll(&(struct pollfd){ .fd = out->fd }, 1, FOLLOW_PERIOD_MS) > 0)
		out->os_errno = EPIPE;
	return !out->os_errno && ctf_reader_refresh(reader);
}

static void say_why_empty(const struct printer *printer, const struct ctf_reader *reader)
{
	const struct print_options *options = printer->options;
	AUTO_FREE char *why = selection_explain_empty(printer->selection, reader);
	bool is_narrowed = options->events.count || options->filter || options->begin.is_set ||
			   options->end.is_set || options->reader.stream_intersection ||
			   options->lttv.filter;
	if (!is_narrowed || !ctf_reader_stream(reader, 0))
		notice("the trace is empty");
	else
		notice("%s; 'tracelight info --explain' shows what the trace holds",
		       why ?: "no event matches");
}

static struct lines *make_lines(const struct print_options *options,
				const struct selection *selection, const struct reading *reading)
{
	struct pretty_options style = options->pretty;
	switch (options->format) {
	case PRINT_TEXT:
		style.is_terminal = isatty(reading->out->fd);
		style.color = wants_color(options->color, style.is_terminal);
		return pretty_new(&style, reading->out);
	case PRINT_JSON:
		return json_lines_new(reading->out);
	case PRINT_CSV:
		return csv_new(reading->out, reading->reader, selection);
	default:
		return NULL;
	}
}

static struct error *print_events(const struct print_options *options,
				  const struct selection *selection, struct annotator *annotator,
				  struct reading *reading)
{
	struct sink *out = reading->out;
	AUTO(lines_free) struct lines *lines = make_lines(options, selection, reading);
	struct printer printer = { .options = options,
				   .selection = selection,
				   .out = out,
				   .lines = lines,
				   .annotator = annotator };

	TRY(seek_to_range(&printer, reading));
	AUTO(lttv_free) struct lttv *lttv = NULL;
	if (options->format == PRINT_LTTV)
		printer.lttv = lttv = lttv_begin(out, reading->model, &options->lttv,
						 options->reader.paths, options->reader.path_count);
	do
		print_available(&printer, reading->reader);
	while (options->reader.follow && wait_for_more(out, reading->reader));

	if (lttv)
		lttv_end(lttv);
	if (lines)
		lines_finish(lines);
	if (options->checksum)
		sink_printf(out, "%" PRIu64 " events, checksum %016" PRIx64 "\n",
			    printer.tally.events, printer.tally.checksum);
	if (reading_finish(reading) == 0 && !printer.tally.events && !out->os_errno)
		say_why_empty(&printer, reading->reader);
	return NULL;
}

static struct error *print_metadata_file(struct sink *out, const char *folder)
{
	AUTO_FREE char *path = xasprintf("%s/metadata", folder);
	AUTO_TEXT struct text text = { 0 };
	TRY(ctf_metadata_read(path, &text));
	// Text out of packets may lack the signature that makes it a metadata file of its own.
	if (!memchr(text.bytes, '\x1e', MIN(text.length, 4)) &&
	    strncmp(text.bytes, "/* CTF 1.8", 10) != 0)
		sink_put(out, "/* CTF 1.8 */\n");
	sink_write(out, text.bytes, text.length);
	sink_put(out, "\n");
	return NULL;
}

/* A folder's own metadata is not parsed first, since those who ask often have a broken one. */
static struct error *print_metadata(const struct print_options *options, struct reading *reading)
{
	if (options->reader.path_count == 1) {
		const char *folder;
		TRY(trace_folder(options->reader.paths[0], &folder));
		if (path_exists("%s/metadata", folder))
			return print_metadata_file(reading->out, folder);
	}
	TRY(reading_open(reading, &options->reader));
	const struct ctf_trace *trace;
	for (size_t i = 0; (trace = ctf_reader_trace(reading->reader, i)); i++)
		TRY(print_metadata_file(reading->out, trace->path));
	return NULL;
}

struct error *print_run(const struct print_options *options, int *status)
{
	AUTO(selection_free) struct selection *selection = NULL;
	TRY(selection_new(&options->events, options->filter, &selection));

	AUTO(draft_free) struct draft *file = NULL;
	AUTO_SINK struct sink out = sink_over(options->output_path ? -1 : STDOUT_FILENO);
	AUTO_FINI(reading) reading = { .out = &out,
				       .loss_style = &options->pretty.time,
				       .meet_class = meet_class,
				       .context = selection };
	vector_foreach(spec, &options->spans)
		TRY(reading_add_rule(&reading, *spec));
	AUTO(annotator_free) struct annotator *annotator = NULL;
	if (options->format == PRINT_LTTV || options->annotations.debug_info ||
	    options->annotations.durations) {
		reading_add_model(&reading);
		annotator = annotator_new(reading.model, &options->annotations);
	}
	if (options->format != PRINT_METADATA)
		TRY(reading_open(&reading, &options->reader));
	if (options->output_path) {
		TRY(reading_open_output(options->output_path, &file));
		out.fd = draft_fd(file);
	}
	// What follows a recording is read as it grows, and may never be whole.
	if (file && options->reader.follow)
		TRY(draft_commit(file));
	TRY(options->format == PRINT_METADATA
		    ? print_metadata(options, &reading)
		    : print_events(options, selection, annotator, &reading));
	TRY(sink_finish(&out, options->output_path ?: "standard output"));
	if (file && !options->reader.follow)
		TRY(draft_commit(file));
	reading_tell_misses(&reading);
	*status = reading_finish(&reading);
	return NULL;
}
