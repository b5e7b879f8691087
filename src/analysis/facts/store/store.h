/*
 * A store is an append-only file of byte blocks, each found again by its offset and size. The
 * timeline and each table of facts keep their bulk data in one, so that memory does not grow with
 * the trace. Blocks can be read back while others are still being appended.
 *
 * I/O errors are not returned: the first is kept in `os_errno`, for the owner to check when it
 * suits. Use a store from one thread at a time.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** This decides how much of a disk it may take. A recording may be writing to the same one. */
enum store_need {
	STORE_FOR_LATER, /* it is only for the cache, and leaves a reserve */
	/* These two move to the temporary folder when they have no more room. */
	STORE_HELPS_NOW, /* it makes this question quicker, and leaves as much as it takes */
	STORE_NEEDED,	 /* there is no answer without it */
};

struct store {
	int fd;
	int os_errno; /* of the first read or write that failed */
	enum store_need need;
	bool is_temporary;
	uint64_t flushed;  /* bytes in the file */
	uint64_t checksum; /* of those */
	uint8_t *buffer;   /* appended bytes that are not in the file yet */
	size_t buffered;
	size_t held_bytes; /* what the timeline's tracks have in memory, and not yet here */
};

/** Closes the file without flushing. */
void store_fini(struct store *store);

/** Returns the offset at which the bytes can be read back, which is a multiple of 8. */
uint64_t store_append(struct store *store, const void *bytes, size_t size);
void store_flush(struct store *store);

/**
 * Returns a copy, which the caller frees. STORE_SLACK zeros follow it, so that a decoder can safely
 * read a little too far. After a read error it is all zeros.
 */
uint8_t *store_read(struct store *store, uint64_t offset, size_t size);

#define STORE_SLACK 64

/** The checksum of a file is the sum of those of its parts. All are whole 8-byte words. */
uint64_t store_checksum(uint64_t offset, const void *bytes, size_t size);
