/*
 * A ring and its records, as they lie in shared memory. BPF programs use this file too.
 *
 * A ring is a circular buffer, made of a power-of-two number of sub-buffers. Writers append records
 * at its head, and the recorder frees whole sub-buffers at its tail. Positions count bytes since
 * the ring's start and never wrap. A record begins at a multiple of 8, and never straddles
 * sub-buffers. The sub-buffers take their places in memory in turn, unless the ring has a table of
 * them (places.h).
 *
 * An event's record has a header, then slots, which hold the fields of fixed size, and then pieces,
 * which are the bytes of its strings and arrays. It does not say who wrote it. A record called an
 * announcement does, at the start of each sub-buffer and whenever the writer changes, so that every
 * sub-buffer can be read alone.
 */
#pragma once

#include <stdint.h>

struct ring {
	/* The end of the committed records. Only writers move it. */
	uint64_t head;
	/* Events that did not fit, in all. */
	uint64_t lost;
	/*
	 * Who is writing, or 0. In a locked ring it is the RING_HOLDER() of a process, and in the
	 * kernel's it has a byte for each busy program (record/kernel/bpf/ring.h).
	 */
	uint64_t holder;
	/* Set by a writer that found no memory behind a sub-buffer. */
	uint32_t starved;
	/* How many places have memory behind them. They are first used in order. */
	uint32_t backed;
	/* How many sub-buffers the recorder has read. It may hold on to some until they are saved.
	 */
	uint32_t read;
	uint32_t reserved[7];

	/* How many sub-buffers the recorder is done with. A futex, on its own cache line. */
	uint32_t tail;
	uint32_t has_waiters;
	/* The recorder's notes of how much is in the files, for recovery. */
	uint64_t journal[7];
};

/* This names a process, so that the recorder can unlock a ring whose holder has died. */
#define RING_HOLDER(pid_namespace, pid) ((uint64_t)(pid_namespace) << 32 | (uint32_t)(pid))

enum {
	RECORD_PADDING,	     /* the rest of the sub-buffer is unused; has no `time` */
	RECORD_ANNOUNCEMENT, /* struct announcement */
	RECORD_FIRST_CLASS,  /* an event: the header, then its slots, then its pieces */
};

struct record {
	uint32_t size; /* of the whole record, before rounding up to 8 */
	uint32_t class_id;
	uint64_t time;
};

/* Followed by the writer's identity, whose layout belongs to the domain. */
struct announcement {
	uint32_t size;
	uint32_t class_id;
	uint64_t lost; /* the ring's count at this point, which places a loss in time */
	uint32_t cpu;
	uint32_t reserved;
};

/* The size of the caller's address, which a program's slots begin with. */
#define CALLER_SIZE 8

/* Kept free at the end of a sub-buffer: for the padding record, and for copying in whole words. */
#define SUBBUF_RESERVE 24
#define RECORD_STEP(size) (((uint64_t)(size) + 7) & ~(uint64_t)7)

/* Where a field is among a record's slots. */
struct field_place {
	uint32_t offset;
	uint32_t is_piece; /* the slot holds the 32-bit size of the record's next piece */
};

/* The kernel's writers nest, so the low bits of their head count those that have yet to finish. */
#define NESTED_HEAD_SHIFT 8
