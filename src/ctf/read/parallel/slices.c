#include "ctf/read/parallel/slices.h"

#include "ctf/read/parallel/stream_copy.h"

/* An event counts for this much besides its bytes, since small ones make as much output. */
#define EVENT_SIZE 64

/* A slice and its output should fit a core's cache, yet repay the work for each stream and file. */
#define MIN_USUAL_SIZE (256 << 10)
#define MAX_USUAL_SIZE (8 << 20)
#define SIZE_PER_STREAM (8 << 10)
#define SIZE_PER_FILE 256

/* A slice that grows to so many times the target is cut again, shorter. */
#define MAX_TARGETS 3

/* A guess pays only if the slice spans packets, and is not worth its risk in a small one. */
#define MIN_USUAL_SIZES_FOR_GUESS 4

/* The windows of a slice may stay so many times its usual size. */
#define MAX_USUAL_SIZES_IN_WINDOWS 4

/* The slice being cut. */
struct cut {
	struct slicer *slicer;
	struct slice *slice;
	uint64_t size, most_size;
	bool guesses;
};

static void merge_until(struct ctf_reader *reader, int64_t horizon_ns)
{
	reader->catalog.horizon_ns = horizon_ns;
	vector_foreach(stream, &reader->players)
		stream_resume(*stream);
	merge_start(reader);
}

struct slicer slicer_begin(struct ctf_reader *reader, uint64_t usual_size, bool may_guess)
{
	const struct catalog *catalog = &reader->catalog;
	if (!reader->is_started)
		merge_gather_streams(reader);
	// What the first packets have before the range gives no event, so it needs no slice.
	if (reader->begin_ns != INT64_MIN) {
		merge_until(reader, reader->begin_ns - 1);
		ctf_reader_next(reader);
	}
	uint64_t size =
		catalog->streams.count * SIZE_PER_STREAM + catalog->files.count * SIZE_PER_FILE;
	size = usual_size ?: MIN(MAX(size, MIN_USUAL_SIZE), MAX_USUAL_SIZE);
	return (struct slicer){
		.reader = reader, .target_size = size, .usual_size = size, .may_guess = may_guess
	};
}

void slicer_end(struct slicer *slicer)
{
	if (slicer_has_more(slicer))
		slicer->reader->players.count = 0;
	merge_until(slicer->reader, INT64_MAX);
}

void slice_init(struct slice *slice, void (*notify)(void *, const struct ctf_notice *),
		void *context)
{
	*slice = (struct slice){ .reader.catalog = {
					 .options = { .notify = notify, .context = context },
					 .arena = arena_new() } };
}

void slice_fini(struct slice *slice)
{
	vector_foreach(stream, &slice->streams)
		stream_free(stream->copy);
	vector_fini(&slice->streams);
	ctf_reader_fini(&slice->reader);
}

static bool find_begin(const struct ctf_reader *reader, int64_t *begin_ns)
{
	bool is_found = false;
	*begin_ns = INT64_MAX;
	vector_foreach(stream, &reader->players) {
		int64_t time_ns;
		if (stream_next_time(*stream, &time_ns)) {
			*begin_ns = MIN(*begin_ns, time_ns);
			is_found = true;
		}
	}
	return is_found;
}

bool slicer_has_more(const struct slicer *slicer)
{
	int64_t begin_ns;
	return find_begin(slicer->reader, &begin_ns) && begin_ns <= slicer->reader->end_ns;
}

static bool is_due(const struct stream *stream)
{
	int64_t time_ns;
	return stream_next_time(stream, &time_ns) && time_ns <= stream->catalog->horizon_ns;
}

/* Have the bytes that the stream passes go to `kept`, as far as they lie together. */
static void keep_bytes(const struct cut *cut, struct stream *stream, struct ctf_window *kept)
{
	kept->source = stream->file->source;
	kept->offset = stream->packet.offset + stream->decoder.at / 8;
	kept->length = 0;
	uint64_t most = MAX_TARGETS * cut->slicer->usual_size;
	stream->catalog->kept = kept;
	stream->catalog->kept_until = kept->offset + (most - MIN(cut->size, most));
}

/* Step over the events up to the horizon, or until the slice is too large. */
static void step_over(struct cut *cut, struct stream *stream)
{
	struct catalog *catalog = stream->catalog;
	stream_resume(stream);
	while (is_due(stream) && cut->size <= cut->most_size) {
		// Events that are not counted are taken to double the size.
		int64_t room = catalog->guess_room =
			cut->guesses ? (int64_t)((cut->most_size - cut->size) / 2 + 1) : 0;
		if (stream->loss_count) {
			stream_tell_loss(stream);
		} else if (stream_guess_past_packet(stream)) {
			stream_advance(stream);
		} else {
			uint64_t first_bit = stream->event_bit;
			uint64_t events = stream_skip_quickly(stream) + 1;
			if (stream->plain_until)
				stream_read_body_quickly(stream, false);
			else
				stream_read_body(stream);
			cut->size += (stream->decoder.at - first_bit) / 8 + events * EVENT_SIZE;
			if (!stream_advance_quickly(stream))
				stream_advance(stream);
		}
		cut->size += 2 * (room - catalog->guess_room);
	}
	catalog->guess_room = 0;
}

