/* The stream writers of writer.h: packets, their files and indexes, and the journal. */
#include "base/os/files.h"
#include "ctf/write/writer.h"

#include <endian.h>
#include <inttypes.h>
#include <sys/stat.h>

/* Small enough to stay in the cache between being filled and being written. */
#define BUFFER_SIZE (256 << 10)

struct stream_writer *stream_writer_new(struct trace_writer *trace, uint32_t channel_id,
					struct stream_files files, uint32_t number)
{
	struct stream_writer *stream = NEW(struct stream_writer);
	stream->trace = trace;
	stream->files = files;
	stream->capacity = files.size_limit ? MIN(files.size_limit, BUFFER_SIZE) : BUFFER_SIZE;
	stream->at = stream->limit = stream->buffer = xmalloc(BUFFER_SIZE + STREAM_WRITER_SLACK);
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
	vector_fini(&stream->entries);
	free(stream->buffer);
	free(stream);
}

void stream_writer_restart(struct stream_writer *stream)
{
	struct layout_packet *packet = &stream->packet;
	stream->file_size = stream->index_size = stream->file_number = 0;
	if (memcmp(packet->uuid, trace_writer_uuid(stream->trace), sizeof(packet->uuid)) != 0) {
		memcpy(packet->uuid, trace_writer_uuid(stream->trace), sizeof(packet->uuid));
		packet->packet_seq_num = packet->events_discarded = stream->last_ns = 0;
	}
}

