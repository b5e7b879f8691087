/*
 * Appending a record to the current CPU's ring with a restartable sequence (see rseq(2)).
 *
 * The sequence finds the ring's head, copies the record there, and then commits it with one store
 * that moves the head. If the thread is preempted, moved or signalled before that store, the kernel
 * abandons the sequence, and what was copied stays unseen beyond the head. So a ring needs no lock
 * or atomic instruction, and never holds half a record. inprocess/ring/layout.h describes rings.
 *
 * A CPU defines these. The last two return whether they committed the record. They take `area` by
 * address, to spare a register.
 *
 * rseq_area_offset()
 *     Where each thread's `struct rseq` is, from its thread pointer; 0 if threads have none.
 * rseq_cpu(area)
 *     The CPU that this thread is on; a number beyond every CPU's if it is not registered.
 * rseq_commit(area, cpu, ring, head, new_head, to, parts, time)
 *     Write the record at `to` and move the head, if the thread is still on `cpu` and the ring's
 *     head is still `head`. The caller has worked out the rest.
 * rseq_append(rings, area, epoch, parts, time)
 *     The common case, whole: the record fits in the current sub-buffer, and the thread's mark
 * shows that it wrote the record before (see inprocess/ring/writer.h). It also updates the mark.
 */
#pragma once

#include "arch/arch.h"
#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <tracelight/detail/abi.h>

/* A `struct ring` has this size, and begins with its head. */
#define RSEQ_RING_SHIFT 7

/** A record's sizes. They are worked out once for a class whose records are all alike. */
struct record_shape {
	uint64_t header; /* the first word of struct record */
	uint64_t step;	 /* how far it moves the head: its size, rounded up */
	uint64_t slots_size;
};

/** A record before it is in a ring. `slots` is readable in whole words. */
struct record_parts {
	const struct record_shape *shape;
	const void *slots;
	const struct tracelight_abi_piece *pieces;
	const struct tracelight_abi_piece *pieces_end;
};

/** What a thread remembers of its last record (see inprocess/ring/writer.h). */
struct ring_mark {
	uint64_t seal;
	uintptr_t origin; /* add a position in that sub-buffer to get its address */
};

/** A channel's rings, one for each CPU, in the form that is quickest for rseq_append(). */
struct rseq_rings {
	uint32_t count; /* 0 if rseq_append() is not to be used */
	ptrdiff_t area; /* from rseq_area_offset(); 0 for a writer that locks its rings */
	ptrdiff_t mark; /* where each thread's mark is, from its thread pointer */
	struct ring *rings;
	uint64_t subbuf_mask;
	uint64_t usable_size; /* of a sub-buffer */
	uint64_t salt;	      /* makes this writer's marks differ from any other's */
};

#include ARCH_HEADER(rseq.h)
