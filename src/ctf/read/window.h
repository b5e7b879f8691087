/*
 * A stretch of a file, in memory. It is read and not mapped, so a file that shrinks cannot raise
 * SIGBUS, and memory does not grow with the file. No descriptor stays open, so the number of
 * streams has no limit.
 */
#pragma once

#include "ctf/read/source.h"

#include <stdint.h>

/** A zeroed window is empty. CTF_PADDING_BYTES that mean nothing follow its bytes. */
struct ctf_window {
	struct ctf_source *source;
	uint64_t offset;
	uint8_t *bytes;
	size_t length, capacity;
};

void ctf_window_fini(struct ctf_window *window);

/** Count an error in ctf_failed_reads() if it is the system's, and return it. It may be NULL. */
struct error *ctf_count_failure(struct error *err);

/** How many bytes of that file, from `offset` on, are in the window. */
static inline size_t ctf_window_holds(const struct ctf_window *window, struct ctf_source *source,
				      uint64_t offset)
{
	if (window->source != source || offset - window->offset >= window->length)
		return 0;
	return window->length - (offset - window->offset);
}

/**
 * Load exactly `size` bytes: from `nearby` if that has them, else from the file. `nearby` may be
 * NULL.
 */
struct error *ctf_window_load(struct ctf_window *window, struct ctf_source *source, uint64_t offset,
			      size_t size, const struct ctf_window *nearby);

/**
 * Make it longer with the bytes that `from` has straight after its own, up to the offset `end`. If
 * `from` has none of those, nothing happens.
 */
void ctf_window_extend(struct ctf_window *window, const struct ctf_window *from, uint64_t end);
