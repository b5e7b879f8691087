/*
 * A program's side of one channel. Everything here is safe in signal handlers.
 *
 * A thread keeps a mark: the head as it left it, disguised by the ring's address and the process's
 * epoch. While the mark matches, the last record in this CPU's ring is the thread's own, and it can
 * append without announcing itself. So one comparison notices a first event, another writer, a move
 * to another CPU, a fork, and a change in which processes are traced.
 */
#pragma once

#include "ring/channel.h"
#include "ring/rseq.h"
#include "ring/ticks.h"

/* Never changes: a new stamp gets a new writer. What it copies cannot then be scribbled on. */
struct ring_writer {
	uint32_t fast_cpu_count; /* 0 unless ring_write_fast() applies */
	uint32_t ring_shift;
	ptrdiff_t rseq_area; /* 0 for a writer that uses lanes */
	struct ring *rings;
	uint8_t *data;
	uint64_t subbuf_mask;
	uint64_t usable_size; /* of a sub-buffer */
	uint64_t ring_mask;
	uint64_t salt;
	struct hub_slot *slot;
	uint64_t stamp;
	uint32_t bit;	      /* the slot's, in enable flags */
	uint32_t caller_size; /* how much of the caller's address records keep */
	uint32_t mark_index;  /* for the library to set */
	struct channel_settings settings;
	struct channel_file *file;
	struct hub *hub;
};

/* Who is writing, for the general path. */
struct author {
	uint64_t *mark;
	uint64_t epoch;
	const struct identity *identity;
	uint64_t lane_holder;
	bool waits; /* for room, even if the channel does not */
};

/** How much of a channel's file a writer needs mapped. 0 if the settings are not valid. */
size_t ring_writer_mapping_size(const struct channel_settings *settings);
struct ring_writer ring_writer_for(struct hub *hub, int slot, uint64_t stamp,
				   const struct channel_settings *settings, void *mapping);

static ALWAYS_INLINE bool ring_writer_is_current(const struct ring_writer *writer)
{
	return __atomic_load_n(&writer->slot->stamp, __ATOMIC_RELAXED) == writer->stamp;
}

/** Commit the record, or count it as lost. May change errno. */
void ring_write(const struct ring_writer *writer, const struct author *author,
		const struct draft *draft);

/** Count an event that reached no ring. */
static inline void slot_count_lost(struct hub_slot *slot)
{
	__atomic_fetch_add(&slot->lost, 1, __ATOMIC_RELAXED);
}

static ALWAYS_INLINE uint64_t mark_disguise(const struct ring_writer *writer,
					    const struct ring *ring, uint64_t epoch)
{
	return (uintptr_t)ring * writer->salt + epoch;
}

static ALWAYS_INLINE uint8_t *ring_writer_at(const struct ring_writer *writer, uint32_t ring,
					     uint64_t position)
{
	return writer->data + ((uint64_t)ring << writer->ring_shift) +
	       (position & writer->ring_mask);
}

static ALWAYS_INLINE bool ring_writer_fits(const struct ring_writer *writer, uint64_t head,
					   uint64_t size)
{
	return (head & writer->subbuf_mask) + size <= writer->usable_size;
}

/**
 * The common case, for a record dated by tsc_read(). False if nothing was written, and ring_write()
 * must do it.
 */
static ALWAYS_INLINE bool ring_write_fast(const struct ring_writer *writer, uint64_t *mark,
					  uint64_t epoch, const struct draft *draft, uint64_t time)
{
	uint32_t cpu = rseq_cpu(writer->rseq_area);
	if (unlikely(cpu >= writer->fast_cpu_count))
		return false;

	struct ring *ring = &writer->rings[cpu];
	uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_RELAXED);
	uint64_t old_mark = __atomic_load_n(mark, __ATOMIC_RELAXED);
	uint64_t step = draft->shape->step;
	if (unlikely(old_mark != head + mark_disguise(writer, ring, epoch) ||
		     !ring_writer_fits(writer, head, step) ||
		     !rseq_commit(writer->rseq_area, cpu, ring, head, head + step,
				  ring_writer_at(writer, cpu, head), draft, time)))
		return false;
	__atomic_store_n(mark, old_mark + step, __ATOMIC_RELAXED);
	return true;
}
