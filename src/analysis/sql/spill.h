/* Bytes that are written once and read back: in memory while few, then in a file with no name. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

/** A zeroed one is empty. */
struct spool {
	struct text recent; /* what follows the file */
	uint64_t file_size;
	int fd; /* once file_size is not 0 */
};

void spool_fini(struct spool *spool);
struct error *spool_append(struct spool *spool, const void *bytes, size_t size);
struct error *spool_read(const struct spool *spool, uint64_t offset, void *bytes, size_t size);

static inline uint64_t spool_size(const struct spool *spool)
{
	return spool->file_size + spool->recent.length;
}
