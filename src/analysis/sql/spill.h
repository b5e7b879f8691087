/* Bytes that are written once and read back: in memory while few, then in a file with no name. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

/** A zeroed one is empty. */
struct spill {
	struct text recent; /* what follows the file */
	uint64_t file_size;
	int fd; /* once file_size is not 0 */
};

void spill_fini(struct spill *spill);
struct error *spill_append(struct spill *spill, const void *bytes, size_t size);
struct error *spill_read(const struct spill *spill, uint64_t offset, void *bytes, size_t size);

static inline uint64_t spill_size(const struct spill *spill)
{
	return spill->file_size + spill->recent.length;
}