/* False if the slice grew too large, which leaves the stream short of the horizon. */
static bool add_stream(struct cut *cut, struct stream *stream, struct slice_stream *held)
{
	struct catalog *catalog = stream->catalog;
	struct stream *copy = held->copy;
	keep_bytes(cut, stream, &copy->window);
	stream->slice_count++;
	step_over(cut, stream);
	copy->needed_until = stream->packet.offset + stream->decoder.at / 8 + CTF_USUAL_HEAD_BYTES;
	ctf_window_extend(&copy->window, &stream->window,
			  MIN(copy->needed_until, catalog->kept_until));
	catalog->kept = NULL;
	held->end_state = stream_hash_state(stream);
	return !is_due(stream);
}

/* Gives the stream that made the slice too large, or NULL. */
static struct stream *fill_slice(struct cut *cut)
{
	const struct ctf_reader *reader = cut->slicer->reader;
	for (size_t i = 0; i < reader->players.count; i++) {
		struct stream *stream = reader->players.items[i];
		if (i == cut->slice->streams.count) {
			struct stream *copy = stream_copy_new(&cut->slice->reader.catalog, stream);
			stream_copy_state(copy, stream);
			vector_push(&cut->slice->streams, (struct slice_stream){ .copy = copy });
		}
		// Even a stream that is not in the slice is kept up to date, for slicer_rewind().
		struct slice_stream *held = &cut->slice->streams.items[i];
		if (held->copy->slice_count != stream->slice_count)
			stream_copy_state(held->copy, stream);
		held->is_in_slice = is_due(stream);
		if (held->is_in_slice && !add_stream(cut, stream, held))
			return stream;
	}
	return NULL;
}

/* Put the reader's streams where the slice's copies stand, up to and including `last`. */
static void take_back(struct ctf_reader *reader, const struct slice *slice,
		      const struct stream *last)
{
	for (size_t i = 0; !i || reader->players.items[i - 1] != last; i++)
		stream_copy_state(reader->players.items[i], slice->streams.items[i].copy);
}

void slicer_rewind(struct slicer *slicer, const struct slice *slice)
{
	struct ctf_reader *reader = slicer->reader;
	take_back(reader, slice, reader->players.items[reader->players.count - 1]);
	slicer->target_size = slicer->usual_size;
	slicer->may_guess = false;
}

static void start_slice(struct slice *slice, const struct catalog *catalog)
{
	struct ctf_reader *reader = &slice->reader;
	reader->catalog.horizon_ns = catalog->horizon_ns;
	reader->catalog.window_bytes = catalog->window_bytes;
	reader->players.count = 0;
	vector_foreach(stream, &slice->streams) {
		if (stream->is_in_slice) {
			stream->copy->slice_count++;
			stream_resume(stream->copy);
			vector_push(&reader->players, stream->copy);
		}
	}
	merge_start(reader);
}

/* Streams that take turns in being busy must not each be left with a large window. */
static void limit_windows(const struct slicer *slicer, struct slice *slice)
{
	uint64_t excess = 0, usual_bytes = slicer->reader->catalog.window_bytes;
	vector_foreach(stream, &slice->streams)
		excess += MAX(stream->copy->window.capacity, usual_bytes) - usual_bytes;
	if (excess > MAX_USUAL_SIZES_IN_WINDOWS * slicer->usual_size)
		vector_foreach(stream, &slice->streams)
			ctf_window_fini(&stream->copy->window);
}

void slicer_cut(struct slicer *slicer, struct slice *slice)
{
	struct catalog *catalog = &slicer->reader->catalog;
	int64_t begin_ns;
	find_begin(slicer->reader, &begin_ns);
	limit_windows(slicer, slice);
	double target = (double)slicer->target_size;
	uint64_t span_ns = (uint64_t)MIN(slicer->ns_per_size * target, 0x1p63);
	struct cut cut = { .slicer = slicer,
			   .slice = slice,
			   .guesses = slicer->may_guess &&
				      slicer->target_size >=
					      MIN_USUAL_SIZES_FOR_GUESS * slicer->usual_size };
	for (;;) {
		cut.size = 0;
		// Events of one time cannot be cut apart, however many they are.
		cut.most_size = span_ns ? MAX_TARGETS * slicer->target_size : INT64_MAX;
		if (__builtin_add_overflow(begin_ns, span_ns, &catalog->horizon_ns))
			catalog->horizon_ns = INT64_MAX;
		struct stream *overflowing = fill_slice(&cut);
		if (!overflowing)
			break;
		int64_t reached_ns;
		stream_next_time(overflowing, &reached_ns);
		span_ns = ((uint64_t)MAX(reached_ns, begin_ns) - begin_ns) / MAX_TARGETS;
		take_back(slicer->reader, slice, overflowing);
	}
	slice->size = cut.size;
	slicer->cut_size += cut.size;
	if (!slicer->is_shared && slicer->cut_size >= slicer->usual_size / 2 &&
	    slicer_has_more(slicer)) {
		catalog_meet_all_classes(catalog);
		slicer->is_shared = true;
	}
	start_slice(slice, catalog);

	// The span starts at nothing. Later it grows slowly, since too long a one wastes a cut.
	double most_growth = slicer->is_shared ? 2 : 16;
	slicer->ns_per_size = ((double)span_ns + 1) / MAX((double)cut.size, target / most_growth);
}

const struct ctf_stream *slice_finish(struct slice *slice)
{
	while (ctf_reader_next(&slice->reader))
		;
	vector_foreach(stream, &slice->streams)
		if (stream->is_in_slice && stream_hash_state(stream->copy) != stream->end_state)
			return stream->copy->event.stream;
	return NULL;
}
