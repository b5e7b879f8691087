/* A stream's way through its files: order, duplicates, damage, loss and seeking. */
#include "ctf/read/index_file.h"
#include "ctf/read/stream.h"

#include <inttypes.h>
#include <string.h>

#define MAX_DAMAGE_NOTICES_PER_FILE 10

void stream_add_file(struct stream *stream, struct stream_file *file)
{
	vector_push(&stream->files, file);
	struct stream_file **files = stream->files.items;
	size_t at = stream->files.count - 1;
	for (; at > 0 && packet_order_before(file->first, files[at - 1]->first); at--)
		files[at] = files[at - 1];
	files[at] = file;
	stream->public.path = files[0]->source->path;
	stream->finished_files = 0;
}

void stream_wake(struct stream *stream)
{
	// A waiting event may have been dated before the alignment covered its time.
	if (stream->has_event && stream->clock->alignment)
		stream->event.time_ns = ctf_clock_time_ns(stream->clock, stream->event.cycles);
	stream->is_waiting = false;
	stream->finished_files = 0;
	vector_foreach(file, &stream->files)
		(*file)->is_waiting = false;
}

void stream_tell_damage(struct stream *stream, struct stream_file *file, uint64_t offset,
			struct error *cause)
{
	bool is_news = !(stream->follows_damage && file->told_until) && offset >= file->told_until;
	if (is_news && !stream->catalog->is_muted) {
		file->told_until = offset + 1;
		if (++file->damage_count <= MAX_DAMAGE_NOTICES_PER_FILE)
			catalog_tell(stream->catalog, CTF_DAMAGE, stream->event.stream, "%s: %s%s",
				     file->source->path, cause->message,
				     file->damage_count == MAX_DAMAGE_NOTICES_PER_FILE
					     ? " (any more damage to this file is not listed)"
					     : "");
	}
	stream->follows_damage = true;
	error_free(cause);
}

static bool is_finished(const struct stream_file *file)
{
	return file->next_offset >= file->size || file->is_waiting;
}

/* Files overlap when snapshots do, so the next packet can be in any that has begun. */
static struct stream_file *earliest_file(struct stream *stream)
{
	struct stream_file *best = NULL;
	for (size_t i = stream->finished_files; i < stream->files.count; i++) {
		struct stream_file *file = stream->files.items[i];
		if (best && !packet_order_before(file->first, best->next))
			break;
		if (is_finished(file))
			stream->finished_files += i == stream->finished_files;
		else if (!best || packet_order_before(file->next, best->next))
			best = file;
	}
	return best;
}

/* Tell of the packet at the file's next_offset, and move that on to the next sound one. */
static void skip_damage(struct stream *stream, struct stream_file *file, struct error *cause)
{
	uint64_t offset = file->next_offset;
	file->next_offset = ctf_packet_search(stream->trace->metadata, file->source, file->size,
					      file->search_from);
	file->search_from = file->next_offset + 1;
	stream->follows_skip = true;
	if (file->next_offset < file->size)
		cause = error_wrap(
			cause, "packet at byte %" PRIu64 " (reading goes on at byte %" PRIu64 ")",
			offset, file->next_offset);
	else
		cause = error_wrap(cause, "packet at byte %" PRIu64, offset);
	stream_tell_damage(stream, file, offset, cause);
}

/* Move the file's next_offset past this packet. A cut one keeps the events that are there. */
static void step_over(struct stream *stream, struct stream_file *file, struct ctf_packet *packet)
{
	file->search_from = packet->offset + 1;
	if (packet->is_cut) {
		skip_damage(stream, file,
			    error_new(ERROR_CORRUPT, "claims %" PRIu64 " bytes, %" PRIu64 " remain",
				      packet->size, file->size - packet->offset));
		packet->content_bits =
			MIN(packet->content_bits, (file->next_offset - packet->offset) * 8);
		return;
	}
	file->next_offset += packet->size;
	if (file->next_offset == file->size && !stream->trace->is_growing && !file->told_until &&
	    !file->source->top_length && ctf_index_outruns(file->source->path, file->size))
		stream_tell_damage(stream, file, file->size,
				   error_new(ERROR_CORRUPT,
					     "the file ends at byte %" PRIu64
					     ", but its index lists more packets",
					     file->size));
}

