/*
 * Writing to this CPU's ring from BPF. Interrupts nest, so room is claimed by compare-and-swap,
 * with the clock read inside the loop: records lie in time order. The same word counts the writers
 * that have yet to finish, and the recorder believes the position only when that count is zero.
 */
#pragma once

#include "record/kernel/bpf/identity.h"

#define CLAIM_TRIES 4
#define NO_ROOM (-1)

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

struct claim {
	struct kernel_ring *ring;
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

static __always_inline void read_counters(uint64_t *values, uint32_t cpu)
{
	for (uint32_t i = 0; i < COUNTER_LIMIT && i < settings.counter_count; i++) {
		struct bpf_perf_event_value reading;
		bpf_perf_event_read_value(&counters, i * settings.cpu_count + cpu, &reading,
					  sizeof(reading));
		values[i] = reading.counter;
	}
}

static __always_inline struct kernel_ring *this_ring(void)
{
	return bpf_map_lookup_elem(&rings, &(uint32_t){ bpf_get_smp_processor_id() });
}

static __always_inline void ring_commit(const struct claim *claim)
{
	// Pairs with the acquire in ring_reader_head().
	__sync_fetch_and_add(&claim->ring->ring.head, -1);
}

static __always_inline uint64_t slots_offset(void)
{
	return sizeof(struct record) + settings.counter_count * sizeof(uint64_t);
}

static __always_inline int64_t ring_lose(struct kernel_ring *ring)
{
	__sync_fetch_and_add(&ring->ring.lost, 1);
	ring->mark = 0;
	return NO_ROOM;
}

/*
 * Returns the position of a new record, or NO_ROOM. The verifier checks a function that is not
 * static only once, and not once for each way of reaching it.
 */
__noinline int64_t ring_reserve(uint32_t class_id, uint64_t body_size)
{
	uint64_t size = slots_offset() + body_size;
	uint32_t identity_size = control.identity_size;
	uint64_t announcement_size = sizeof(struct announcement) + identity_size;
	uint32_t cpu = bpf_get_smp_processor_id();
	struct kernel_ring *ring = bpf_map_lookup_elem(&rings, &cpu);
	if (!ring)
		return NO_ROOM;
	uint64_t step = RECORD_STEP(size), usable = subbuf_mask() + 1 - SUBBUF_RESERVE;
	if (!ring->has_subbufs || announcement_size + step > usable)
		return ring_lose(ring);

	uint64_t writer = identity_hash(bpf_get_current_task_btf(), identity_size), old, start, at,
		 time;
	for (int tries = 0;; tries++) {
		uint64_t head = *(volatile uint64_t *)&ring->ring.head;
		start = old = head >> NESTED_HEAD_SHIFT;
		at = *(volatile uint64_t *)&ring->mark == old + writer ? old
								       : old + announcement_size;
		if ((old & subbuf_mask()) + (at - old) + step > usable) {
			start = (old | subbuf_mask()) + 1;
			at = start + announcement_size;
			uint32_t backlog = (start >> settings.subbuf_shift) -
					   *(volatile uint32_t *)&ring->ring.tail;
			if (!settings.overwrites && backlog >> settings.count_shift)
				return ring_lose(ring);
		}
		time = bpf_ktime_get_ns();
		uint64_t claimed = head + ((at + step - old) << NESTED_HEAD_SHIFT) + 1;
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
	if (record) {
		*record = (struct record){ .size = size, .class_id = class_id, .time = time };
		read_counters((uint64_t *)(record + 1), cpu);
	}
	return at;
}

/** Claim room for slots and pieces, or count a loss. ring_commit() must follow a success. */
static __always_inline bool ring_claim(struct claim *claim, uint32_t class_id, uint64_t body_size)
{
	int64_t at = ring_reserve(class_id, body_size);
	if (at == NO_ROOM || !(claim->ring = this_ring()))
		return false;
	claim->record = ring_at(claim->ring, at);
	if (!claim->record) {
		ring_commit(claim);
		return false;
	}
	claim->slots = (char *)claim->record + slots_offset();
	return true;
}

/** Write a record whose body is ready. */
static __always_inline void ring_write(uint32_t class_id, const void *body, uint64_t size)
{
	struct claim claim;
	if (ring_claim(&claim, class_id, size)) {
		bpf_probe_read_kernel(claim.slots, size, body);
		ring_commit(&claim);
	}
}
