/*
 * Puts a fuzzer's bytes on disk as a trace, and reads that in every way that `print` and `info`
 * do.
 */
#pragma once

#include "../support/transcript.h"
#include "analysis/reports/summary.h"
#include "print/checksum.h"
#include "print/csv.h"
#include "print/json.h"
#include "print/pretty.h"
#include "print/reports/summary_output.h"
#include "trace/open.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

/* Between the files that one input holds. */
#define SEPARATOR "\n--next--\n"

/* A bit can be an event, and the thousandth finds no more than the first. */
#define MAX_EVENTS 200

struct bytes {
	const char *at;
	size_t size;
};

static char trace_folder[] = "/dev/shm/tracelight-fuzz-XXXXXX";
static int trace_fd = -1;

static inline int remove_entry(const char *path, const struct stat *status, int type,
			       struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static inline void remove_trace(void)
{
	nftw(trace_folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/** Take the part of `input` before its first separator. */
static inline struct bytes next_part(struct bytes *input)
{
	const char *end =
		input->size ? memmem(input->at, input->size, SEPARATOR, strlen(SEPARATOR)) : NULL;
	struct bytes part = { input->at, end ? (size_t)(end - input->at) : input->size };
	size_t taken = part.size + (end ? strlen(SEPARATOR) : 0);
	*input = (struct bytes){ input->at + taken, input->size - taken };
	return part;
}

static inline void write_file(const char *name, struct bytes content)
{
	if (trace_fd < 0) {
		trace_fd = open(mkdtemp(trace_folder) ?: "", O_DIRECTORY);
		mkdirat(trace_fd, "index", 0700);
		atexit(remove_trace);
	}
	AUTO_CLOSE int fd = openat(trace_fd, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (write(fd, content.at, content.size) != (ssize_t)content.size)
		abort();
}

static inline enum ctf_want want_time(void *context, const struct ctf_event_class *class)
{
	(void)context, (void)class;
	return CTF_WANT_TIME;
}

static inline void print_loss(void *sink, const struct ctf_notice *notice)
{
	if (!notice->message)
		pretty_print_loss(sink, &(struct time_style){ .utc = true }, notice);
}

/* Returns the time of the last event. */
static inline int64_t print_all(struct sink *sink, struct ctf_reader *reader)
{
	static const string_vector no_patterns;
	AUTO(selection_free) struct selection *selection = NULL;
	if (selection_new(&no_patterns, NULL, &selection))
		abort();
	AUTO(lines_free)
	struct lines *pretty = pretty_new(
		&(struct pretty_options){ .names = ~0U, .fields = ~0U, .time.utc = true }, sink);
	AUTO(lines_free) struct lines *json = json_lines_new(sink);
	AUTO(lines_free) struct lines *csv = csv_new(sink, reader, selection);

	int64_t time_ns = 0;
	const struct ctf_event *event;
	for (int count = 0; count < MAX_EVENTS && (event = ctf_reader_next(reader)); count++) {
		lines_print(pretty, event);
		lines_print(json, event);
		lines_print(csv, event);
		event_checksum(event);
		time_ns = event->time_ns;
	}
	return time_ns;
}

static inline void compare_with_threads(void)
{
	struct transcript_options options = {
		.path = trace_folder, .begin_ns = INT64_MIN, .end_ns = INT64_MAX, .one_line_in = 1
	};
	AUTO_FINI(transcript) alone = transcribe(&options, 1, 0, false);
	AUTO_FINI(transcript) sliced = transcribe(&options, 2, 100, true);
	options.batch_bytes = 1;
	AUTO_FINI(transcript) ahead = transcribe(&options, 1, 0, false);
	if (!transcripts_agree(&alone, &sliced) || !transcripts_agree(&alone, &ahead))
		abort();
}

static inline void read_trace(void)
{
	AUTO_SINK struct sink sink = sink_over(-1);
	struct ctf_reader_options options = { .paths = (const char *[]){ trace_folder },
					      .path_count = 1,
					      .notify = print_loss,
					      .context = &sink };
	AUTO(ctf_reader_close) struct ctf_reader *reader = NULL, *counter = NULL;
	AUTO(error_free) struct error *err = trace_open(&options, &reader);
	if (err)
		return;
	int64_t time_ns = print_all(&sink, reader);
	if (!ctf_reader_next(reader))
		compare_with_threads();
	ctf_reader_seek(reader, time_ns, INT64_MAX);
	print_all(&sink, reader);

	options.meet_class = want_time;
	options.stream_intersection = time_ns & 1;
	options.follow = time_ns & 2;
	if (trace_open(&options, &counter))
		abort();
	struct summary summary = { 0 };
	summary_gather(&summary, counter);
	summary_explain(&sink, &summary);
	summary_fini(&summary);
	if (ctf_reader_refresh(counter))
		ctf_reader_next(counter);
}

/** Metadata, then a stream. The metadata is also parsed in two parts, as when it is followed. */
static inline void fuzz_metadata(struct bytes input)
{
	struct bytes file = next_part(&input);
	AUTO_TEXT struct text text = { 0 };
	AUTO(ctf_metadata_free) struct ctf_metadata *metadata = ctf_metadata_new();
	AUTO(error_free) struct error *err = ctf_metadata_unpack(file.at, file.size, &text);
	err = err ?: ctf_metadata_parse(metadata, text.bytes, text.length * 7 / 8);
	if (!err)
		err = ctf_metadata_parse(metadata, text.bytes, text.length);
	if (err && !metadata->is_cut)
		return;
	write_file("metadata", file);
	write_file("stream", input);
	read_trace();
}