static struct error *read_packet(struct stream *stream, const struct stream_file *file,
				 uint64_t offset, struct ctf_packet *packet)
{
	TRY(ctf_packet_read(&stream->packets, file->source, file->size, offset,
			    stream->decoder.cycles, packet));
	if (packet->class != stream->public.class)
		return error_new(ERROR_CORRUPT, "it belongs to another stream class");
	return NULL;
}

static bool is_duplicate(const struct ctf_packet *a, const struct ctf_packet *b)
{
	struct packet_order first = packet_order_of(a), second = packet_order_of(b);
	return a->size == b->size && a->end_cycles == b->end_cycles &&
	       memcmp(&first, &second, sizeof(first)) == 0;
}

static bool has_times(const struct stream *stream, const struct ctf_packet *packet)
{
	return stream->public.class->clock && ctf_packet_has(packet, CTF_ROLE_BEGIN) &&
	       ctf_packet_has(packet, CTF_ROLE_END);
}

/*
 * Whether its events are sure to lie between its times. After a crash, LTTng leaves the end at 0.
 */
static bool has_firm_times(const struct stream *stream, const struct ctf_packet *packet)
{
	return has_times(stream, packet) && stream->trace->packet_fault == PACKETS_ARE_EXACT &&
	       packet->roles.masks[CTF_ROLE_BEGIN] == UINT64_MAX &&
	       packet->roles.masks[CTF_ROLE_END] == UINT64_MAX && packet->end_cycles &&
	       packet->end_cycles >= packet->cycles;
}

static void note_loss(struct stream *stream, const struct ctf_packet *packet,
		      enum ctf_notice_kind kind, uint64_t count, uint64_t begin_cycles,
		      uint64_t end_cycles)
{
	struct ctf_notice loss = { .kind = kind,
				   .stream = stream->event.stream,
				   .count = count,
				   .has_times = has_times(stream, packet),

				   .begin_ns = ctf_clock_time_ns(stream->clock, begin_cycles),
				   .end_ns = ctf_clock_time_ns(stream->clock, end_cycles) };
	if (loss.has_times && (loss.begin_ns < stream->begin_ns || loss.end_ns > stream->end_ns)) {
		if (loss.end_ns < stream->begin_ns || loss.begin_ns > stream->end_ns)
			return;
		// There is no telling how much of it fell inside the range.
		loss.count = 0;
		loss.begin_ns = MAX(loss.begin_ns, stream->begin_ns);
		loss.end_ns = MIN(loss.end_ns, stream->end_ns);
	}
	stream->losses[stream->loss_count++] = loss;
}

/* How far a counter has gone since the previous packet. A narrow one may have wrapped. */
static uint64_t counter_step(const struct ctf_packet *previous, const struct ctf_packet *packet,
			     enum ctf_role role)
{
	return (packet->roles.values[role] - previous->roles.values[role]) &
	       packet->roles.masks[role];
}

static void note_losses(struct stream *stream, const struct ctf_packet *packet, bool follows_skip)
{
	const struct ctf_packet *previous = &stream->packet;
	uint64_t end_cycles = packet->end_cycles ?: packet->cycles;
	if (!stream->file) {
		if (packet->roles.values[CTF_ROLE_DISCARDED])
			note_loss(stream, packet, CTF_LOST_EVENTS, 0, packet->cycles, end_cycles);
		return;
	}
	uint64_t since = previous->end_cycles ?: packet->cycles;
	uint64_t events = counter_step(previous, packet, CTF_ROLE_DISCARDED);
	uint64_t packets = counter_step(previous, packet, CTF_ROLE_SEQUENCE);
	if (events)
		note_loss(stream, packet, CTF_LOST_EVENTS, events <= INT64_MAX ? events : 0, since,
			  end_cycles);
	if (packets > 1 && packets <= INT64_MAX && !follows_skip)
		note_loss(stream, packet, CTF_LOST_PACKETS, packets - 1, since, packet->cycles);
}

