/*
 * Decides which probes fire when a process hits one of our breakpoints. See ../returns/sites.h.
 *
 * A function that makes a tail call returns when its callee does, with the same stack pointer. So
 * at the jump we save its return probe in `open_calls`, under that pointer, with the jump's target.
 * A later exit with that pointer fires the probe, or passes it on if it is another tail call. It
 * does so only if the target lies in its own function and the return address is the same, since an
 * exception or an unprobed callee leaves stale entries behind.
 */
#pragma once

#include "record/dlang/bpf/stacks.h"

#define NEW_TARGET_LIMIT 4096

/* The loader sets the sizes of these two. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct site_entry));
} sites SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(struct call_key));
	__uint(value_size, sizeof(struct open_call));
} open_calls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, NEW_TARGET_LIMIT);
	__type(key, struct seen_target);
	__type(value, uint8_t);
} new_targets SEC(".maps");

/* One hit of a site, and the probes that have yet to fire for it, in this order. */
struct visit {
	uint32_t site, call_depth;
	uint32_t probe, return_probe;
	struct call_key tail_calls; /* the latest of them */
};

static __always_inline const struct pt_regs *site_registers(void)
{
	return user_registers();
}

static __always_inline uint64_t user_word(uint64_t address)
{
	uint64_t word = 0;
	bpf_probe_read_user(&word, sizeof(word), (const void *)address);
	return word;
}

static __always_inline uint64_t register_at(uint16_t offset)
{
	uint64_t value = 0;
	if (offset != NO_REGISTER)
		bpf_probe_read_kernel(&value, sizeof(value),
				      (const char *)user_registers() + offset % 256);
	return value;
}

static __always_inline bool is_in_function(const struct site_entry *site, uint64_t address)
{
	uint64_t distance = address - PT_REGS_IP(site_registers());
	return distance - site->parts[0].start < site->parts[0].size ||
	       distance - site->parts[1].start < site->parts[1].size;
}

static __always_inline uint64_t target_of(const struct open_call *head)
{
	return head->is_target_slot ? user_word(head->target) : head->target;
}

static __always_inline bool leads_here(const struct open_call *head, const struct site_entry *site)
{
	return head->return_address == user_word(PT_REGS_SP(site_registers())) &&
	       is_in_function(site, target_of(head));
}

/* The process owns them, since a coroutine may go on in another thread. */
static __always_inline struct call_key tail_calls_here(void)
{
	return (struct call_key){ bpf_get_current_pid_tgid() >> 32, PT_REGS_SP(site_registers()),
				  0 };
}

/* Returns the probe of the top item, or 0. */
static __always_inline uint32_t pop_call(struct call_key *top)
{
	struct call_key key = *top;
	const struct open_call *call = bpf_map_lookup_elem(&open_calls, &key);
	uint32_t probe = call ? call->probe : 0;
	bpf_map_delete_elem(&open_calls, &key);
	top->number--;
	return probe;
}

static long count_unseen(uint32_t index, struct call_key *top)
{
	struct probe_entry *probe = bpf_map_lookup_elem(&probes, &(uint32_t){ pop_call(top) });
	if (probe)
		__sync_fetch_and_add(&probe->unseen_returns, 1);
	return 0;
}

static __always_inline void report_target(uint32_t probe, uint64_t address)
{
	struct seen_target target = { probe, address };
	if (probe && !bpf_map_lookup_elem(&new_targets, &target) &&
	    !bpf_map_update_elem(&new_targets, &target, &(uint8_t){ false }, BPF_NOEXIST))
		__sync_fetch_and_add(&state.new_target_count, 1);
}

