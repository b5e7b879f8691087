/*
 * Begins and ends a firing, and writes its records and faults. Functions that are not static are
 * called by generated code; those that can fault return nonzero if they have. The verifier demands
 * that each tests its pointers, and clang would not pass an argument that a function never uses.
 */
#pragma once

#include "record/dlang/bpf/buckets.h"
#include "record/dlang/bpf/kernel_types.h"
#include "record/dlang/bpf/shared.h"
#include "record/kernel/bpf/ring.h"
#include "record/kernel/bpf/scope.h"

#define RUNTIME __noinline

const volatile struct script_constants constants SEC(".rodata.script");
struct script_state state SEC(".data.script");

/* The loader sets the sizes of these two. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(uint32_t));
} workspaces SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct probe_entry));
} probes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct drop_counts);
} drops SEC(".maps");

RUNTIME int count_drop(uint32_t kind)
{
	struct drop_counts *counts = bpf_map_lookup_elem(&drops, &(uint32_t){ 0 });
	uint64_t index = kind;
	barrier_var(index);
	if (counts && index < DROP_KIND_COUNT)
		__sync_fetch_and_add(&counts->of[index], 1);
	return 0;
}

/** The number that a struct pid has in our pid namespace, or 0 if it lies outside. */
RUNTIME int id_for_us(uint64_t pid_address)
{
	const struct pid *pid = (const void *)pid_address;
	const struct upid *id = id_at_level(pid, control.recorder_level);
	bool is_ours = BPF_CORE_READ(pid, level) >= control.recorder_level &&
		       BPF_CORE_READ(id, ns, ns.inum) == control.recorder.pid_ns;
	return is_ours ? BPF_CORE_READ(id, nr) : 0;
}

static __always_inline uint64_t thread_key(uint64_t start_time, uint32_t tid)
{
	return tid ? start_time * PID_LIMIT + tid
		   : (uint64_t)bpf_get_smp_processor_id() * PID_LIMIT;
}

static __always_inline uint64_t key_of(const struct task_struct *task)
{
	return thread_key(BPF_CORE_READ(MORE_OF(task), start_time), BPF_CORE_READ(task, pid));
}

static __always_inline void translate_ids(struct workspace *work, const struct task_struct *task)
{
	if (!control.recorder_level)
		return;
	work->pid = id_for_us((uint64_t)BPF_CORE_READ(task, group_leader, thread_pid));
	work->tid = id_for_us((uint64_t)BPF_CORE_READ(task, thread_pid));
}

/* Makes the verifier take a pointer for the plain number that scripts see. */
#define KEEP_ADDRESS(field, pointer) (*(volatile uint64_t *)&(field) = (uint64_t)(pointer))

/** A workspace, or NULL with a drop counted. */
static __always_inline struct workspace *workspace_claim(uint32_t cpu)
{
	uint32_t home = cpu < constants.home_count ? cpu : 0;
	for (uint32_t i = 0; i < WORKSPACE_TRIES; i++) {
		struct workspace *work = bpf_map_lookup_elem(
			&workspaces, &(uint32_t){ home * WORKSPACES_PER_CPU + i });
		if (!work)
			break;
		// Before the clock or the epoch is read. Pairs with barrier_raise().
		uint64_t free = *(volatile uint64_t *)&work->sequence & ~1ULL;
		if (__sync_val_compare_and_swap(&work->sequence, free, free + 1) == free) {
			work->keeps_chunks = !i && cpu == home;
			return work;
		}
	}
	count_drop(DROP_RECORD);
	return NULL;
}

static __always_inline void workspace_release(struct workspace *work)
{
	barrier();
	*(volatile uint64_t *)&work->sequence += 1;
}

static __always_inline void workspace_reset(struct workspace *work, const void *context,
					    uint32_t cpu)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	KEEP_ADDRESS(work->scratch_address, work->scratch);
	KEEP_ADDRESS(work->context, context);
	KEEP_ADDRESS(work->task, task);
	work->thread = thread_key(MORE_OF(task)->start_time, task->pid);
	work->time_ns = 0;
	__builtin_memset(work->arguments, 0, sizeof(work->arguments));
	copy_name(work->name, task);
	work->pid = task->tgid;
	work->tid = task->pid;
	work->cpu = cpu;
	work->is_other_thread = work->is_preempted = work->has_exited = false;
	work->has_ended_epoch = false;
	work->error_number = work->scratch_used = 0;
	translate_ids(work, (const void *)*(volatile uint64_t *)&work->task);
}