bool stream_guess_past_packet(struct stream *stream)
{
	struct catalog *catalog = stream->catalog;
	struct ctf_decoder *decoder = &stream->decoder;
	if (catalog->guess_room <= 0 || stream->last_cycles == UINT64_MAX ||
	    ctf_clock_time_ns(stream->clock, stream->last_cycles) > catalog->horizon_ns)
		return false;
	catalog->guess_room -= (int64_t)((decoder->end - decoder->at) / 8);
	decoder->at = decoder->limit = decoder->end;
	stream->event.cycles = stream->last_cycles;
	return true;
}

static void enter_packet(struct stream *stream, struct stream_file *file,
			 const struct ctf_packet *packet)
{
	struct ctf_decoder *decoder = &stream->decoder;
	stream->file = file;
	stream->packet = *packet;
	stream->is_packet_passed_on = false;
	stream->last_cycles = has_firm_times(stream, packet) ? packet->end_cycles : UINT64_MAX;
	decoder->cycles = packet->cycles;
	decoder->at = decoder->limit = packet->events_bit;
	decoder->end = packet->content_bits;

	if (ctf_packet_has(packet, CTF_ROLE_BEGIN) &&
	    ctf_clock_time_ns(stream->clock, packet->cycles) > stream->end_ns) {
		stream->is_past_range = true;
		if (stream->trace->packet_fault != PACKETS_BEGIN_LATE)
			decoder->end = decoder->at;
	}
	if (has_firm_times(stream, packet) &&
	    ctf_clock_time_ns(stream->clock, packet->end_cycles) < stream->begin_ns)
		decoder->end = decoder->at;
	if (decoder->at < decoder->end)
		stream_guess_past_packet(stream);
}

/* Go on in the packet at hand, if it was left unfinished or has no stated size and has grown. */
static bool resume_packet(struct stream *stream)
{
	struct ctf_packet *packet = &stream->packet;
	struct stream_file *file = stream->file;
	bool has_grown = packet->is_open_ended && file->next_offset < file->size;
	if (has_grown) {
		file->next_offset = file->size;
		packet->content_bits = (file->size - packet->offset) * 8;
	}
	if (!stream->is_paused && (!has_grown || stream->follows_damage))
		return false;
	stream->is_paused = false;
	stream->decoder.end = packet->content_bits;
	return true;
}

static void leave_packet(struct stream *stream)
{
	const struct ctf_packet *packet = &stream->packet;
	struct stream_file *file = stream->file;
	file->search_from = MAX(file->search_from, packet->offset + stream->decoder.at / 8);
	if (ctf_packet_has(packet, CTF_ROLE_END))
		stream->decoder.cycles = MAX(stream->decoder.cycles, packet->end_cycles);
}

/* Its events will be wanted too, so one read serves for both. The header's will report a failure.
 */
static void load_with_header(struct stream *stream, const struct stream_file *file)
{
	uint64_t size = MIN(stream->catalog->window_bytes, file->size - file->next_offset);
	if (ctf_window_holds(&stream->window, file->source, file->next_offset))
		return;
	error_free(ctf_window_load(&stream->window, file->source, file->next_offset, size, NULL));
	catalog_tick(stream->catalog, size);
}

bool stream_next_packet(struct stream *stream)
{
	if (stream->is_past_range || stream->is_waiting)
		return false;
	if (stream->file && resume_packet(stream))
		return true;
	if (stream->file)
		leave_packet(stream);

	for (struct stream_file *file; (file = earliest_file(stream));) {
		if (!stream->file && stream->begin_ns == INT64_MIN)
			load_with_header(stream, file);
		struct ctf_packet packet;
		AUTO(error_free)
		struct error *err = read_packet(stream, file, file->next_offset, &packet);
		if (packet.is_cut && stream->trace->is_growing) {
			file->is_waiting = true;
			continue;
		}
		if (err) {
			skip_damage(stream, file, TAKE(err));
			continue;
		}
		file->next = packet_order_of(&packet);
		if (earliest_file(stream) != file)
			continue;

		bool follows_skip = stream->follows_skip;
		stream->follows_damage = stream->follows_skip = false;
		step_over(stream, file, &packet);
		if (stream->file && stream->file != file && is_duplicate(&stream->packet, &packet))
			continue;
		note_losses(stream, &packet, follows_skip);
		enter_packet(stream, file, &packet);
		return true;
	}
	return false;
}