static void close_packet(struct stream_writer *stream)
{
	struct layout_packet *packet = &stream->packet;
	if (!stream->packet_start)
		return;
	packet->timestamp_end = stream->last_ns;
	packet->content_bits = packet->packet_bits = (stream->at - stream->packet_start) * 8;
	memcpy(stream->packet_start, packet, sizeof(*packet));
	vector_push(
		&stream->entries,
		(struct layout_index_entry){
			.offset = stream->packet_start - stream->buffer /* until it is written */,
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
	stream->limit = stream->at;
}

/* `file_count` is as in a journal. */
static char *name_of(const char *channel_name, uint64_t stream_number, uint64_t file_count,
		     bool is_index)
{
	char number[24] = "";
	if (file_count)
		snprintf(number, sizeof(number), "_%" PRIu64, file_count - 1);
	return xasprintf("%s%s_%" PRIu64 "%s%s", is_index ? "index/" : "", channel_name,
			 stream_number, number, is_index ? ".idx" : "");
}

static char *file_name(const struct stream_writer *stream, uint64_t file_number, bool is_index)
{
	return name_of(stream->files.channel_name, stream->packet.stream_instance_id,
		       stream->files.size_limit ? file_number + 1 : 0, is_index);
}

/* A journal is read after its writer has died, so only the compiler could reorder the stores. */
static void announce_write(const struct stream_writer *stream, size_t size)
{
	volatile struct stream_journal *journal = stream->journal;
	if (!journal)
		return;
	journal->next = stream->bookmark;
	journal->stream_number = stream->packet.stream_instance_id;
	journal->file_count = stream->files.size_limit ? stream->file_number + 1 : 0;
	journal->begin = stream->file_size;
	journal->end = stream->file_size + size;
}

static void end_write(volatile struct stream_journal *journal, struct stream_bookmark reached)
{
	if (!journal)
		return;
	journal->saved = reached;
	journal->end = 0;
}

struct stream_bookmark stream_journal_settle(struct stream_journal *journal, const char *folder,
					     const char *channel_name, bool may_repair)
{
	struct stream_journal last = *journal;
	if (!last.end)
		return last.saved;
	AUTO_FREE char *name = name_of(channel_name, last.stream_number, last.file_count, false);
	AUTO_FREE char *index_name =
		name_of(channel_name, last.stream_number, last.file_count, true);
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_FREE char *index = xasprintf("%s/%s", folder, index_name);
	struct stat file;
	bool exists = lstat(path, &file) == 0 && S_ISREG(file.st_mode);
	bool is_whole = exists && (uint64_t)file.st_size >= last.end;
	if (may_repair && exists) {
		private_remove(index); // it may lack the last packets, and readers can do without
		AUTO_CLOSE int fd = private_open(AT_FDCWD, path, O_WRONLY | O_NONBLOCK);
		if (!is_whole && (uint64_t)file.st_size >= last.begin)
			(void)!(last.begin ? ftruncate(fd, (off_t)last.begin)
					   : private_remove(path));
	}
	return is_whole ? last.next : last.saved;
}

static void begin_next_file(struct stream_writer *stream)
{
	stream->file_size = stream->index_size = 0;
	stream->file_number++;
	if (!stream->files.count_limit || stream->file_number < stream->files.count_limit)
		return;
	for (int is_index = 0; is_index < 2; is_index++) {
		AUTO_FREE char *oldest = file_name(
			stream, stream->file_number - stream->files.count_limit, is_index);
		trace_writer_truncate(stream->trace, oldest, 0);
	}
}

static bool write_index(struct stream_writer *stream, uint64_t buffer_offset)
{
	AUTO_FREE char *name = file_name(stream, stream->file_number, true);
	vector_foreach(entry, &stream->entries)
		entry->offset = htobe64(buffer_offset + entry->offset);
	AUTO_TEXT struct text bytes = { 0 };
	struct layout_index_header header = { htobe32(LAYOUT_INDEX_MAGIC), htobe32(1), htobe32(1),
					      htobe32(sizeof(struct layout_index_entry)) };
	if (!stream->index_size)
		text_append(&bytes, &header, sizeof(header));
	text_append(&bytes, stream->entries.items,
		    stream->entries.count * sizeof(struct layout_index_entry));
	return trace_writer_append(stream->trace, name, &stream->index_size, bytes.bytes,
				   bytes.length);
}

void stream_writer_flush(struct stream_writer *stream)
{
	close_packet(stream);
	if (stream->at == stream->buffer)
		return end_write(stream->journal, stream->bookmark);

	size_t size = stream->at - stream->buffer;
	if (stream->files.size_limit && stream->file_size &&
	    stream->file_size + size > stream->files.size_limit)
		begin_next_file(stream);
	AUTO_FREE char *name = file_name(stream, stream->file_number, false);
	uint64_t old_size = stream->file_size;
	trace_writer_flush(stream->trace);
	announce_write(stream, size);
	if (trace_writer_append(stream->trace, name, &stream->file_size, stream->buffer, size)) {
		if (write_index(stream, old_size)) {
			stream->written_events += stream->buffered_events;
			stream->written_bytes += size;
		} else {
			stream->file_size = old_size;
			trace_writer_truncate(stream->trace, name, old_size);
		}
	}
	end_write(stream->journal, stream->bookmark);
	stream->buffered_events = stream->entries.count = 0;
	stream->at = stream->limit = stream->buffer;
}

void stream_writer_open_packet(struct stream_writer *stream, uint64_t time_ns, size_t size)
{
	close_packet(stream);
	size += sizeof(struct layout_packet);
	if (size > stream->capacity - (stream->at - stream->buffer))
		stream_writer_flush(stream);
	if (size > stream->capacity) {
		free(stream->buffer);
		stream->capacity = size;
		stream->at = stream->buffer = xmalloc(size + STREAM_WRITER_SLACK);
	}
	stream->packet_start = stream->at;
	stream->at += sizeof(struct layout_packet);
	stream->limit = stream->buffer + stream->capacity;
	stream->packet.timestamp_begin = stream->last_ns = time_ns;
}

void stream_writer_change_id(struct stream_writer *stream, uint32_t id)
{
	struct layout_compact_event *compact = (struct layout_compact_event *)stream->at;
	if (compact->id == LAYOUT_EXTENDED_ID)
		((struct layout_extended_event *)stream->at)->id = id;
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
		stream_writer_open_packet(stream, time_ns, 0);
	close_packet(stream);
	stream->packet.packet_seq_num += count;
}

/* An empty packet carries the loss, since readers place it between the ends of two packets. */
void stream_writer_add_loss(struct stream_writer *stream, uint64_t count, uint64_t from_ns,
			    uint64_t to_ns)
{
	// Readers also take a count in the very first packet to be unknown.
	if (!stream->packet_start && (!stream->packet.packet_seq_num || from_ns > stream->last_ns))
		stream_writer_open_packet(stream, from_ns, 0);
	stream_writer_open_packet(stream, from_ns, 0);
	stream->packet.events_discarded += count;
	stream->last_ns = to_ns;
	close_packet(stream);
}
