/*
 * Writing to this CPU's ring from BPF. Interrupts nest, so room is claimed by compare-and-swap,
 * with the clock read inside the loop: records lie in time order. The recorder believes the
 * position only while no writer has yet to finish, and a writer shows that in one of two ways.
 *
 * Any program can count itself in the low bits of the word that it swaps. Taking itself off again
 * is an atomic operation, which waits for the record's stores to reach cold memory. The "busy"
 * programs, which run most often, instead have a byte each in the ring's `holder`, and commit with
 * a plain store. That needs a raw tracepoint: the kernel runs no such program twice at once on a
 * CPU, even where it can be preempted.
 */
#pragma once

#include "record/kernel/bpf/identity.h"

#define CLAIM_TRIES 4
#define NO_ROOM (-1)

/* An object file that is never given counters may say so, and is then quicker to load. */
#ifndef HAS_COUNTERS
#define HAS_COUNTERS true
#endif

/* By CPU. The loader sets the sizes of this map and the next two. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct kernel_ring));
} rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(uint32_t));
} subbufs SEC(".maps");

/* By counter, then by CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(uint32_t));
} counters SEC(".maps");

/*
 * Buffers in which a record of unknown size is put together. Programs may interrupt each other but
 * never themselves, so each has its own.
 */
enum {
	SCRATCH_ENTRY,
	SCRATCH_EXIT,
	SCRATCH_LATE_EXEC,
	SCRATCH_EXEC,
	SCRATCH_TRACEPOINT,
	SCRATCH_COUNT
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SCRATCH_COUNT);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct syscall_entry) + sizeof(struct late_strings));
} scratch SEC(".maps");

enum busy_program {
	BUSY_ENTRY,
	BUSY_EXIT,
	BUSY_SWITCH,
	BUSY_WAKING
};

struct claim {
	struct kernel_ring *ring;
	uint8_t *busy_flag;    /* NULL if the writer is counted in the head */
	struct record *record; /* with its header and counters filled in */
	void *slots;
};

static __always_inline uint64_t subbuf_mask(void)
{
	return (1ULL << settings.subbuf_shift) - 1;
}

static __always_inline void *ring_at(const struct kernel_ring *ring, uint64_t position)
{
	uint32_t index = ring->first_subbuf +
			 (position >> settings.subbuf_shift & ((1U << settings.count_shift) - 1));
	uint8_t *subbuf = bpf_map_lookup_elem(&subbufs, &index);
	return subbuf ? subbuf + (position & subbuf_mask()) : NULL;
}

struct kernel_announcement {
	struct announcement header;
	struct kernel_identity identity;
};

__noinline int announce(struct kernel_announcement *to, uint32_t identity_size, uint64_t lost)
{
	if (!to)
		return 0;
	to->header = (struct announcement){
		.size = sizeof(to->header) + identity_size,
		.class_id = RECORD_ANNOUNCEMENT,
		.lost = lost,
		.cpu = bpf_get_smp_processor_id(),
	};
	identify(&to->identity, bpf_get_current_task_btf(), identity_size);
	return 0;
}

static __always_inline void read_counters(uint64_t *values)
{
	for (uint32_t i = 0; HAS_COUNTERS && i < COUNTER_LIMIT && i < settings.counter_count; i++) {
		struct bpf_perf_event_value reading;
		uint32_t index = i * settings.cpu_count + bpf_get_smp_processor_id();
		bpf_perf_event_read_value(&counters, index, &reading, sizeof(reading));
		values[i] = reading.counter;
	}
}

static __always_inline struct kernel_ring *this_ring(void)
{
	return bpf_map_lookup_elem(&rings, &(uint32_t){ bpf_get_smp_processor_id() });
}

static __always_inline void ring_commit(const struct claim *claim)
{
	// Both pair with an acquire in ring_reader_head().
	if (claim->busy_flag)
		store_release(claim->busy_flag, false);
	else
		__sync_fetch_and_add(&claim->ring->ring.head, -1);
}

static __always_inline uint64_t slots_offset(void)
{
	return sizeof(struct record) +
	       (HAS_COUNTERS ? settings.counter_count * sizeof(uint64_t) : 0);
}

static __always_inline int64_t ring_lose(struct kernel_ring *ring)
{
	__sync_fetch_and_add(&ring->ring.lost, 1);
	ring->mark = 0;
	return NO_ROOM;
}

static __always_inline uint64_t usable_size(void)
{
	return subbuf_mask() + 1 - SUBBUF_RESERVE;
}

/*
 * Returns the position of a new record, whose time it fills in, or NO_ROOM. `counted` is added
 * to the head's count of writers: 1, or 0 for a busy program. The verifier checks a function that
 * is not static only once, and not once for each way of reaching it.
 */