/*
 * Start two packets before the first that begins in the range: the one before it may reach into the
 * range, and the one before that gives the counters from which loss is reckoned.
 */
static void jump_by_index(struct stream *stream, struct stream_file *file)
{
	AUTO_INDEX struct ctf_index index = ctf_index_open(file->source->path);
	struct ctf_index_entry entry;
	uint64_t low = 0, high = index.count;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		if (ctf_index_read(&index, middle, &entry) &&
		    ctf_clock_time_ns(stream->clock, entry.begin_cycles) < stream->begin_ns)
			low = middle + 1;
		else
			high = middle;
	}
	if (low <= 2 || !ctf_index_read(&index, low - 2, &entry) || entry.offset >= file->size)
		return;

	struct ctf_packet packet;
	AUTO(error_free) struct error *err = read_packet(stream, file, entry.offset, &packet);
	if (!err && packet.roles.masks[CTF_ROLE_BEGIN] == UINT64_MAX &&
	    packet.cycles == entry.begin_cycles &&
	    ctf_clock_time_ns(stream->clock, packet.end_cycles) < stream->begin_ns)
		file->next_offset = file->search_from = entry.offset;
}

void stream_seek(struct stream *stream, int64_t begin_ns, int64_t end_ns)
{
	stream->begin_ns = begin_ns;
	stream->end_ns = end_ns;
	stream->file = NULL;
	stream->decoder.at = stream->decoder.limit = stream->decoder.end = 0;
	stream->decoder.cycles = 0;
	stream->event.cycles = 0;
	stream->event.time_ns = INT64_MIN;
	stream->has_event = stream->follows_damage = stream->follows_skip = false;
	stream->is_past_range = stream->is_paused = false;
	stream->loss_count = 0;
	stream_wake(stream);
	vector_foreach(file, &stream->files) {
		(*file)->next_offset = (*file)->search_from = 0;
		(*file)->next = (*file)->first;
		if (begin_ns != INT64_MIN)
			jump_by_index(stream, *file);
	}
}

bool stream_first_time(struct stream *stream, int64_t *time_ns)
{
	stream_seek(stream, INT64_MIN, INT64_MAX);
	if (!stream->public.class->clock || !stream_next_packet(stream))
		return false;
	*time_ns = ctf_clock_time_ns(stream->clock, stream->packet.cycles);
	if (ctf_packet_has(&stream->packet, CTF_ROLE_BEGIN))
		return true;
	do {
		stream->loss_count = 0;
		stream_advance(stream);
	} while (!stream->has_event && stream->loss_count);
	*time_ns = stream->event.time_ns;
	return stream->has_event;
}

bool stream_last_time(struct stream *stream, int64_t *time_ns)
{
	if (!stream->public.class->clock)
		return false;
	// No event is in this range, so the stream runs to its end by the shortest way.
	stream_seek(stream, INT64_MAX, INT64_MAX);
	do {
		stream->loss_count = 0;
		if (stream->has_event)
			stream_read_body(stream);
		stream_advance(stream);
	} while (stream->has_event || stream->loss_count);
	uint64_t cycles = stream->decoder.cycles;
	if (stream->trace->packet_fault == PACKETS_END_EARLY)
		cycles = MAX(stream->packet.cycles, stream->event.cycles);
	*time_ns = ctf_clock_time_ns(stream->clock, cycles);
	return stream->file;
}

bool stream_stated_end(struct stream *stream, int64_t *time_ns)
{
	stream_seek(stream, INT64_MAX, INT64_MAX);
	while (stream->public.class->clock && stream_next_packet(stream))
		stream->loss_count = 0;
	*time_ns = ctf_clock_time_ns(stream->clock,
				     MAX(stream->packet.cycles, stream->packet.end_cycles));
	return stream->file;
}
