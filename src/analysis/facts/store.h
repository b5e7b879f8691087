/* A file that only grows, and that can be read while it is written. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct store {
	int fd;
	int os_errno;	  /* of the first read or write that failed */
	uint64_t flushed; /* bytes in the file */
	uint8_t *buffer;  /* what follows them */
	size_t buffered;
	size_t held_bytes; /* that its tracks have in memory */
};

/** Closes the file without flushing. */
void store_fini(struct store *store);

/** Gives the offset. */
uint64_t store_append(struct store *store, const void *bytes, size_t size);
void store_flush(struct store *store);

/** A copy, to be freed, with STORE_SLACK zeros after it. All zeros if it cannot be read. */
uint8_t *store_read(struct store *store, uint64_t offset, size_t size);

#define STORE_SLACK 64
