/*
 * Writing to this CPU's ring from BPF. Interrupts nest, so room is claimed by compare-and-swap,
 * with the clock read inside the loop: records lie in time order. The same word counts the writers
 * that have yet to finish, and the recorder believes the position only when that count is zero.
 */
#pragma once

#include "kernel/bpf/kernel_types.h"
#include "kernel/shared.h"

#define CLAIM_TRIES 4
#define ANNOUNCEMENT_SIZE (sizeof(struct announcement) + sizeof(struct kernel_identity))

const volatile struct kernel_settings settings SEC(".rodata.settings");

/* By CPU. The loader sets the sizes of both maps. */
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

struct claim {
	struct kernel_ring *ring;
	struct record *record; /* with its header filled in */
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

static __always_inline int innermost_id(struct pid *pid)
{
	int id = 0;
	bpf_probe_read_kernel(&id, sizeof(id),
			      (char *)pid->numbers + pid->level * bpf_core_type_size(struct upid));
	return id;
}

static __always_inline uint64_t identity_hash(const struct task_struct *task)
{
	const uint64_t *name = (const uint64_t *)task->comm;
	return ((uint64_t)task->pid * 0x9e3779b97f4a7c15 + name[0]) * 0xbf58476d1ce4e5b9 +
	       name[1] * 0x94d049bb133111eb;
}

static __noinline void announce(struct announcement *announcement, const struct kernel_ring *ring)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	struct kernel_identity *identity = (struct kernel_identity *)(announcement + 1);
	announcement->size = ANNOUNCEMENT_SIZE;
	announcement->class_id = RECORD_ANNOUNCEMENT;
	announcement->lost = ring->ring.lost;
	announcement->cpu = bpf_get_smp_processor_id();
	identity->pid = task->tgid;
	identity->tid = task->pid;
	identity->vpid = innermost_id(task->group_leader->thread_pid);
	identity->vtid = innermost_id(task->thread_pid);
	bpf_get_current_comm(identity->name, sizeof(identity->name));
}

static __always_inline void ring_commit(const struct claim *claim)
{
	// Pairs with the acquire in ring_reader_head().
	__sync_fetch_and_add(&claim->ring->ring.head, -1);
}

static __always_inline bool ring_lose(struct kernel_ring *ring)
{
	__sync_fetch_and_add(&ring->ring.lost, 1);
	ring->mark = 0;
	return false;
}

/** Claim room for a record, or count it as lost. ring_commit() must follow a success. */
static __always_inline bool ring_claim(struct claim *claim, const struct task_struct *task,
				       uint32_t class_id, uint64_t size)
{
	uint32_t cpu = bpf_get_smp_processor_id();
	struct kernel_ring *ring = claim->ring = bpf_map_lookup_elem(&rings, &cpu);
	if (!ring)
		return false;
	uint64_t step = RECORD_STEP(size), usable = subbuf_mask() + 1 - SUBBUF_RESERVE;
	if (!ring->has_subbufs || ANNOUNCEMENT_SIZE + step > usable)
		return ring_lose(ring);

	uint64_t writer = identity_hash(task), old, start, at, time;
	for (int tries = 0;; tries++) {
		uint64_t head = *(volatile uint64_t *)&ring->ring.head;
		start = old = head >> NESTED_HEAD_SHIFT;
		at = *(volatile uint64_t *)&ring->mark == old + writer ? old
								       : old + ANNOUNCEMENT_SIZE;
		if ((old & subbuf_mask()) + (at - old) + step > usable) {
			start = (old | subbuf_mask()) + 1;
			at = start + ANNOUNCEMENT_SIZE;
			uint32_t backlog = (start >> settings.subbuf_shift) -
					   *(volatile uint32_t *)&ring->ring.tail;
			if (backlog >> settings.count_shift)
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
		struct announcement *announcement = ring_at(ring, start);
		if (announcement)
			announce(announcement, ring);
	}
	claim->record = ring_at(ring, at);
	if (!claim->record) {
		ring_commit(claim);
		return false;
	}
	*claim->record = (struct record){ .size = size, .class_id = class_id, .time = time };
	return true;
}
