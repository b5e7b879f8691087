/* Notes the processes whose reads and writes we cannot see as system calls. See ../unseen_io.h. */
#pragma once

#include "record/kernel/bpf/scope.h"

#define UNSEEN_IO_LIMIT 4096

/* The value is the process's name. The recorder takes them out. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, UNSEEN_IO_LIMIT);
	__type(key, struct unseen_io_key);
	__type(value, char[16]);
} unseen_io SEC(".maps");

__noinline int note_unseen_io(uint32_t kind)
{
	const struct task_struct *leader = bpf_get_current_task_btf()->group_leader;
	struct unseen_io_key key = { id_within(leader, control.recorder_level), kind };
	if (bpf_map_lookup_elem(&unseen_io, &key))
		return 0;
	char name[16] __attribute__((aligned(8)));
	copy_name(name, leader);
	bpf_map_update_elem(&unseen_io, &key, name, BPF_NOEXIST);
	return 0;
}

/* At the entry of each call that is in scope. */
static __always_inline void note_if_unseen(uint64_t slot)
{
	if (slot == SYSCALL_COMPAT || slot == NR_IO_SUBMIT)
		note_unseen_io(slot == NR_IO_SUBMIT ? UNSEEN_AIO : UNSEEN_COMPAT);
}

/* For each request that is submitted, be it by a call or by the kernel's polling thread. */
SEC("raw_tp")
int note_io_uring(void *context)
{
	if (in_scope(bpf_get_current_task_btf()))
		note_unseen_io(UNSEEN_IO_URING);
	return 0;
}