RUNTIME int note_tail_call(const struct site_entry *site)
{
	if (!site || !is_jump_taken(site->condition, site_registers()))
		return 0;
	struct open_call head = { .return_address = user_word(PT_REGS_SP(site_registers())),
				  .is_followed = site->is_followed,
				  .is_target_slot = site->is_target_slot };
	head.target = register_at(site->target.base) +
		      register_at(site->target.index) * site->target.scale + site->target.offset;
	if (site->target.is_in_memory)
		head.target = user_word(head.target);
	// The jump of a `switch` stays inside, but a call through a pointer may come back to the
	// start.
	if (is_in_function(site, head.target) &&
	    head.target != PT_REGS_IP(site_registers()) + site->parts[0].start)
		return 0;

	struct call_key key = tail_calls_here();
	const struct open_call *old = bpf_map_lookup_elem(&open_calls, &key);
	if (old && leads_here(old, site)) {
		head.count = old->count;
		head.probe = old->probe;
	} else if (!site->return_probe) {
		return 0;
	} else if (old && !old->is_followed) {
		key.number = old->count;
		bpf_loop(old->count, count_unseen, &key, 0);
	}
	if (site->return_probe) {
		head.probe = site->return_probe;
		key.number = head.count + 1;
		if (bpf_map_update_elem(&open_calls, &key, &head, BPF_ANY))
			count_drop(DROP_RECORD);
		else
			head.count++;
	}
	key.number = 0;
	struct open_call *place = bpf_map_lookup_elem(&open_calls, &key);
	if (place)
		*place = head;
	else if (bpf_map_update_elem(&open_calls, &key, &head, BPF_ANY) && head.count)
		count_drop(DROP_RECORD);
	if (!site->is_followed)
		report_target(head.probe, target_of(&head));
	return 0;
}

/* A call has ended once its return address is no longer above the stack pointer. */
static long drop_ended_call(uint32_t index, struct call_key *top)
{
	const struct open_call *call = bpf_map_lookup_elem(&open_calls, top);
	if (call && call->sp > PT_REGS_SP(site_registers()) &&
	    user_word(call->sp) == call->return_address)
		return 1;
	pop_call(top);
	return 0;
}

/**
 * Returns ustackdepth. BPF cannot unwind, so this counts the callers that have a return probe, and
 * adds one.
 */
RUNTIME uint32_t track_call_depth(uint32_t begins_call)
{
	struct call_key key = { .owner = key_of((const void *)bpf_get_current_task()) };
	const struct open_call *head = bpf_map_lookup_elem(&open_calls, &key);
	key.number = head ? head->count : 0;
	bpf_loop(key.number, drop_ended_call, &key, 0);
	uint32_t depth = key.number + 1;
	struct open_call call = { .sp = PT_REGS_SP(site_registers()),
				  .count = key.number + !!begins_call };
	call.return_address = user_word(call.sp);
	key.number = depth;
	bool has_failed = begins_call && bpf_map_update_elem(&open_calls, &key, &call, BPF_ANY);
	key.number = 0;
	if (!call.count)
		bpf_map_delete_elem(&open_calls, &key);
	else if (has_failed || bpf_map_update_elem(&open_calls, &key, &call, BPF_ANY))
		count_drop(DROP_VARIABLE);
	return depth;
}

/** Returns how many probes may fire. */
RUNTIME uint32_t visit_begin(struct visit *visit)
{
	const struct site_entry *site =
		visit ? bpf_map_lookup_elem(&sites, &(uint32_t){ visit->site }) : NULL;
	if (!site)
		return 0;
	visit->probe = site->probe;
	if (constants.counts_call_depth)
		visit->call_depth = track_call_depth(site->begins_call);
	if (site->exit == EXIT_JUMP)
		note_tail_call(site);
	if (site->exit != EXIT_RETURN)
		return !!site->probe;

	visit->return_probe = site->return_probe;
	struct call_key key = tail_calls_here();
	const struct open_call *head = bpf_map_lookup_elem(&open_calls, &key);
	if (head && leads_here(head, site)) {
		visit->tail_calls = key;
		visit->tail_calls.number = head->count;
		bpf_map_delete_elem(&open_calls, &key);
	}
	return !!visit->probe + !!visit->return_probe + visit->tail_calls.number;
}

/** 0 after the last. */
RUNTIME uint32_t visit_next(struct visit *visit)
{
	if (!visit)
		return 0;
	uint32_t *own = visit->probe ? &visit->probe : &visit->return_probe, probe = *own;
	*own = 0;
	return probe || !visit->tail_calls.number ? probe : pop_call(&visit->tail_calls);
}