__noinline int64_t ring_reserve(uint64_t step, uint64_t counted)
{
	uint32_t identity_size = control.identity_size;
	uint64_t announcement_size = sizeof(struct announcement) + identity_size;
	struct kernel_ring *ring = this_ring();
	if (!ring)
		return NO_ROOM;
	if (!ring->has_subbufs || announcement_size + step > usable_size())
		return ring_lose(ring);

	uint64_t writer = identity_hash(bpf_get_current_task_btf(), identity_size), old, start, at,
		 time;
	for (int tries = 0;; tries++) {
		uint64_t head = *(volatile uint64_t *)&ring->ring.head;
		start = old = head >> NESTED_HEAD_SHIFT;
		at = *(volatile uint64_t *)&ring->mark == old + writer ? old
								       : old + announcement_size;
		if ((old & subbuf_mask()) + (at - old) + step > usable_size()) {
			start = (old | subbuf_mask()) + 1;
			at = start + announcement_size;
			uint32_t backlog = (start >> settings.subbuf_shift) -
					   *(volatile uint32_t *)&ring->ring.tail;
			if (!settings.overwrites && backlog >> settings.count_shift)
				return ring_lose(ring);
		}
		time = bpf_ktime_get_ns();
		uint64_t claimed = head + ((at + step - old) << NESTED_HEAD_SHIFT) + counted;
		if (__sync_val_compare_and_swap(&ring->ring.head, head, claimed) == head)
			break;
		if (tries == CLAIM_TRIES)
			return ring_lose(ring);
	}
	ring->mark = at + step + writer;

	if (at != old) {
		struct record *padding = start != old ? ring_at(ring, old) : NULL;
		if (padding)
			padding->class_id = RECORD_PADDING;
		announce(ring_at(ring, start), identity_size, ring->ring.lost);
	}
	struct record *record = ring_at(ring, at);
	if (record)
		record->time = time;
	return at;
}

/*
 * The usual case of ring_reserve(), with no call: the last record was this thread's, the sub-buffer
 * has room, and nothing interrupts. Otherwise it returns NULL and changes nothing.
 */
static __always_inline struct record *ring_append(struct kernel_ring *ring,
						  const struct task_struct *current, uint64_t step)
{
	uint64_t head = *(volatile uint64_t *)&ring->ring.head, at = head >> NESTED_HEAD_SHIFT;
	// Reading the clock waits for all that comes before it, so the rest comes after.
	uint64_t time = bpf_ktime_get_ns();
	uint64_t mark = at + identity_hash(current, control.identity_size);
	if (*(volatile uint64_t *)&ring->mark != mark ||
	    (at & subbuf_mask()) + step > usable_size())
		return NULL;
	struct record *record = ring_at(ring, at);
	uint64_t claimed = head + (step << NESTED_HEAD_SHIFT);
	if (!record || __sync_val_compare_and_swap(&ring->ring.head, head, claimed) != head)
		return NULL;
	ring->mark = mark + step;
	record->time = time;
	return record;
}

/* Fills in the rest of a claim's header and its counters, or gives it up if it has no record. */
static __always_inline bool begin_record(struct claim *claim, uint32_t class_id, uint64_t size)
{
	if (!claim->record) {
		ring_commit(claim);
		return false;
	}
	claim->record->size = size;
	claim->record->class_id = class_id;
	read_counters((uint64_t *)(claim->record + 1));
	claim->slots = (char *)claim->record + slots_offset();
	return true;
}

/** Claim room for slots and pieces, or count a loss. ring_commit() must follow a success. */
static __always_inline bool ring_claim(struct claim *claim, uint32_t class_id, uint64_t body_size)
{
	uint64_t size = slots_offset() + body_size;
	int64_t at = ring_reserve(RECORD_STEP(size), 1);
	if (at == NO_ROOM || !(claim->ring = this_ring()))
		return false;
	claim->busy_flag = NULL;
	claim->record = ring_at(claim->ring, at);
	return begin_record(claim, class_id, size);
}

/** The same for a busy program. The size is a multiple of 8. */
static __always_inline bool ring_claim_busy(struct claim *claim, enum busy_program program,
					    const struct task_struct *current, uint32_t class_id,
					    uint64_t body_size)
{
	uint64_t size = slots_offset() + body_size;
	struct kernel_ring *ring = claim->ring = this_ring();
	if (!ring)
		return false;
	// The swap that claims room orders this store before the new head.
	claim->busy_flag = (uint8_t *)&ring->ring.holder + program;
	*(volatile uint8_t *)claim->busy_flag = true;
	claim->record = ring_append(ring, current, size);
	if (!claim->record) {
		int64_t at = ring_reserve(size, 0);
		claim->record = at == NO_ROOM ? NULL : ring_at(ring, at);
	}
	return begin_record(claim, class_id, size);
}

/** Write a record whose body is ready. False if it was lost. */
static __always_inline bool ring_write(uint32_t class_id, const void *body, uint64_t size)
{
	struct claim claim;
	if (!ring_claim(&claim, class_id, size))
		return false;
	bpf_probe_read_kernel(claim.slots, size, body);
	ring_commit(&claim);
	return true;
}
