#include "inprocess/ring/plain_writer.h"

#include <string.h>
#include <sys/mman.h>

bool plain_writer_init(struct plain_writer *writer, struct ring_shape shape, uint32_t cpu)
{
	void *data = mmap(NULL, shape_ring_size(shape), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (data != MAP_FAILED)
		*writer = (struct plain_writer){ .data = data, .shape = shape, .cpu = cpu };
	return data != MAP_FAILED;
}

void plain_writer_fini(struct plain_writer *writer)
{
	if (writer->data)
		munmap(writer->data, shape_ring_size(writer->shape));
}

static void append(struct plain_writer *writer, const void *header, size_t header_size,
		   const void *body, size_t body_size)
{
	uint8_t *to = writer->data + (writer->ring.head & (shape_ring_size(writer->shape) - 1));
	memcpy(mempcpy(to, header, header_size), body, body_size);
	writer->ring.head += RECORD_STEP(header_size + body_size);
}

void plain_writer_lose(struct plain_writer *writer, uint64_t count)
{
	writer->ring.lost += count;
	// The next record is then announced, with the new count, which places the loss in time.
	writer->announced.pid = -1;
}

bool plain_writer_write(struct plain_writer *writer, const struct identity *identity,
			struct record header, const void *body)
{
	struct announcement announcement = { .size = sizeof(announcement) + sizeof(*identity),
					     .class_id = RECORD_ANNOUNCEMENT,
					     .lost = writer->ring.lost,
					     .cpu = writer->cpu };
	uint64_t subbuf_size = shape_subbuf_size(writer->shape);
	uint64_t needed = announcement.size + RECORD_STEP(header.size) + SUBBUF_RESERVE;
	if (needed > subbuf_size) {
		plain_writer_lose(writer, 1);
		return false;
	}
	uint64_t used = writer->ring.head & (subbuf_size - 1);
	bool is_finished = used + needed > subbuf_size;
	if (is_finished) {
		append(writer, &(struct record){ .class_id = RECORD_PADDING }, sizeof(header), "",
		       0);
		writer->ring.head = ALIGN_UP(writer->ring.head, subbuf_size);
	}
	if (!used || is_finished || memcmp(&writer->announced, identity, sizeof(*identity)) != 0) {
		writer->announced = *identity;
		append(writer, &announcement, sizeof(announcement), identity, sizeof(*identity));
	}
	append(writer, &header, sizeof(header), body, header.size - sizeof(header));
	return is_finished;
}
