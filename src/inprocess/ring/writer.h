/*
 * How a program writes records to one channel's rings. Everything here is safe in signal handlers.
 *
 * A thread must announce itself (layout.h) before its records, unless the last record in the ring
 * is already its own. To tell, it keeps a mark: where its sub-buffer lies, and a seal. The seal is
 * the ring's head as the thread left it, plus a number made from that place, the ring's address and
 * the process's epoch, which changes whenever a thread's identity may have. While the seal matches,
 * the thread can simply append, which rseq_append() does in a few instructions. So one comparison
 * notices a first event, another writer, a move to another CPU, a fork, a change in which processes
 * are traced, and a mark that a signal handler found half written. ring_write() handles all of
 * those.
 */
#pragma once

#include "arch/rseq.h"
#include "arch/ticks.h"
#include "base/os/clock.h"
#include "inprocess/ring/channel.h"

_Static_assert(sizeof(struct ring) == 1 << RSEQ_RING_SHIFT, "rseq_append() indexes rings");

/* `slots_size` counts the fields of fixed size, and `pieces_size` the strings and arrays. */
static ALWAYS_INLINE struct record_shape record_shape(uint32_t class_id, uint64_t slots_size,
						      uint64_t pieces_size)
{
	uint64_t size = sizeof(struct record) + slots_size + pieces_size;
	return (struct record_shape){ .header = (uint64_t)class_id << 32 | (uint32_t)size,
				      .step = RECORD_STEP(size),
				      .slots_size = slots_size };
}

/* A bank is an array of rings of one size and kind (geometry.h), here as a program maps it. */
struct mapped_bank {
	struct ring *rings;
	struct ring_places *places; /* NULL if its rings have no tables */
	uint8_t *data;
	struct ring_shape shape;
	uint32_t count; /* 0 if it is not mapped */
};

/*
 * A writer is set up for one revision of its channel's slot in the hub, and never changes once it
 * is in use. It has its own copies of the settings, which another process could otherwise corrupt.
 */
struct ring_writer {
	struct rseq_rings fast;
	struct hub_slot *slot;
	uint64_t revision;
	uint32_t bit;	      /* the slot's, in enable flags */
	uint32_t caller_size; /* how much of the caller's address records keep */
	struct channel_settings settings;
	struct mapped_bank banks[BANK_KINDS];
	struct channel_file *file;
	struct hub *hub;
};

/* The thread that is writing, as ring_write() needs to know it. */
struct author {
	struct ring_mark *mark;
	uint64_t epoch;
	const struct identity *identity;
	uint64_t holder; /* what it stores in a ring to lock it */
	bool waits;	 /* it waits for room, even if the channel does not */
	bool lacks_rseq; /* it cannot use rseq, though its process can */
};

struct file_extent {
	uint64_t offset, size;
};

/** The part of a tier that a writer in this process needs mapped. */
struct file_extent tier_extent(const struct tier *tier, bool uses_rseq);

/** A writer that has no rings yet, and so counts each event as lost. */
struct ring_writer ring_writer_for(struct hub *hub, int slot, struct channel_file *file,
				   const struct channel_settings *settings);
void ring_writer_set_revision(struct ring_writer *writer, uint64_t revision);

/** Give the writer its rings. `mapping` is of the part that tier_extent() gives. */
void ring_writer_set_rings(struct ring_writer *writer, const struct tier *tier, bool uses_rseq,
			   void *mapping);

static ALWAYS_INLINE bool ring_writer_is_current(const struct ring_writer *writer)
{
	return __atomic_load_n(&writer->slot->revision, __ATOMIC_RELAXED) == writer->revision;
}

/** Commit the record that `parts` describes, or count it as lost. May change errno. */
void ring_write(const struct ring_writer *writer, const struct author *author,
		const struct record_parts *parts);

/** Count an event that reached no ring. */
static inline void slot_count_lost(struct hub_slot *slot)
{
	__atomic_fetch_add(&slot->lost, 1, __ATOMIC_RELAXED);
}
