/*
 * Some kernels leave out a wake-up and count nothing. The thread then runs again after more sleeps
 * than wake-ups. Both are counted, since a wake-up can come just before the switch that it ends.
 */
#pragma once

#include "record/dlang/bpf/threads.h"

/* By thread, since it last came to a CPU. The loader sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, int64_t);
} wakeups_owed SEC(".maps");

static __always_inline void owe_wakeups(const struct task_struct *task, int64_t count)
{
	uint64_t key = (uint64_t)task;
	bpf_map_update_elem(&wakeups_owed, &key, &(int64_t){ 0 }, BPF_NOEXIST);
	int64_t *owed = bpf_map_lookup_elem(&wakeups_owed, &key);
	if (owed)
		__sync_fetch_and_add(owed, count);
}

/** For a thread that is known to be awake. */
static __always_inline void count_missed_wakeups(const struct task_struct *task)
{
	uint64_t key = (uint64_t)task;
	const int64_t *owed = bpf_map_lookup_elem(&wakeups_owed, &key);
	if (owed && *owed > 0)
		__sync_fetch_and_add(&state.missed_wakeups, *owed);
	bpf_map_delete_elem(&wakeups_owed, &key);
}
