/*
 * A program's side of one channel. Everything here is safe in signal handlers.
 *
 * A thread keeps a mark: the head as it left it, disguised by the ring's address and the process's
 * epoch. While the mark matches, the last record in this CPU's ring is the thread's own, and it can
 * append without announcing itself. So one comparison notices a first event, another writer, a move
 * to another CPU, a fork, and a change in which processes are traced.
 */
#pragma once

#include "arch/rseq.h"
#include "arch/ticks.h"
#include "base/os/clock.h"
#include "inprocess/ring/channel.h"

_Static_assert(sizeof(struct ring) == 1 << RSEQ_RING_SHIFT, "rseq_append() indexes rings");

static ALWAYS_INLINE struct record_shape record_shape(uint32_t class_id, uint64_t slots_size,
						      uint64_t pieces_size)
{
	uint64_t size = sizeof(struct record) + slots_size + pieces_size;
	return (struct record_shape){ .header = (uint64_t)class_id << 32 | (uint32_t)size,
				      .step = RECORD_STEP(size),
				      .slots_size = slots_size };
}

/* A bank of rings, as a program has it mapped. */
struct mapped_bank {
	struct ring *rings;
	uint8_t *data;
	struct ring_shape shape;
	uint32_t count; /* 0 if it is not mapped */
};

/* Never changes: a new revision gets a new writer. What it copies cannot then be scribbled on. */
struct ring_writer {
	struct rseq_rings fast;
	struct hub_slot *slot;
	uint64_t revision;
	uint32_t bit;	      /* the slot's, in enable flags */
	uint32_t caller_size; /* how much of the caller's address records keep */
	uint32_t mark_index;  /* for the library to set */
	struct channel_settings settings;
	struct mapped_bank banks[BANK_KINDS];
	struct channel_file *file;
	struct hub *hub;
};

/* Who is writing, for the general path. */
struct author {
	uint64_t *mark;
	uint64_t epoch;
	const struct identity *identity;
	uint64_t holder;
	bool waits;	 /* for room, even if the channel does not */
	bool lacks_rseq; /* though its process has it */
};

struct file_extent {
	uint64_t offset, size;
};

/** What a writer in this process needs mapped of a tier. */
struct file_extent tier_extent(const struct tier *tier, bool uses_rseq);

/** With no rings, so that it counts each event as lost. */
struct ring_writer ring_writer_for(struct hub *hub, int slot, struct channel_file *file,
				   const struct channel_settings *settings);
void ring_writer_set_revision(struct ring_writer *writer, uint64_t revision);

/** `mapping` has the tier's extent. */
void ring_writer_set_rings(struct ring_writer *writer, const struct tier *tier, bool uses_rseq,
			   void *mapping);

static ALWAYS_INLINE bool ring_writer_is_current(const struct ring_writer *writer)
{
	return __atomic_load_n(&writer->slot->revision, __ATOMIC_RELAXED) == writer->revision;
}

/** Commit the record, or count it as lost. May change errno. */
void ring_write(const struct ring_writer *writer, const struct author *author,
		const struct draft *draft);

/** Count an event that reached no ring. */
static inline void slot_count_lost(struct hub_slot *slot)
{
	__atomic_fetch_add(&slot->lost, 1, __ATOMIC_RELAXED);
}

static ALWAYS_INLINE uint64_t mark_base(const struct ring_writer *writer, const struct ring *ring,
					uint64_t epoch)
{
	return (uintptr_t)ring * writer->fast.salt + epoch;
}
