/*
 * Several threads write numbered parts of one output at once, and the parts come out in order.
 *
 * Each thread has a part writer, whose sink fills a buffer of that thread's own. A part has its
 * turn when all the earlier ones are out. A finished part waits for that while its thread goes on
 * with another; one that outgrows its buffer makes its thread wait, so memory is bounded. What
 * depends on earlier parts, or goes elsewhere, is deferred: called at its place, in the part's
 *turn.
 *
 *	while (part_writer_wait_for_room(writer)) {
 *		lock, take the next piece of work, part_begin(writer), unlock
 *		write to part_writer_sink(writer)
 *		part_end(writer);
 *	}
 */
#pragma once

#include "base/alloc.h"
#include "base/format/sink.h"

struct ordered_output;
struct part_writer;

/**
 * While there are parts, only deferred calls may use `out`. It may be NULL if nothing is written.
 * Once a write to it has failed, all that follows is dropped, deferred calls too.
 */
NEVER_NULL struct ordered_output *ordered_output_new(struct sink *out, size_t buffer_bytes);

/** Once every part has ended. This frees the writers too. */
void ordered_output_free(struct ordered_output *output);

NEVER_NULL struct part_writer *part_writer_new(struct ordered_output *output);

/** The same for all its parts, and to be written to only inside one. */
struct sink *part_writer_sink(struct part_writer *writer);

/** Before each part. False if it would be dropped. */
bool part_writer_wait_for_room(struct part_writer *writer);

/** Parts come out in the order of these calls. */
void part_begin(struct part_writer *writer);
void part_end(struct part_writer *writer);

/** How many bytes the open part has had. */
size_t part_size(const struct part_writer *writer);

/**
 * Wait for the open part's turn, write it, and drop all that comes after, as if the output had
 * failed. False if this part has been dropped itself.
 */
bool part_make_last(struct part_writer *writer);

/**
 * Have call(argument) run, on any thread, once all that was committed to the sink is in `out`. The
 * argument is then given to free(). This may flush the sink.
 */
void part_defer(struct part_writer *writer, void (*call)(void *argument), void *argument);
