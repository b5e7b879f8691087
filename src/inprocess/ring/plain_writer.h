/*
 * A ring in private memory, for a thread that is both its only writer and its reader. The recorder
 * puts its collectors' events through such rings, so that they can be drained, overwritten and
 * snapshotted as those of programs are. It needs none of the atomic operations in writer.h.
 */
#pragma once

#include "inprocess/ring/hub.h"
#include "inprocess/ring/reader.h"

/* It must not move while it has a reader. */
struct plain_writer {
	struct ring ring;
	uint8_t *data;
	struct ring_shape shape;
	uint32_t cpu;
	struct identity announced; /* the writer of the last record */
};

/** False, with errno set, if there is no memory for the ring. */
bool plain_writer_init(struct plain_writer *writer, struct ring_shape shape, uint32_t cpu);

/** Does nothing to a zeroed one. */
void plain_writer_fini(struct plain_writer *writer);

/**
 * Append a record, whose size includes its header, or count it as lost if no sub-buffer could hold
 * it. Returns true if a sub-buffer was finished. The writer never looks at the tail, so a caller
 * that wants nothing overwritten must then read the ring.
 */
bool plain_writer_write(struct plain_writer *writer, const struct identity *identity,
			struct record header, const void *body);

/** Count events that were lost at this point, before they could be written. */
void plain_writer_lose(struct plain_writer *writer, uint64_t count);
