/*
 * Records stacks. A user stack is copied, with the registers, and the reader unwinds it.
 */
#pragma once

#include "arch/registers.h"
#include "record/dlang/bpf/workspace.h"

#define RETURN_PROBE_DEPTH 64 /* the kernel's limit */

#define CHUNK_WORDS (STACK_CHUNK / sizeof(uint64_t))

struct kept_chunk {
	uint64_t
		lost_records; /* of the workspace when it was sent: if that has moved, it is void */
	uint64_t words[CHUNK_WORDS];
};

/* By CPU, then by kept_chunk_index(). The loader sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct kept_chunk);
} kept_chunks SEC(".maps");

struct copying {
	struct workspace *work;
	uint64_t from, size;
	const struct return_instance *call;
};

static __always_inline const void *user_registers(void)
{
	return (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

RUNTIME int read_user_register(struct workspace *work, uint64_t *to, uint64_t index)
{
	if (!work || !to)
		return 0;
	if (index >= sizeof(struct registers) / sizeof(*to) || work->is_other_thread)
		return fail(work, FAULT_ILLEGAL_OPERATION, 0);
	KEEP_ADDRESS(*to, user_registers());
	bpf_probe_read_kernel(to, sizeof(*to), (const uint64_t *)*(volatile uint64_t *)to + index);
	return 0;
}

/* Reading past the top would cost a page fault. */
static __always_inline uint64_t used_size(const struct task_struct___script *task, uint64_t sp)
{
	uint64_t as_main = task->mm->start_stack + 2 * sizeof(uint64_t) - sp;
	uint64_t as_other = THREAD_POINTER(task) - sp;
	uint64_t size = as_main < as_other ? as_main : as_other;
	uint64_t limit = STACK_COPY_LIMIT - sp % STACK_CHUNK;
	return size < limit ? size : limit;
}

/* A page that was never touched, as in a large array, cannot be read, and is left as zeros. */
static long copy_page(uint32_t index, struct copying *copying)
{
	struct workspace *work = copying->work;
	uint64_t done = work->cursor, left = copying->size - done;
	uint64_t size = PAGE_BYTES - (copying->from + done) % PAGE_BYTES;
	size = size < left ? size : left;
	uint64_t offset = work->record_size + sizeof(struct user_stack) + done;
	barrier_var(size);
	barrier_var(offset);
	if (size > PAGE_BYTES || offset > RECORD_LIMIT - PAGE_BYTES)
		return 1;
	bpf_probe_read_user(work->record + offset, size, (const void *)(copying->from + done));
	work->cursor = done + size;
	return size == left;
}

/* Another tracer's return probe replaces its function's return address. */
static long restore_return(uint32_t index, struct copying *copying)
{
	struct workspace *work = copying->work;
	const struct return_instance *call = copying->call;
	if (!call)
		return 1;
	uint64_t depth = BPF_CORE_READ(call, stack) - copying->from;
	uint64_t offset = work->record_size + sizeof(struct user_stack) + depth;
	uint64_t address = BPF_CORE_READ(call, orig_ret_vaddr);
	barrier_var(offset);
	if (depth < work->cursor && offset <= RECORD_LIMIT - sizeof(address))
		bpf_probe_read_kernel(work->record + offset, sizeof(address), &address);
	copying->call = BPF_CORE_READ(call, next);
	return 0;
}

/* Leaves a chunk out if the reader has it. The cursor is the size of those that are sent. */
static long send_if_changed(uint32_t index, struct copying *copying)
{
	struct workspace *work = copying->work;
	uint64_t start = work->record_size, done = (uint64_t)index * STACK_CHUNK;
	uint64_t from = start + sizeof(struct user_stack) + done;
	uint32_t key = work->cpu * KEPT_CHUNKS + kept_chunk_index(copying->from + done);
	struct kept_chunk *kept = bpf_map_lookup_elem(&kept_chunks, &key);
	barrier_var(from);
	if (!kept || from > RECORD_LIMIT - STACK_CHUNK)
		return 1;
	const uint64_t *words = (const uint64_t *)(work->record + from);
	uint64_t difference = kept->lost_records ^ work->lost_records;
#pragma unroll
	for (uint32_t i = 0; i < CHUNK_WORDS; i++) {
		difference |= kept->words[i] ^ words[i];
		asm volatile("" : "+r"(difference)::"memory"); // or clang loads them all first
	}
	if (!difference)
		return 0;

	uint64_t to = start + sizeof(struct user_stack) + work->cursor;
	uint64_t bits =
		start + offsetof(struct user_stack, is_sent) + index / 64 * sizeof(uint64_t);
	barrier_var(to);
	barrier_var(bits);
	if (to > RECORD_LIMIT - STACK_CHUNK || bits > RECORD_LIMIT - sizeof(uint64_t))
		return 1;
#pragma unroll
	for (uint32_t i = 0; i < CHUNK_WORDS; i++)
		((uint64_t *)(work->record + to))[i] = kept->words[i] = words[i];
	kept->lost_records = work->lost_records;
	*(uint64_t *)(work->record + bits) |= 1ULL << index % 64;
	work->cursor += STACK_CHUNK;
	return 0;
}

/** The piece is empty if the thread has no user stack to be read. */
RUNTIME int record_user_stack(struct workspace *work, struct piece *slot)
{
	const struct task_struct *current = bpf_get_current_task_btf();
	const struct task_struct___script *task = MORE_OF(current);
	if (!work || !slot)
		return 0;
	if (work->is_other_thread || !task->mm || current->flags & PF_KTHREAD)
		return piece_end(work, slot, 0);
	struct user_stack *stack = piece_begin(work, sizeof(*stack) + PAGE_BYTES);
	if (!stack)
		return fail(work, FAULT_NO_SCRATCH, 0);
	bpf_probe_read_kernel(&stack->registers, sizeof(stack->registers), user_registers());

	uint64_t sp = stack->registers.sp, below = sp % STACK_CHUNK, size = used_size(task, sp);
	uint64_t chunk_count = (below + size + STACK_CHUNK - 1) / STACK_CHUNK;
	struct copying copying = { work, sp - below, chunk_count * STACK_CHUNK, NULL };
	work->cursor = 0;
	bpf_loop(STACK_COPY_LIMIT / PAGE_BYTES + 1, copy_page, &copying, 0);
	if (bpf_core_field_exists(task->utask) && task->utask) {
		copying.call = BPF_CORE_READ(task, utask, return_instances);
		bpf_loop(RETURN_PROBE_DEPTH, restore_return, &copying, 0);
	}
	// An earlier piece of the record may have left too little room for all of it.
	uint64_t copied = work->cursor;
	stack->size = copied < below + size ? copied - below : size;
	stack->is_kept = work->keeps_chunks;
	__builtin_memset(stack->is_sent, 0, sizeof(stack->is_sent));
	if (stack->is_kept) {
		work->cursor = 0;
		bpf_loop(copied / STACK_CHUNK, send_if_changed, &copying, 0);
	}
	return piece_end(work, slot, sizeof(*stack) + work->cursor);
}

/* Static, since the context is of a different type in each program. */
static RUNTIME int record_kernel_stack(struct workspace *work, struct piece *slot, void *context)
{
	uint32_t limit = KERNEL_FRAME_LIMIT * sizeof(uint64_t);
	void *piece = piece_begin(work, limit);
	if (!piece)
		return fail(work, FAULT_NO_SCRATCH, 0);
	long size = bpf_get_stack(context, piece, limit, 0);
	return piece_end(work, slot, size < 0 ? 0 : size);
}
