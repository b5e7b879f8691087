#include "ctf/write/stream_writer.h"

#include "base/os/clock.h"

#include <endian.h>

/*
 * A reader that seeks must decode a whole packet. A block of this size also stays in the CPU's
 * cache between being filled and being written.
 */
#define PACKET_SIZE ((size_t)256 << 10)

/* A stream is busy for a while after it has written so much in so short a time. */
#define BUSY_BYTES (4 << 20)
#define BUSY_WINDOW_NS (200 * NS_PER_MS)
/* With a journal, the caller holds on to its input until it is written, and so feels every stall.
 */
#define JOURNAL_BUSY_WINDOW_NS (20 * NS_PER_MS)
#define STAYS_BUSY_NS NS_PER_SEC

static size_t usual_capacity(const struct stream_writer *stream)
{
	return MIN(stream->file.files.size_limit ?: PACKET_SIZE, PACKET_SIZE);
}

static void use_block(struct stream_writer *stream, struct stream_block *block)
{
	if (stream->block && stream->block != block)
		stream_block_free(stream->block);
	stream->block = block;
	stream->cursor.at = stream->cursor.limit = block->bytes;
	stream->cursor.events = 0;
}

struct stream_writer *stream_writer_new(struct trace_writer *trace, uint32_t channel_id,
					struct stream_files files, uint32_t number)
{
	struct stream_writer *stream = NEW(struct stream_writer);
	stream->file.trace = trace;
	stream->file.files = files;
	stream->file.stream_number = number;
	stream->is_never_busy = files.size_limit; // padding could take a file past its limit
	stream->behind = write_behind_new(&stream->file);
	use_block(stream, stream_block_new(usual_capacity(stream)));
	stream->packet.magic = LAYOUT_PACKET_MAGIC;
	stream->packet.stream_id = channel_id;
	stream->packet.stream_instance_id = number;
	memcpy(stream->packet.uuid, trace_writer_uuid(trace), sizeof(stream->packet.uuid));
	return stream;
}

void stream_writer_free(struct stream_writer *stream)
{
	if (!stream)
		return;
	write_behind_free(stream->behind);
	stream_block_free(stream->block);
	free(stream);
}

void stream_writer_restart(struct stream_writer *stream)
{
	struct layout_packet *packet = &stream->packet;
	const uint8_t *uuid = trace_writer_uuid(stream->file.trace);
	stream->offset = stream->file.size = stream->file.index_size = stream->file.number = 0;
	stream->file.has_failed = false;
	if (memcmp(packet->uuid, uuid, sizeof(packet->uuid)) != 0) {
		memcpy(packet->uuid, uuid, sizeof(packet->uuid));
		packet->packet_seq_num = packet->events_discarded = stream->cursor.last_ns = 0;
	}
}

static void close_packet(struct stream_writer *stream)
{
	struct layout_packet *packet = &stream->packet;
	if (!stream->packet_start)
		return;
	packet->timestamp_end = stream->cursor.last_ns;
	packet->content_bits = packet->packet_bits = (stream->cursor.at - stream->packet_start) * 8;
	memcpy(stream->packet_start, packet, sizeof(*packet));
	vector_push(&stream->block->entries,
		    (struct layout_index_entry){
			    .offset = stream->packet_start -
				      stream->block->bytes /* until it is written */,
			    .packet_bits = htobe64(packet->packet_bits),
			    .content_bits = htobe64(packet->content_bits),
			    .timestamp_begin = htobe64(packet->timestamp_begin),
			    .timestamp_end = htobe64(packet->timestamp_end),
			    .events_discarded = htobe64(packet->events_discarded),
			    .stream_id = htobe64(packet->stream_id),
			    .stream_instance_id = htobe64(packet->stream_instance_id),
			    .packet_seq_num = htobe64(packet->packet_seq_num),
		    });
	packet->packet_seq_num++;
	stream->packet_start = NULL;
	stream->cursor.limit = stream->cursor.at;
}

/* CTF lets a packet be longer than its content. The next block then starts where direct I/O can. */
static void pad_last_packet(struct stream_writer *stream)
{
	struct stream_block *block = stream->block;
	struct layout_index_entry *entry = &block->entries.items[block->entries.count - 1];
	struct layout_packet *packet = (struct layout_packet *)(block->bytes + entry->offset);
	size_t padding = -(stream->offset + block->size) % DIRECT_ALIGNMENT;
	memset(block->bytes + block->size, 0, padding);
	block->size += padding;
	packet->packet_bits += padding * 8;
	entry->packet_bits = htobe64(packet->packet_bits);
}

