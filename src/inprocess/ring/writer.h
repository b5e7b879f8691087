/*
 * A program's side of one channel. Everything here is safe in signal handlers.
 *
 * A thread keeps a mark: the head as it left it, disguised by the ring's address and the process's
 * epoch. While the mark matches, the last record in this CPU's ring is the thread's own, and it can
 * append without announcing itself. So one comparison notices a first event, another writer, a move
 * to another CPU, a fork, and a change in which processes are traced.
 */
#pragma once

#include "base/os/clock.h"
#include "inprocess/ring/channel.h"
#include "arch/x86_64/rseq.h"

/* A bank of rings, as a program has it mapped. */
struct mapped_bank {
	struct ring *rings;
	uint8_t *data;
	struct ring_shape shape;
	uint32_t count; /* 0 if it is not mapped */
};

/* Never changes: a new stamp gets a new writer. What it copies cannot then be scribbled on. */
struct ring_writer {
	uint32_t fast_cpu_count; /* 0 unless ring_write_fast() applies */
	uint64_t ring_size;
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
	struct mapped_bank banks[BANK_KINDS];
	struct channel_file *file;
	struct hub *hub;
};

/* Who is writing, for the general path. */
struct author {
	uint64_t *mark;
	uint64_t epoch;
	const struct identity *identity;
	uint64_t lane_holder;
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
void ring_writer_set_stamp(struct ring_writer *writer, uint64_t stamp);

/** `mapping` has the tier's extent. */
void ring_writer_set_rings(struct ring_writer *writer, const struct tier *tier, bool uses_rseq,
			   void *mapping);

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

#ifdef __x86_64__

#define WRITER_OFFSET(member) [member] "i"(offsetof(struct ring_writer, member))

/**
 * The common case, for a record dated by tsc_read(): ring_write() in brief, spelled out so that
 * it needs no register saved. False if nothing was written, and ring_write() must do it. Only for
 * a writer whose `fast_cpu_count` is not 0.
 */
static ALWAYS_INLINE bool ring_write_fast(const struct ring_writer *writer, uint64_t *mark,
					  const uint64_t *epoch, const struct draft *draft,
					  uint64_t time)
{
	ptrdiff_t area = writer->rseq_area;
	uint64_t step_then_mark = draft->shape->step, new_head;
	struct ring *ring;
	_Static_assert(sizeof(*ring) == 1 << 7, "the shift below");
	bool is_written =
		RSEQ_RUN(area, draft, time,
			 "cmpl %c[fast_cpu_count](%%rcx), %%edi\n"
			 "jae 8f\n"
			 "movq %%rdi, %[ring]\n"
			 "shlq $7, %[ring]\n"
			 "addq %c[rings](%%rcx), %[ring]\n"
			 "movq (%[ring]), %[new_head]\n"

			 "imulq %c[ring_size](%%rcx), %%rdi\n"
			 "addq %c[data](%%rcx), %%rdi\n"
			 "movq %c[ring_mask](%%rcx), %%rax\n"
			 "andq %[new_head], %%rax\n"
			 "addq %%rax, %%rdi\n"

			 "andq %c[subbuf_mask](%%rcx), %%rax\n"
			 "addq %[step], %%rax\n"
			 "cmpq %c[usable_size](%%rcx), %%rax\n"
			 "ja 8f\n"

			 "movq %c[salt](%%rcx), %%rax\n"
			 "imulq %[ring], %%rax\n"
			 "addq %[epoch], %%rax\n"
			 "addq %[new_head], %%rax\n"
			 "cmpq %%rax, %[mark]\n"
			 "jne 8f\n"
			 "addq %[step], %[new_head]\n"
			 "addq %%rax, %[step]\n",
			 ("+&c"(writer), [step] "+&r"(step_then_mark), [ring] "=&r"(ring),
			  [new_head] "=&r"(new_head)),
			 ([mark] "m"(*mark), [epoch] "m"(*epoch), WRITER_OFFSET(fast_cpu_count),
			  WRITER_OFFSET(rings), WRITER_OFFSET(ring_size), WRITER_OFFSET(data),
			  WRITER_OFFSET(ring_mask), WRITER_OFFSET(subbuf_mask),
			  WRITER_OFFSET(usable_size), WRITER_OFFSET(salt)));
	if (unlikely(!is_written))
		return false;
	__atomic_store_n(mark, step_then_mark, __ATOMIC_RELAXED);
	return true;
}

#else

#define ring_write_fast(writer, mark, epoch, draft, time) \
	((void)(mark), (void)(draft), (void)(time), false)

#endif
