#include "ctf/read/reader.h"

#include "base/hash.h"
#include "ctf/read/parallel/ahead.h"

#include <string.h>

/* The streams share this much for their windows. A window that fits the cache is the fastest. */
#define ALL_WINDOWS_BYTES (16 << 20)
#define MIN_WINDOW_BYTES (4 << 10)
#define MAX_WINDOW_BYTES (128 << 10)

/* With up to this many streams, guessing the winner pays: with two it saves 11%. */
#define FEW_STREAMS 4

/* With this many streams or more, prefetching pays: with 1,000 it saves 12%. */
#define MANY_STREAMS 256

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_streams(const void *left, const void *right)
{
	const struct ctf_stream *a = &(*(struct stream *const *)left)->public;
	const struct ctf_stream *b = &(*(struct stream *const *)right)->public;
	const char *a_uid = a->trace->metadata->uid, *b_uid = b->trace->metadata->uid;
	return (a_uid && b_uid ? strcmp(a_uid, b_uid) : COMPARE(!a_uid, !b_uid))
		       ?: strcmp(a->trace->name, b->trace->name)
		       ?: COMPARE(a->class->id, b->class->id)
		       ?: COMPARE(a->id, b->id) ?: strcmp(a->path, b->path);
}

static bool clocks_agree(const struct ctf_clock *a, const struct ctf_clock *b)
{
	if (!a || !b)
		return a == b;
	if (a->is_absolute || b->is_absolute)
		return a->is_absolute == b->is_absolute;
	return strcmp(a->uid ?: "", b->uid ?: "") == 0;
}

static void check_clocks(struct ctf_reader *reader)
{
	vector_foreach(stream, &reader->players) {
		const struct ctf_stream *first = &reader->players.items[0]->public;
		if (reader->has_told_clocks ||
		    clocks_agree(first->class->clock, (*stream)->public.class->clock))
			continue;
		reader->has_told_clocks = true;
		catalog_tell(
			&reader->catalog, CTF_CAVEAT, NULL,
			"%s and %s have unrelated clocks, so the order between them may mean nothing",
			first->path, (*stream)->public.path);
	}
}

static bool next_time(void *context, size_t player, int64_t *time_ns)
{
	return stream_next_time(((struct ctf_reader *)context)->players.items[player], time_ns);
}

static int64_t find_horizon(const struct catalog *catalog)
{
	int64_t horizon_ns = INT64_MAX;
	vector_foreach(stream, &catalog->streams) {
		const struct ctf_recording *recording = (*stream)->trace->recording;
		int64_t sum;
		const struct ctf_clock *clock = (*stream)->clock;
		if (catalog->options.follow && recording && recording->is_live &&
		    !__builtin_add_overflow(clock->offset_ns, recording->complete_ns, &sum))
			horizon_ns =
				MIN(horizon_ns, ctf_clock_time_ns(clock, recording->complete_ns));
	}
	return horizon_ns;
}

void merge_start(struct ctf_reader *reader)
{
	(void)vector_slot(&reader->next_bytes, reader->players.count);
	reader->is_started = true;
	reader->taken = NULL;
	tournament_start(&reader->tournament, reader->players.count, next_time, reader);
}

void merge_gather_streams(struct ctf_reader *reader)
{
	struct catalog *catalog = &reader->catalog;
	size_t count = catalog->streams.count;
	while (reader->players.count < count) {
		struct stream *stream = catalog->streams.items[reader->players.count];
		stream_seek(stream, MAX(reader->begin_ns, stream->trace->begin_ns),
			    MIN(reader->end_ns, stream->trace->end_ns));
		vector_push(&reader->players, stream);
	}
	if (count)
		qsort(reader->players.items, count, sizeof(struct stream *), compare_streams);
	check_clocks(reader);
	vector_foreach(stream, &reader->players) {
		stream_wake(*stream);
		if (!(*stream)->has_event && !(*stream)->loss_count)
			stream_advance(*stream);
	}
	merge_start(reader);
}

