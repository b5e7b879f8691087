/* The merge of all streams into one sequence. */
#include "ctf/reader.h"

#include "ctf/stream.h"
#include "ctf/tournament.h"

#include <string.h>

/* The streams share this much for their windows. A window that fits the cache is the fastest. */
#define ALL_WINDOWS_BYTES (16 << 20)
#define MIN_WINDOW_BYTES (4 << 10)
#define MAX_WINDOW_BYTES (128 << 10)

struct ctf_reader {
	tournament_key winner;
	VECTOR(tournament_key) tree;
	VECTOR(struct stream *) players; /* in the order that breaks ties */
	bool winner_is_taken;		 /* its event has been handed out */
	bool is_started;
	bool is_finished; /* the last scan found every trace complete */
	bool has_told_clocks;
	int64_t horizon_ns; /* a later event must wait: an earlier one may yet be written */
	int64_t begin_ns, end_ns;
	struct catalog catalog;
};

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

static ALWAYS_INLINE tournament_key key_of(const struct stream *stream, uint64_t player)
{
	int64_t time_ns = stream->event.time_ns;
	if (likely(stream->has_event && !stream->loss_count))
		return tournament_key_of(time_ns, player);
	if (!stream->loss_count)
		return tournament_key_of(INT64_MAX, player | TOURNAMENT_OUT);

	const struct ctf_notice *loss = &stream->losses[0];
	if (loss->has_times && (!stream->has_event || loss->begin_ns < time_ns))
		time_ns = loss->begin_ns;
	return tournament_key_of(time_ns, player);
}

static int64_t find_horizon(const struct catalog *catalog)
{
	int64_t horizon_ns = INT64_MAX;
	vector_foreach(stream, &catalog->streams) {
		const struct recording *recording = (*stream)->trace->recording;
		int64_t complete_ns;
		if (catalog->options.follow && recording && recording->is_live &&
		    !__builtin_add_overflow((*stream)->clock->offset_ns, recording->complete_ns,
					    &complete_ns))
			horizon_ns = MIN(horizon_ns, complete_ns);
	}
	return horizon_ns;
}

/* Bring new and drained streams to their next event, and hold the tournament anew. */
static void gather_streams(struct ctf_reader *reader)
{
	struct catalog *catalog = &reader->catalog;
	size_t count = catalog->streams.count;
	while (reader->players.count < count) {
		struct stream *stream = catalog->streams.items[reader->players.count];
		stream_seek(stream, MAX(reader->begin_ns, stream->trace->begin_ns),
			    MIN(reader->end_ns, stream->trace->end_ns));
		vector_push(&reader->players, stream);
	}
	reader->is_started = true;
	reader->winner_is_taken = false;
	reader->winner = tournament_key_of(INT64_MAX, TOURNAMENT_OUT);
	if (!count)
		return;

	qsort(reader->players.items, count, sizeof(struct stream *), compare_streams);
	check_clocks(reader);
	vector_reserve(&reader->tree, 2 * count);
	for (size_t i = 0; i < count; i++) {
		struct stream *stream = reader->players.items[i];
		stream_wake(stream);
		if (!stream->has_event && !stream->loss_count)
			stream_advance(stream);
		reader->tree.items[count + i] = key_of(stream, i);
	}
	reader->winner = tournament_build(reader->tree.items, count, 1);
}

static struct error *scan(struct ctf_reader *reader, bool is_first)
{
	struct catalog *catalog = &reader->catalog;
	TRY(catalog_scan(catalog, is_first));
	size_t share = ALL_WINDOWS_BYTES / MAX(catalog->streams.count, 1);
	catalog->window_bytes = MAX(MIN(share, MAX_WINDOW_BYTES), MIN_WINDOW_BYTES);
	reader->horizon_ns = find_horizon(catalog);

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

void ctf_reader_close(struct ctf_reader *reader)
{
	catalog_fini(&reader->catalog);
	vector_fini(&reader->players);
	vector_fini(&reader->tree);
	free(reader);
}

static COLD void tell_loss(struct stream *stream)
{
	catalog_notify(stream->catalog, &stream->losses[0]);
	stream->losses[0] = stream->losses[1];
	if (!--stream->loss_count && !stream->has_event)
		stream_advance(stream);
}

static ALWAYS_INLINE void replay(struct ctf_reader *reader, uint64_t player)
{
	reader->winner = tournament_replay(reader->tree.items, reader->players.count, player,
					   key_of(reader->players.items[player], player));
}

const struct ctf_event *ctf_reader_next(struct ctf_reader *reader)
{
	if (unlikely(!reader->is_started))
		gather_streams(reader);
	for (;;) {
		uint64_t player = (uint64_t)reader->winner;
		if (likely(reader->winner_is_taken)) {
			stream_advance(reader->players.items[player]);
			replay(reader, player);
			player = (uint64_t)reader->winner;
		}
		reader->winner_is_taken = false;
		if (unlikely(player & TOURNAMENT_OUT ||
			     tournament_time(reader->winner) > reader->horizon_ns))
			return NULL;

		struct stream *stream = reader->players.items[player];
		if (unlikely(stream->loss_count)) {
			tell_loss(stream);
			replay(reader, player);
			continue;
		}
		reader->winner_is_taken = true;
		if (likely(stream_finish_event(stream)))
			return &stream->event;
	}
}

void ctf_reader_seek(struct ctf_reader *reader, int64_t begin_ns, int64_t end_ns)
{
	reader->begin_ns = begin_ns;
	reader->end_ns = end_ns;
	reader->players.count = 0;
	reader->is_started = false;
}

bool ctf_reader_refresh(struct ctf_reader *reader)
{
	if (reader->is_finished ||
	    (reader->horizon_ns != INT64_MAX && reader->horizon_ns > reader->end_ns))
		return false;
	AUTO(error_free) struct error *err = scan(reader, false);
	gather_streams(reader);
	return !err;
}

bool ctf_reader_start_time(struct ctf_reader *reader, int64_t *time_ns)
{
	bool is_found = false;
	reader->catalog.is_muted = true;
	vector_foreach(stream, &reader->catalog.streams) {
		int64_t first_ns;
		if (stream_first_time(*stream, &first_ns) && (!is_found || first_ns < *time_ns)) {
			*time_ns = first_ns;
			is_found = true;
		}
	}
	reader->catalog.is_muted = false;
	ctf_reader_seek(reader, reader->begin_ns, reader->end_ns);
	return is_found;
}

double ctf_reader_progress(const struct ctf_reader *reader)
{
	double behind = 0, all = 0;
	vector_foreach(file, &reader->catalog.files) {
		behind += (double)(*file)->next_offset;
		all += (double)(*file)->size;
	}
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
