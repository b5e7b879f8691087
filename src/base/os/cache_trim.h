/*
 * Keeps a large trace from filling the file cache as it is written. New pages of that cache cost
 * more than all the rest of the work, so what lies well behind a file's end is written back and its
 * pages are dropped, for the next writes to reuse.
 *
 * Other threads wait for the disk. While it is behind, ranges are passed over and stay in the
 * cache, which so takes a burst at the speed of memory.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Whether a file that has grown has anything to trim. */
bool cache_trim_is_due(uint64_t old_size, uint64_t new_size);

/** Call this once a file has grown. It takes over `fd`, and does not wait. */
void cache_trim(int fd, uint64_t old_size, uint64_t new_size);

/** Whether the disk has taken all that was to be trimmed. */
bool cache_trim_is_idle(void);