static struct error *scan(struct ctf_reader *reader, bool is_first)
{
	struct catalog *catalog = &reader->catalog;
	TRY(catalog_scan(catalog, is_first));
	size_t share = ALL_WINDOWS_BYTES / MAX(catalog->streams.count, 1);
	catalog->window_bytes = MAX(MIN(share, MAX_WINDOW_BYTES), MIN_WINDOW_BYTES);
	catalog->horizon_ns = find_horizon(catalog);

	bool may_grow = !catalog->traces.count && !catalog->recordings.count;
	vector_foreach(trace, &catalog->traces)
		may_grow |= (*trace)->is_growing;
	vector_foreach(recording, &catalog->recordings)
		may_grow |= (*recording)->is_live;
	reader->is_finished = !catalog->options.follow || !may_grow;
	return NULL;
}

static void intersect_streams(struct catalog *catalog)
{
	catalog->is_muted = true;
	vector_foreach(stream, &catalog->streams) {
		struct trace *trace = (*stream)->trace;
		int64_t time_ns;
		if (stream_first_time(*stream, &time_ns))
			trace->begin_ns = MAX(trace->begin_ns, time_ns);
		if (stream_last_time(*stream, &time_ns))
			trace->end_ns = MIN(trace->end_ns, time_ns);
	}
	catalog->is_muted = false;
	vector_foreach(trace, &catalog->traces)
		if ((*trace)->begin_ns > (*trace)->end_ns)
			catalog_tell(
				catalog, CTF_CAVEAT, NULL,
				"%s: its streams never all run at once, so their intersection is empty",
				(*trace)->public.path);
}

struct error *ctf_reader_open(const struct ctf_reader_options *options, struct ctf_reader **out)
{
	AUTO(ctf_reader_close) struct ctf_reader *reader = NEW(struct ctf_reader);
	struct catalog *catalog = &reader->catalog;
	reader->begin_ns = INT64_MIN;
	reader->end_ns = INT64_MAX;
	catalog->reader = reader;
	catalog->arena = arena_new();
	catalog->options = *options;
	const char **paths = ARENA_ARRAY(catalog->arena, const char *, options->path_count);
	for (size_t i = 0; i < options->path_count; i++)
		paths[i] = arena_strdup(catalog->arena, options->paths[i]);
	catalog->options.paths = paths;

	TRY(scan(reader, true));
	if (options->stream_intersection)
		intersect_streams(catalog);
	*out = TAKE(reader);
	return NULL;
}

void ctf_reader_fini(struct ctf_reader *reader)
{
	catalog_fini(&reader->catalog);
	vector_fini(&reader->players);
	vector_fini(&reader->next_bytes);
	tournament_fini(&reader->tournament);
}

void ctf_reader_close(struct ctf_reader *reader)
{
	ahead_close(reader);
	ctf_reader_fini(reader);
	free(reader);
}

static struct stream *winner(const struct ctf_reader *reader)
{
	return reader->players.items[tournament_winner(&reader->tournament)];
}

/* The stream with the next event, once any losses before that are told; or NULL. */
static struct stream *settle_winner(struct ctf_reader *reader)
{
	for (int64_t time_ns; tournament_settle(&reader->tournament, &time_ns) &&
			      time_ns <= reader->catalog.horizon_ns;) {
		struct stream *stream = winner(reader);
		if (!stream->loss_count)
			return stream;
		stream_tell_loss(stream);
		tournament_ask_winner(&reader->tournament);
	}
	return NULL;
}

/* Take the next event, with every check. False if there is none, or it is not to be handed out. */
static NOINLINE bool take_next_slowly(struct ctf_reader *reader)
{
	if (!reader->is_started)
		merge_gather_streams(reader);
	struct stream *stream = reader->taken = settle_winner(reader);
	return stream && stream_read_body(stream) && stream->event.time_ns >= stream->begin_ns &&
	       stream->event.time_ns <= stream->end_ns;
}

