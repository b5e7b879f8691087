/*
 * The recorder's side of one ring. Reading has three steps: ask where the committed records end,
 * peek at the unread bytes of one sub-buffer and iterate over their records, and advance past them.
 *
 * Programs can write anything into a ring at any time, so nothing in it is trusted. The reader
 * keeps its position in private memory, and the iterator checks each record's size on a private
 * copy.
 */
#pragma once

#include "base/compiler.h"
#include "inprocess/ring/geometry.h"

#include <stdbool.h>
#include <stddef.h>

struct ring_reader {
	struct ring *ring;
	const struct ring_places *places; /* NULL if it has no table */
	uint8_t *data;
	uint64_t stride; /* from one sub-buffer to the next */
	uint32_t subbuf_shift;
	uint32_t count_shift;
	bool has_nested_head;
	bool is_overwritten; /* writers do not wait for the tail */
	bool frees_memory;   /* of each sub-buffer, before handing it back */
	bool keeps_subbufs;  /* until ring_reader_release(), and not only until they are read */
	uint64_t position;
	uint64_t released; /* sub-buffers, in all */
};

/** At the start of a ring whose sub-buffers lie side by side. */
struct ring_reader ring_reader_over(struct ring *ring, uint8_t *data, struct ring_shape shape);

enum head_state {
	HEAD_READY,
	HEAD_BUSY,    /* a kernel writer is part way through; ask again later */
	HEAD_CORRUPT, /* no writer could have put it there */
};

/** Where the committed records end. */
enum head_state ring_reader_head(const struct ring_reader *reader, uint64_t *head);

/** The unread bytes before `head` in the current sub-buffer. Programs can still change them. */
const uint8_t *ring_reader_peek(const struct ring_reader *reader, uint64_t head, size_t *size);

/** Mark bytes from ring_reader_peek() as read. A finished sub-buffer goes back to the writers. */
void ring_reader_advance(struct ring_reader *reader, size_t size);

/** Give the writers back each sub-buffer that ends by `position`, and has been read. */
void ring_reader_release(struct ring_reader *reader, uint64_t position);

/**
 * For a ring that is overwritten, the oldest position whose bytes no writer has begun to replace.
 * What was copied from there on before this call is sound.
 */
uint64_t ring_reader_oldest(const struct ring_reader *reader);

/* Steps through the records in the bytes from ring_reader_peek(), or in a copy of them. */
struct record_iterator {
	const uint8_t *next, *end;
	const uint8_t *record; /* the current one, from the start of its header */
	struct record header;  /* a private copy of that header, whose size has been checked */
	bool is_corrupt;       /* the iteration ended at a record with an impossible size */
};

/** A header is read whole, so the 8 bytes after the last must be readable. */
static ALWAYS_INLINE struct record_iterator record_iterator_over(const uint8_t *bytes, size_t size)
{
	return (struct record_iterator){ .next = bytes, .end = bytes + size };
}

/** Step to the next event or announcement. False at the end, at padding, or at corruption. */
static ALWAYS_INLINE bool record_iterator_next(struct record_iterator *records)
{
	if (unlikely(records->next >= records->end))
		return false;
	// Volatile, so that the size which is checked is also the size which is used.
	const volatile struct record *shared = (const struct record *)records->next;
	struct record header = { shared->size, shared->class_id, shared->time };
	if (unlikely(header.class_id == RECORD_PADDING))
		return false;
	if (unlikely(header.size < sizeof(header) ||
		     RECORD_STEP(header.size) > (size_t)(records->end - records->next))) {
		records->is_corrupt = true;
		return false;
	}
	records->header = header;
	records->record = records->next;
	records->next += RECORD_STEP(header.size);
	return true;
}
