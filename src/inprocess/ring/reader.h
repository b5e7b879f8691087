/* The recorder's side of one ring. Its position is private, so writers cannot move it. */
#pragma once

#include "inprocess/ring/layout.h"

#include <stdbool.h>
#include <stddef.h>

struct ring_reader {
	struct ring *ring;
	uint8_t *data;
	uint64_t stride; /* from one sub-buffer to the next */
	uint32_t subbuf_shift;
	uint32_t count_shift;
	bool has_nested_head;
	bool is_overwritten; /* writers do not wait for the tail */
	bool frees_memory;   /* of each sub-buffer, before handing it back */
	bool frees_nothing;  /* so that the ring can be read again */
	uint64_t position;
};

enum head_state {
	HEAD_READY,
	HEAD_BUSY,    /* a kernel writer is part way through; ask again later */
	HEAD_CORRUPT, /* no writer could have put it there */
};

/** Where the committed records end. */
enum head_state ring_reader_head(const struct ring_reader *reader, uint64_t *head);

/** The unread bytes before `head` in the current sub-buffer. Writers may still scribble on them. */
const uint8_t *ring_reader_peek(const struct ring_reader *reader, uint64_t head, size_t *size);

/** Mark bytes from ring_reader_peek() as read. A finished sub-buffer goes back to the writers. */
void ring_reader_advance(struct ring_reader *reader, size_t size);

/**
 * For a ring that is overwritten, the oldest position whose bytes no writer has begun to replace.
 * What was copied from there on before this call is sound.
 */
uint64_t ring_reader_oldest(const struct ring_reader *reader);
