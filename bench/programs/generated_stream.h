/*
 * What the generators of large traces share: seeded random numbers, and a writer of CTF streams and
 * their index files, in the layout that bench/big_trace.py declares.
 */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	START_NS = 1000000000,
	PACKET_BYTES = 512 << 10,
	PACKET_MAX_NS = 100000000,
	EVENT_MAX_BYTES = 256,
};

struct __attribute__((packed)) packet_head {
	uint32_t magic;
	uint8_t uuid[16];
	uint32_t stream_class;
	uint64_t stream, begin_ns, end_ns, content_bits, packet_bits, sequence, discarded;
	uint32_t cpu;
};

struct stream {
	struct packet_head head;
	FILE *file, *index;
	char *end;
	char body[PACKET_BYTES];
};

/* The stream that the fields of the current event go to. */
static struct stream *current;
static uint64_t seed = 1;

#define PUT(type, value) (current->end = mempcpy(current->end, &(type){ value }, sizeof(type)))
#define PUT_BYTES(bytes, size) (current->end = mempcpy(current->end, bytes, size))
#define PUT_TEXT(...) (current->end += sprintf(current->end, __VA_ARGS__) + 1)

static inline uint32_t random_below(uint32_t limit)
{
	seed = seed * 6364136223846793005U + 1442695040888963407U;
	return (seed >> 32) * limit >> 32;
}

static inline void check_written(int is_written)
{
	if (!is_written) {
		perror("writing the trace");
		exit(1);
	}
}

/* Every byte of the trace's UUID is `uuid_byte`. */
static inline struct stream *stream_open(const char *folder, const char *channel, int cpu,
					 uint8_t uuid_byte, uint32_t stream_class)
{
	const uint32_t index_head[] = { htobe32(0xc1f1dcc1), htobe32(1), htobe32(1), htobe32(72) };
	struct stream *stream = calloc(1, sizeof(*stream));
	char path[4096];
	check_written(stream != NULL);
	stream->head = (struct packet_head){ .magic = 0xc1fc1fc1,
					     .stream_class = stream_class,
					     .stream = cpu,
					     .begin_ns = START_NS,
					     .end_ns = START_NS,
					     .cpu = cpu };
	memset(stream->head.uuid, uuid_byte, sizeof(stream->head.uuid));
	stream->end = stream->body;
	snprintf(path, sizeof(path), "%s/%s_%d", folder, channel, cpu);
	stream->file = fopen(path, "w");
	snprintf(path, sizeof(path), "%s/index/%s_%d.idx", folder, channel, cpu);
	stream->index = fopen(path, "w");
	check_written(stream->file && stream->index &&
		      fwrite(index_head, sizeof(index_head), 1, stream->index));
	return stream;
}

static inline void stream_end_packet(struct stream *stream)
{
	struct packet_head *head = &stream->head;
	size_t size = stream->end - stream->body;
	head->content_bits = head->packet_bits = 8 * (sizeof(*head) + size);
	uint64_t entry[] = { ftell(stream->file), head->packet_bits, head->content_bits,
			     head->begin_ns,	  head->end_ns,	     head->discarded,
			     head->stream_class,  head->stream,	     head->sequence };
	for (size_t i = 0; i < sizeof(entry) / sizeof(*entry); i++)
		entry[i] = htobe64(entry[i]);
	check_written(fwrite(entry, sizeof(entry), 1, stream->index) &&
		      fwrite(head, sizeof(*head), 1, stream->file) &&
		      fwrite(stream->body, 1, size, stream->file) == size);
	head->sequence++;
	head->begin_ns = head->end_ns;
	stream->end = stream->body;
}

/* Write an event's header, whose time has 32 bits, so a stream's events are under 4 s apart. */
static inline void stream_begin_event(struct stream *stream, uint16_t id, uint64_t now_ns)
{
	if (stream->end - stream->body > PACKET_BYTES - EVENT_MAX_BYTES ||
	    stream->head.end_ns - stream->head.begin_ns > PACKET_MAX_NS)
		stream_end_packet(stream);
	stream->head.end_ns = now_ns;
	current = stream;
	PUT(uint16_t, id);
	PUT(uint32_t, now_ns);
}

static inline void stream_close(struct stream *stream)
{
	stream_end_packet(stream);
	check_written(fclose(stream->file) == 0 && fclose(stream->index) == 0);
	free(stream);
}

/* The fields of `tracelight:frame`. */
static inline void put_frame(int id)
{
	PUT(uint64_t, id);
	PUT_TEXT("function_%d", id);
	PUT_TEXT("/src/server/part_%d.c", id % 40);
	PUT(uint32_t, id);
}

/* The fields of `tracelight:stack`, for a tree whose depth grows with the logarithm of its size. */
static inline void put_stack(int id, int functions)
{
	PUT(uint64_t, id);
	PUT(uint64_t, id == 1 ? 0 : 1 + (id - 2) / 2 + random_below((id - 2) / 4 + 1));
	PUT(uint64_t, 1 + random_below(functions));
}