static bool is_busy(struct stream_writer *stream, size_t size)
{
	if (stream->is_never_busy)
		return false;
	uint64_t now_ns = monotonic_ns();
	if (now_ns - stream->window_ns >
	    (stream->file.journal ? JOURNAL_BUSY_WINDOW_NS : BUSY_WINDOW_NS)) {
		stream->window_ns = now_ns;
		stream->window_bytes = 0;
	}
	stream->window_bytes += size;
	if (stream->window_bytes >= BUSY_BYTES)
		stream->busy_until_ns = now_ns + STAYS_BUSY_NS;
	return now_ns < stream->busy_until_ns;
}

void stream_writer_flush(struct stream_writer *stream)
{
	close_packet(stream);
	struct stream_block *block = stream->block, *next = NULL;
	block->size = stream->cursor.at - block->bytes;
	block->events = stream->cursor.events;
	block->bookmark = stream->bookmark;
	stream->flushed_position = stream->bookmark.position;
	if (!block->size) {
		write_behind_skip_to(stream->behind, stream->bookmark);
		if (!block->is_huge || is_busy(stream, 0))
			return;
	} else {
		if (is_busy(stream, block->size))
			next = write_behind_take_huge(stream->behind);
		if (next || block->is_huge)
			pad_last_packet(stream);
		stream->offset += block->size;
		stream->block = write_behind_put(stream->behind, block);
	}
	if (!next && stream->block && !stream->block->is_huge)
		next = stream->block;
	use_block(stream, next ?: stream_block_new(usual_capacity(stream)));
}

static void open_packet(struct stream_writer *stream, uint64_t time_ns, size_t size)
{
	struct packet_cursor *cursor = &stream->cursor;
	close_packet(stream);
	size += sizeof(struct layout_packet);
	if (size > stream->block->capacity - (cursor->at - stream->block->bytes))
		stream_writer_flush(stream);
	if (size > stream->block->capacity)
		use_block(stream, stream_block_new(size));
	size_t used = cursor->at - stream->block->bytes;
	if (!used)
		stream->block->begin_ns = time_ns;
	stream->packet_start = cursor->at;
	cursor->limit = cursor->at + MIN(stream->block->capacity - used, MAX(size, PACKET_SIZE));
	cursor->at += sizeof(struct layout_packet);
	stream->packet.timestamp_begin = cursor->last_ns = time_ns;
}

uint8_t *stream_writer_begin_event(struct stream_writer *stream, uint32_t id, uint64_t time_ns,
				   size_t size)
{
	struct packet_cursor *cursor = &stream->cursor;
	struct layout_extended_event header = { LAYOUT_EXTENDED_ID, id, time_ns };
	if (size + sizeof(header) > (size_t)(cursor->limit - cursor->at))
		open_packet(stream, time_ns, size + sizeof(header));
	return packet_takes_compact(cursor, id, time_ns, size)
		       ? packet_begin_compact(cursor, id, time_ns)
		       : mempcpy(cursor->at, &header, sizeof(header));
}

void event_header_change_id(uint8_t *header, uint32_t id)
{
	struct layout_compact_event *compact = (struct layout_compact_event *)header;
	if (compact->id == LAYOUT_EXTENDED_ID)
		((struct layout_extended_event *)header)->id = id;
	else if (id < LAYOUT_EXTENDED_ID)
		compact->id = id;
}

void stream_writer_set_cpu(struct stream_writer *stream, uint32_t cpu)
{
	if (cpu != stream->packet.cpu_id)
		close_packet(stream);
	stream->packet.cpu_id = cpu;
}

void stream_writer_skip_packets(struct stream_writer *stream, uint64_t count, uint64_t time_ns)
{
	if (!stream->packet_start && !stream->packet.packet_seq_num)
		open_packet(stream, time_ns, 0);
	close_packet(stream);
	stream->packet.packet_seq_num += count;
}

/* An empty packet carries the loss, since readers place it between the ends of two packets. */
void stream_writer_add_loss(struct stream_writer *stream, uint64_t count, uint64_t from_ns,
			    uint64_t to_ns)
{
	// Readers also take a count in the very first packet to be unknown.
	if (!stream->packet_start &&
	    (!stream->packet.packet_seq_num || from_ns > stream->cursor.last_ns))
		open_packet(stream, from_ns, 0);
	open_packet(stream, from_ns, 0);
	stream->packet.events_discarded += count;
	stream->cursor.last_ns = to_ns;
	close_packet(stream);
}