/*
 * Hundreds of streams do not fit the cache, and each event would wait twice for memory. The losers
 * near the root are about to win, so what they will need is fetched now.
 */
static NOINLINE void prefetch_contenders(struct ctf_reader *reader, const struct stream *last,
					 size_t last_player)
{
	const struct tournament *tournament = &reader->tournament;
	reader->next_bytes.items[last_player] = ctf_byte_at(&last->decoder, last->decoder.at);
	// The top three bits of a leaf's number lead to the last three matches.
	size_t leaf = tournament->count + last_player;
	for (size_t node = leaf >> (61 - __builtin_clzll(leaf)); node; node /= 2) {
		size_t player = MIN(tournament->losers[node] & tournament->player_mask,
				    tournament->count - 1);
		const char *stream = (const char *)reader->players.items[player];
		__builtin_prefetch(reader->next_bytes.items[player]);
		__builtin_prefetch((const char *)reader->next_bytes.items[player] + 40);
		for (size_t offset = 0; offset <= offsetof(struct stream, has_event); offset += 64)
			__builtin_prefetch(stream + offset);
	}
}

/* Move the stream of the last event on. Gives the new winner if its event is plain. */
static ALWAYS_INLINE struct stream *next_plain_stream(struct ctf_reader *reader)
{
	struct tournament *tournament = &reader->tournament;
	struct stream *stream = reader->taken;
	if (unlikely(!stream))
		return NULL;
	size_t player;
	if (unlikely(!stream_advance_quickly(stream))) {
		stream_advance(stream);
		tournament_ask_winner(tournament);
		player = tournament_winner(tournament);
	} else if (likely(tournament->count <= FEW_STREAMS)) {
		player = tournament_replay_guessing(tournament, stream->event.time_ns);
	} else {
		size_t last_player = tournament_winner(tournament);
		tournament_replay(tournament, stream->event.time_ns);
		if (tournament->count >= MANY_STREAMS)
			prefetch_contenders(reader, stream, last_player);
		player = tournament_winner(tournament);
	}
	if (unlikely(!tournament_is_settled(tournament)))
		return NULL;
	stream = reader->taken = reader->players.items[player];
	return likely(stream->plain_until) ? stream : NULL;
}

static ALWAYS_INLINE const struct ctf_event *merge_next(struct ctf_reader *reader, bool loads)
{
	for (;;) {
		struct stream *stream = next_plain_stream(reader);
		bool is_read = likely(stream) ? stream_read_body_quickly(stream, loads)
					      : take_next_slowly(reader);
		if (unlikely(!is_read) && !reader->taken)
			return NULL;
		if (likely(is_read && reader->taken->event.class->want != CTF_WANT_NOTHING))
			return &reader->taken->event;
	}
}

bool merge_next_undecoded(struct ctf_reader *reader)
{
	return merge_next(reader, false);
}

static NOINLINE const struct ctf_event *next_alone(struct ctf_reader *reader)
{
	return merge_next(reader, true);
}

const struct ctf_event *ctf_reader_next(struct ctf_reader *reader)
{
	if (unlikely(reader->waits_to_read_ahead &&
		     reader->catalog.bytes_read >= BATCHES_BEFORE_THREAD * reader->batch_bytes))
		ahead_start(reader);
	return reader->ahead ? ahead_next(reader->ahead) : next_alone(reader);
}

void ctf_reader_seek(struct ctf_reader *reader, int64_t begin_ns, int64_t end_ns)
{
	if (reader->ahead)
		ahead_stop(reader->ahead);
	reader->waits_to_read_ahead = reader->batch_bytes;
	reader->catalog.bytes_read = 0;
	reader->begin_ns = begin_ns;
	reader->end_ns = end_ns;
	reader->players.count = 0;
	reader->taken = NULL;
	reader->is_started = false;
}

