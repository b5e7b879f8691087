/*
 * A thread cache turns the numbers of a table's thread records back into threads and wakers, for
 * one cursor. Most threads of a long trace are brief, so it starts small and reuses its memory. It
 * grows only if it finds itself restoring the same ones again.
 */
#pragma once

#include "analysis/facts/store/stored_table.h"

struct restored {
	struct restored_thread thread;
	struct waker waker;
	uint64_t number;
};

struct thread_cache {
	struct restored **by_number; /* NULL where it is not restored */

	const struct stored_table *table;
	const struct final_threads *final_threads;
	VECTOR(struct restored *) pool;
	size_t used, limit;
	size_t repeated; /* of those in use, how many were not among the newest records */
	uint64_t highest;
	uint64_t dropped; /* since `by_number` was made */

	/* Records are numbered as they first appear, so a scan wants new ones a page at a time. */
	size_t page_number; /* from 1 */
	struct thread_record page[PAGE_RECORDS];
};

/** The cache must be zeroed. `final_threads` may be NULL. */
void thread_cache_init(struct thread_cache *cache, const struct stored_table *table,
		       const struct final_threads *final_threads);
void thread_cache_fini(struct thread_cache *cache);

/** Restore one that `by_number` lacks. Sets *os_errno if its record cannot be read. */
struct restored *thread_cache_add(struct thread_cache *cache, uint64_t number, int *os_errno);

/** Call it between batches. Returns true if it dropped its threads, which are then not valid. */
bool thread_cache_trim(struct thread_cache *cache);
