/*
 * Keeps a large trace from filling the file cache as it arrives. New pages of that cache cost more
 * than all the rest of receiving, so what lies well behind a file's end is written back and its
 * pages are dropped, for the next writes to reuse.
 *
 * Other threads wait for the disk. While it is behind, ranges are passed over and stay in the
 * cache, which so takes a burst at the speed of memory.
 */
#pragma once

#include <stdint.h>

/** Call this once a file has grown. It takes over `fd`, and does not wait. */
void cache_trim(int fd, uint64_t old_size, uint64_t new_size);
