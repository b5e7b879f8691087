/* What a process asks of io_uring passes through no system call of its own, so we name the process.
 */
#pragma once

#include "kernel/bpf/scope.h"

#define IO_URING_USER_LIMIT 4096

/* By process id, as the recorder sees it, the name. The recorder takes them out. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, IO_URING_USER_LIMIT);
	__type(key, int32_t);
	__type(value, char[16]);
} io_uring_users SEC(".maps");

/* For each request that is submitted, be it by a call or by the kernel's polling thread. */
SEC("raw_tp")
int note_io_uring(void *context)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	if (!in_scope(task))
		return 0;
	int32_t pid = id_within(task->group_leader, control.recorder_level);
	if (bpf_map_lookup_elem(&io_uring_users, &pid))
		return 0;
	char name[16] __attribute__((aligned(8)));
	copy_name(name, task->group_leader);
	bpf_map_update_elem(&io_uring_users, &pid, name, BPF_NOEXIST);
	return 0;
}
