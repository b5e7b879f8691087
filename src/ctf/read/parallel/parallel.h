/*
 * Reads a large trace on every core. Its events are cut into slices of time, of some thousands of
 * events each, and each thread decodes one slice after another:
 *
 *	static void work(void *context, struct ctf_worker *worker)
 *	{
 *		for (struct ctf_reader *slice; (slice = ctf_worker_next_slice(worker));)
 *			for (const struct ctf_event *event; (event = ctf_reader_next(slice));)
 *				...
 *	}
 *
 *	ctf_read_in_parallel(reader, &(struct ctf_parallel_options){ .work = work });
 *	while ((event = ctf_reader_next(reader)))
 *		...
 *
 * The last loop gets whatever the threads did not, such as all of a small trace, or of any on one
 * CPU. It gets nothing if the reading was stopped.
 *
 * In order, the slices hold just the events that the reader would have given, with its classes and
 * streams. Each slice is a part of an ordered output, so what a thread writes or defers takes
 * effect in that order. A job to which the order means nothing can ignore that, and add up its
 * threads' results under a lock.
 *
 * The reader's callbacks run one at a time, but on any thread. `notify` is deferred to its place in
 * the output. `meet_class` is asked about every declared class before a second thread starts, so it
 * may grow tables that the threads read.
 */
#pragma once

#include "base/format/ordered_output.h"
#include "ctf/read/reader.h"

struct ctf_worker;

struct ctf_parallel_options {
	/* Runs in each thread, the caller's too. If it returns early, the reading stops. */
	void (*work)(void *context, struct ctf_worker *worker);
	void *context;
	struct sink *out; /* where the parts go, or NULL. If it fails, the reading stops */

	/*
	 * Set this if `work` does nothing with events but write and defer. Slices that make little
	 * output can then be cut on a guess, which is far cheaper. After a wrong one, the parts
	 * that rest on it are dropped, and `work` runs anew in each thread.
	 */
	bool may_repeat;

	/* Leave these 0 for what suits the machine and the trace. */
	unsigned threads;
	size_t slice_size;
};

/** Call it before the reader's first event, or after a seek. A reader that follows is left alone.
 */
void ctf_read_in_parallel(struct ctf_reader *reader, const struct ctf_parallel_options *options);

/**
 * End the thread's slice and take another; NULL if there is no more to do. The result serves only
 * for ctf_reader_next() and ctf_reader_place().
 */
struct ctf_reader *ctf_worker_next_slice(struct ctf_worker *worker);

/** It has an open part whenever the thread has a slice. */
struct part_writer *ctf_worker_writer(struct ctf_worker *worker);