bool ctf_reader_refresh(struct ctf_reader *reader)
{
	if (reader->is_finished || (reader->catalog.horizon_ns != INT64_MAX &&
				    reader->catalog.horizon_ns > reader->end_ns))
		return false;
	AUTO(error_free) struct error *err = scan(reader, false);
	merge_gather_streams(reader);
	return !err;
}

static bool find_edge(struct ctf_reader *reader, bool (*edge_of)(struct stream *, int64_t *),
		      int64_t *time_ns)
{
	bool is_found = false, is_end = edge_of != stream_first_time;
	if (reader->ahead)
		ahead_stop(reader->ahead);
	reader->catalog.is_muted = true;
	vector_foreach(stream, &reader->catalog.streams) {
		int64_t edge_ns;
		if (edge_of(*stream, &edge_ns) && (!is_found || (edge_ns > *time_ns) == is_end)) {
			*time_ns = edge_ns;
			is_found = true;
		}
	}
	reader->catalog.is_muted = false;
	ctf_reader_seek(reader, reader->begin_ns, reader->end_ns);
	return is_found;
}

bool ctf_reader_start_time(struct ctf_reader *reader, int64_t *time_ns)
{
	return find_edge(reader, stream_first_time, time_ns);
}

bool ctf_reader_end_time(struct ctf_reader *reader, int64_t *time_ns)
{
	return find_edge(reader, stream_last_time, time_ns);
}

bool ctf_reader_stated_end(struct ctf_reader *reader, int64_t *time_ns)
{
	return find_edge(reader, stream_stated_end, time_ns);
}

int64_t ctf_reader_horizon(const struct ctf_reader *reader)
{
	return reader->catalog.horizon_ns;
}

uint64_t ctf_reader_place(const struct ctf_reader *reader)
{
	const struct stream *stream = reader->ahead ? ahead_stream(reader->ahead) : reader->taken;
	// Packets of one stream can have the same offset, in different files, but not at one time.
	uint64_t packet = hash_add(stream->event.stream->index, stream->packet.offset);
	return hash_add(hash_add(packet, stream->event.cycles), stream->event_bit);
}

uint64_t ctf_reader_bytes(const struct ctf_reader *reader)
{
	uint64_t bytes = 0;
	vector_foreach(file, &reader->catalog.files)
		bytes += (*file)->size;
	return bytes;
}

double ctf_reader_progress(const struct ctf_reader *reader)
{
	return reader->ahead ? ahead_progress(reader->ahead) : merge_progress(reader);
}

double merge_progress(const struct ctf_reader *reader)
{
	double behind = 0, all = (double)ctf_reader_bytes(reader);
	vector_foreach(file, &reader->catalog.files)
		behind += (double)(*file)->next_offset;
	vector_foreach(stream, &reader->players)
		behind -= (double)((*stream)->decoder.end - (*stream)->decoder.at) / 8;
	return all ? MAX(behind / all, 0) : 1;
}

const struct ctf_trace *ctf_reader_trace(const struct ctf_reader *reader, size_t index)
{
	return index < reader->catalog.traces.count ? &reader->catalog.traces.items[index]->public
						    : NULL;
}

const struct ctf_stream *ctf_reader_stream(const struct ctf_reader *reader, size_t index)
{
	return index < reader->catalog.streams.count ? &reader->catalog.streams.items[index]->public
						     : NULL;
}

const struct ctf_recording *ctf_reader_recording(const struct ctf_reader *reader, size_t index)
{
	return index < reader->catalog.recordings.count ? reader->catalog.recordings.items[index]
							: NULL;
}

void ctf_reader_warn(struct ctf_reader *reader, const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_VARARGS(format);
	catalog_tell(&reader->catalog, CTF_CAVEAT, NULL, "%s", message);
}
