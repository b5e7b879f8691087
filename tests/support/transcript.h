/* All that a reader gives and tells, as one text, so that ways of reading can be compared. */
#pragma once

#include "ctf/read/parallel/parallel.h"
#include "print/pretty.h"

#include <inttypes.h>
#include <stdatomic.h>

struct transcript_options {
	const char *path;
	int64_t begin_ns, end_ns, clock_offset_s;
	uint64_t one_line_in; /* so many events; few lines make slices grow, and guess */
	size_t batch_bytes;   /* if not 0, a thread reads ahead */
};

struct transcript {
	struct text text;
	_Atomic unsigned slices, workers;
};

struct transcriber {
	const struct transcript_options *options;
	struct transcript *transcript;
	struct sink sink;
	struct lines *lines;
	uint64_t places; /* a sum over all events */
};

struct deferred_places {
	struct transcriber *transcriber;
	uint64_t places;
};

static inline void transcript_fini(struct transcript *transcript)
{
	text_fini(&transcript->text);
}

static inline void transcribe_notice(void *context, const struct ctf_notice *notice)
{
	struct transcriber *transcriber = context;
	if (notice->message)
		sink_printf(&transcriber->sink, "%d %s\n", notice->kind, notice->message);
	else
		pretty_print_loss(&transcriber->sink, &(struct time_style){ .utc = true }, notice);
}

static inline uint64_t transcribe_events(const struct transcriber *transcriber,
					 struct ctf_reader *reader, struct lines *lines)
{
	uint64_t places = 0;
	for (const struct ctf_event *event; (event = ctf_reader_next(reader));) {
		uint64_t place = ctf_reader_place(reader);
		places += place;
		if (place % transcriber->options->one_line_in == 0)
			lines_print(lines, event);
	}
	return places;
}

static inline void add_places(void *argument)
{
	const struct deferred_places *deferred = argument;
	deferred->transcriber->places += deferred->places;
}

static inline void transcribe_slices(void *context, struct ctf_worker *worker)
{
	struct transcriber *transcriber = context;
	struct part_writer *writer = ctf_worker_writer(worker);
	AUTO(lines_free) struct lines *lines = lines_for_parts(transcriber->lines, writer);
	transcriber->transcript->workers++;
	for (struct ctf_reader *slice; (slice = ctf_worker_next_slice(worker));) {
		struct deferred_places *deferred = NEW(struct deferred_places);
		*deferred =
			(struct deferred_places){ transcriber,
						  transcribe_events(transcriber, slice, lines) };
		part_defer(writer, add_places, deferred);
		lines_end_part(lines);
		transcriber->transcript->slices++;
	}
}

/** The text is empty if the trace does not open. */
static inline struct transcript transcribe(const struct transcript_options *options,
					   unsigned threads, size_t slice_size, bool may_repeat)
{
	struct transcript transcript = { 0 };
	struct transcriber transcriber = { options, &transcript, sink_into(&transcript.text), NULL,
					   0 };
	struct pretty_options style = { .names = PRETTY_DEFAULT_NAMES, .time.utc = true };
	AUTO(lines_free)
	struct lines *lines = transcriber.lines = pretty_new(&style, &transcriber.sink);
	struct ctf_reader_options opening = { .paths = &options->path,
					      .path_count = 1,
					      .clock_offset_s = options->clock_offset_s,
					      .notify = transcribe_notice,
					      .context = &transcriber };
	AUTO(ctf_reader_close) struct ctf_reader *reader = NULL;
	AUTO(error_free) struct error *err = ctf_reader_open(&opening, &reader);
	if (!err) {
		if (options->batch_bytes)
			ctf_reader_read_ahead(reader, options->batch_bytes);
		ctf_reader_seek(reader, options->begin_ns, options->end_ns);
		ctf_read_in_parallel(
			reader, &(struct ctf_parallel_options){ transcribe_slices, &transcriber,
								&transcriber.sink, may_repeat,
								threads, slice_size });
		transcriber.places += transcribe_events(&transcriber, reader, lines);
		sink_printf(&transcriber.sink, "%016" PRIx64 "\n", transcriber.places);
		sink_flush(&transcriber.sink);
	}
	sink_fini(&transcriber.sink);
	return transcript;
}

static inline bool transcripts_agree(const struct transcript *a, const struct transcript *b)
{
	return a->text.length == b->text.length &&
	       (!a->text.length || memcmp(a->text.bytes, b->text.bytes, a->text.length) == 0);
}
