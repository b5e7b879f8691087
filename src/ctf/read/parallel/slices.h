/*
 * Cuts what a reader has yet to give into slices of time, each of which has a reader of its own.
 * Private to parallel.c.
 *
 * A packet can only be read from its start, and may be far larger than a slice. So the reader
 * copies the state of its streams to the slice, and then steps over the slice's events, one stream
 * after another and without decoding them. That costs a fraction of reading them, and leaves their
 * bytes in the slice's windows, in the cache of the CPU that is about to decode them.
 *
 * The merge takes nothing later than a time while any stream has something earlier. So the slices
 * give just what the reader would have, notices included, even where time steps back.
 *
 * For a large slice, the reader may instead guess that whole packets are sound, and not look into
 * them. Having read them, the slice knows whether the next one begins in the right state.
 */
#pragma once

#include "ctf/read/merge.h"

/** The size of a slice is its bytes, and some more for each event. */
struct slicer {
	struct ctf_reader *reader;
	uint64_t target_size; /* the caller may raise it, and lower it again, between cuts */
	uint64_t usual_size;  /* the first target */
	uint64_t cut_size;    /* of all the slices so far */
	double ns_per_size;   /* as the latest slices had it */
	bool may_guess;

	/*
	 * Set once the slices show that there is work for threads. The reader has then met all its
	 * classes, so it and its slices share nothing that changes.
	 */
	bool is_shared;
};

/** A stream of the reader, as a slice has it. */
struct slice_stream {
	struct stream *copy;
	bool is_in_slice;
	uint64_t end_state; /* a hash of the reader's stream, after the slice */
};

/** One thread's slice, which is used again for its next. */
struct slice {
	struct ctf_reader reader;
	uint64_t size;
	VECTOR(struct slice_stream) streams; /* by the position of the reader's players */
};

/**
 * The reader must not have given an event since it was opened or sought. A `usual_size` of 0 takes
 * one that suits the trace.
 */
struct slicer slicer_begin(struct ctf_reader *reader, uint64_t usual_size, bool may_guess);

/** The reader goes on after the last slice or, if there were to be more, is left at its end. */
void slicer_end(struct slicer *slicer);

/** What the last packets have after the range is left to the reader. */
bool slicer_has_more(const struct slicer *slicer);

/**
 * Move the next events, of which there must be some, from the reader to the slice. The reader's
 * notices in this call are for the caller to drop, since the slice tells them again.
 */
void slicer_cut(struct slicer *slicer, struct slice *slice);

/** Put the reader back where this finished slice really ends, and guess no more. */
void slicer_rewind(struct slicer *slicer, const struct slice *slice);

void slice_init(struct slice *slice, void (*notify)(void *, const struct ctf_notice *),
		void *context);
void slice_fini(struct slice *slice);

/**
 * Read what is left of it. Gives a stream that does not end where the next slice begins, which
 * takes a wrong guess or a file that changed; or NULL.
 */
const struct ctf_stream *slice_finish(struct slice *slice);
