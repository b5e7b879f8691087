/*
 * Reads a script's records from the rings of all CPUs, and hands them over in time order.
 *
 * A record may be handed over only when no older one can still arrive. A firing holds a workspace
 * from before it reads the clock until after its last record. So we note a moment, the "barrier",
 * and wait until every firing that was under way then has ended. The rings then have all older
 * records, and the aggregations have all updates of earlier epochs.
 */
#pragma once

#include "record/dlang/run/loader.h"

struct script_record {
	uint64_t time_ns;
	uint64_t arrival;
	const struct firing_header *header;
	uint32_t size;
	uint32_t cpu;
	const struct kernel_identity *identity;
	void *copy; /* of the identity and the record, once the ring no longer has them */
};

struct record_ring {
	struct ring_reader reader;
	uint64_t head;
	struct kernel_identity identity; /* announced last */
};

struct record_queue {
	const struct loaded_script *loaded;
	VECTOR(struct record_ring) rings;
	VECTOR(struct script_record) records;
	uint64_t arrival_count;

	/* The barrier that we are waiting to pass. */
	bool has_barrier;
	uint64_t barrier_ns;
	uint32_t barrier_epoch;
	uint64_t *sequences; /* each workspace's sequence number at the barrier */
};

void record_queue_init(struct record_queue *queue, const struct loaded_script *loaded);
void record_queue_fini(struct record_queue *queue);

/** False if the record must wait, with those after it. */
typedef bool record_fn(void *context, const struct script_record *record);

enum queue_progress {
	QUEUE_WAITING, /* for a firing to end */
	QUEUE_HELD,    /* by `take` */
	QUEUE_DONE,    /* up to the barrier */
};

/** Hand over what is complete. Does not wait. */
enum queue_progress record_queue_read(struct record_queue *queue, record_fn *take, void *context);
