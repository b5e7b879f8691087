/*
 * Records stacks. A user stack is copied as it is, with the registers, and the reader unwinds it.
 */
#pragma once

#include "arch/registers.h"
#include "record/dlang/bpf/workspace.h"

#define RETURN_PROBE_DEPTH 64 /* the kernel's limit */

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
	return size < STACK_COPY_LIMIT ? size : STACK_COPY_LIMIT;
}

/* A page that was never touched, as in a large array, cannot be read, and is left as zeros. */
static long copy_page(uint32_t index, struct copying *copying)
{
	struct workspace *work = copying->work;
	uint64_t done = work->cursor, left = copying->size - done;
	uint64_t size = PAGE_BYTES - (copying->from + done) % PAGE_BYTES;
	size = size < left ? size : left;
	uint64_t offset = work->record_size + sizeof(struct registers) + done;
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
	uint64_t offset = work->record_size + sizeof(struct registers) + depth;
	uint64_t address = BPF_CORE_READ(call, orig_ret_vaddr);
	barrier_var(offset);
	if (depth < work->cursor && offset <= RECORD_LIMIT - sizeof(address))
		bpf_probe_read_kernel(work->record + offset, sizeof(address), &address);
	copying->call = BPF_CORE_READ(call, next);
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
	struct registers *registers = piece_begin(work, sizeof(*registers));
	if (!registers)
		return fail(work, FAULT_NO_SCRATCH, 0);
	bpf_probe_read_kernel(registers, sizeof(*registers), user_registers());

	struct copying copying = { work, registers->sp, used_size(task, registers->sp), NULL };
	work->cursor = 0;
	bpf_loop(STACK_COPY_LIMIT / PAGE_BYTES + 1, copy_page, &copying, 0);
	if (bpf_core_field_exists(task->utask) && task->utask) {
		copying.call = BPF_CORE_READ(task, utask, return_instances);
		bpf_loop(RETURN_PROBE_DEPTH, restore_return, &copying, 0);
	}
	return piece_end(work, slot, sizeof(*registers) + work->cursor);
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