/** Make the firing that of a thread which is not running yet. */
static __always_inline void workspace_switch(struct workspace *work, const struct task_struct *task)
{
	work->task = (uint64_t)task;
	work->thread = key_of(task);
	BPF_CORE_READ_INTO(&work->name, task, comm);
	work->pid = BPF_CORE_READ(task, tgid);
	work->tid = BPF_CORE_READ(task, pid);
	work->is_other_thread = true;
	work->other_thread = own_ids_of(task);
	translate_ids(work, task);
}

static __always_inline int fail(struct workspace *work, enum fault fault, uint64_t value)
{
	work->fault = fault;
	work->site.value = value;
	return 1;
}

RUNTIME uint64_t firing_time(struct workspace *work)
{
	if (!work)
		return 0;
	if (!work->time_ns)
		work->time_ns = bpf_ktime_get_ns();
	return work->time_ns;
}

RUNTIME uint64_t wall_time(struct workspace *work)
{
	return firing_time(work) + constants.wall_clock_offset_ns;
}

/* Inline, since from an ERROR clause its calls take the last of BPF's eight frames. */
static __always_inline int submit(struct workspace *work, uint32_t probe, uint32_t clause,
				  uint32_t fault)
{
	struct firing_header *header = (struct firing_header *)work->record;
	*header = (struct firing_header){ firing_time(work),
					  probe,
					  clause,
					  fault,
					  work->pid,
					  .tid = work->tid,
					  .other_thread = work->other_thread };
	__builtin_memcpy(header->name, work->name, sizeof(work->name));
	uint64_t size = work->record_size;
	barrier_var(size);
	if (size > RECORD_LIMIT || !ring_write(RECORD_FIRST_CLASS, work->record, size))
		work->lost_records++;
	return 0;
}

RUNTIME int record_submit(struct workspace *work, uint32_t probe, uint32_t clause)
{
	return work ? submit(work, probe, clause, FAULT_NONE) : 0;
}

/** Submit a record of the fault, in place of what the clause has recorded. */
RUNTIME int record_fault(struct workspace *work, uint32_t probe, uint32_t clause)
{
	if (!work)
		return 0;
	*(struct fault_site *)(work->record + sizeof(struct firing_header)) = work->site;
	work->record_size = sizeof(struct firing_header) + sizeof(struct fault_site);
	work->lost_records++;
	work->error_arguments[1] = clause + 1;
	work->error_arguments[2] = work->site.statement;
	work->error_arguments[3] = work->site.line;
	work->error_arguments[4] = work->fault;
	work->error_arguments[5] = work->site.value;
	return submit(work, probe, clause, work->fault);
}

/** Room for a piece of up to `size` bytes, or NULL. */
static __always_inline void *piece_begin(struct workspace *work, uint32_t size)
{
	uint64_t offset = work->record_size;
	barrier_var(offset);
	return offset <= RECORD_LIMIT - size ? work->record + offset : NULL;
}

static __always_inline int piece_end(struct workspace *work, struct piece *slot, uint32_t size)
{
	*slot = (struct piece){ work->record_size, size };
	work->record_size += RECORD_STEP(size);
	return 0;
}

RUNTIME int record_string(struct workspace *work, struct piece *slot, const struct string *text)
{
	if (!work || !slot)
		return 0;
	uint32_t limit = constants.strsize;
	void *piece = piece_begin(work, limit);
	if (!piece)
		return fail(work, FAULT_NO_SCRATCH, 0);
	return piece_end(work, slot, bpf_probe_read_kernel_str(piece, limit, text));
}

/**
 * Ends the epoch and returns its number. Actions of one firing, such as printa() and clear(), share
 * an epoch, or other CPUs' updates between them would be lost.
 */
RUNTIME uint32_t end_epoch(struct workspace *work)
{
	if (!work)
		return 0;
	firing_time(work); // so that the record is no younger than the next epoch
	if (!work->has_ended_epoch)
		work->ended_epoch = __sync_fetch_and_add(&state.epoch, 1);
	work->has_ended_epoch = true;
	return work->ended_epoch;
}

RUNTIME uint32_t find_bucket(int64_t value, int64_t base, int64_t step, uint32_t bucket_count)
{
	return scale_bucket_of(&(struct scale){ base, step, bucket_count }, value);
}

RUNTIME int keep_greatest(uint64_t *rank, uint64_t candidate)
{
	for (int tries = 0; rank && tries < CLAIM_TRIES; tries++) {
		uint64_t seen = *(volatile uint64_t *)rank;
		if (seen >= candidate || __sync_val_compare_and_swap(rank, seen, candidate) == seen)
			return 0;
	}
	return count_drop(DROP_AGGREGATION);
}

RUNTIME int request_exit(struct workspace *work, int status)
{
	if (work)
		work->has_exited = true;
	control.is_active = false;
	state.exit_status = status;
	barrier();
	state.has_exited = true;
	return 0;
}
