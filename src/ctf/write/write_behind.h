/*
 * How one stream's blocks reach the disk without filling the file cache. New pages of that cache
 * cost more than all the rest of recording, and they push out the traced program's own files.
 *
 * A huge block is queued for a thread, which writes it with direct I/O. So the caller never waits
 * for the disk, until a long stall has filled the queue. Any other block is written at once,
 * through the cache, which is then trimmed (base/os/cache_trim.h).
 *
 * Direct I/O can go no faster than the disk, while the cache takes a burst at the speed of memory.
 * So a disk that falls behind gets no more huge blocks until the trimming shows that it has caught
 * up.
 *
 * The thread runs only while there is work. One caller at a time may use the rest.
 */
#pragma once

#include "ctf/write/stream_file.h"

struct write_behind;

struct write_behind *write_behind_new(struct stream_file *file);
void write_behind_free(struct write_behind *behind);

/** A huge block to fill, or NULL if the next block had better go through the cache. */
struct stream_block *write_behind_take_huge(struct write_behind *behind);

/** Write a block after all earlier ones. Returns it, emptied, unless it has been kept. */
struct stream_block *write_behind_put(struct write_behind *behind, struct stream_block *block);

/** There is nothing to write for the input from the last block up to here. */
void write_behind_skip_to(struct write_behind *behind, struct stream_bookmark bookmark);

/** When the oldest block that is still to be written begins; UINT64_MAX if there is none. */
uint64_t write_behind_oldest_ns(struct write_behind *behind);

/** Wait until every block is in the file. The caller may then use the file itself. */
void write_behind_wait(struct write_behind *behind);
