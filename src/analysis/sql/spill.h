/*
 * A spill holds a query's temporary bytes, which are appended and then read back. They stay in
 * memory while they are few, and then go to an unnamed file.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

/** A zeroed one is empty. */
struct spill {
	struct text recent; /* the latest bytes, which are not in the file yet */
	uint64_t file_size;
	int fd;
	bool has_file;
};

void spill_fini(struct spill *spill);
struct error *spill_append(struct spill *spill, const void *bytes, size_t size);
struct error *spill_read(const struct spill *spill, uint64_t offset, void *bytes, size_t size);

static inline uint64_t spill_size(const struct spill *spill)
{
	return spill->file_size + spill->recent.length;
}
