/* The programs that record the entry to and the exit from each system call of a traced process. */
#pragma once

#include "record/kernel/bpf/ring.h"
#include "record/kernel/bpf/scope.h"
#include "record/kernel/bpf/unseen_io.h"

#define AF_INET 2
#define AF_INET6 10

/* How many calls may await their strings at once. */
#define LATE_CALLS 4096

/* By thread, the entry time of a call with a string still to read. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, LATE_CALLS);
	__type(key, uint32_t);
	__type(value, uint64_t);
} unread SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, LATE_CALLS);
	__type(key, struct late_key);
	__type(value, struct late_strings);
} late SEC(".maps");

/* The compiler may know that the mask is needless, but the verifier does not, hence the barrier. */
static __always_inline const struct syscall_rule *rule_at(uint64_t slot)
{
	barrier_var(slot);
	return &control.syscall_rules[slot & (SYSCALL_SLOTS - 1)];
}

static __always_inline uint32_t slot_for(const struct task_struct *task, uint64_t number)
{
	if (IS_IN_COMPAT_SYSCALL(task))
		return SYSCALL_COMPAT;
	if (number >= SYSCALL_NAMED_LIMIT || !(rule_at(number)->flags & SYSCALL_NAMED))
		return SYSCALL_UNKNOWN;
	return number;
}

/* `which` counts from 1, as in struct syscall_rule. */
static __noinline const void *pointer_argument(const struct pt_regs *regs, uint32_t which)
{
	uint64_t arguments[8] = { 0 };
	read_syscall_arguments(arguments + 1, regs, false);
	return (const void *)arguments[which & 7];
}

/* Each of these leaves an entry's pieces in `pieces`, and returns their total size. */

static __always_inline uint64_t gather_strings(struct syscall_entry *entry, char *pieces,
					       const struct syscall_rule *rule, bool *has_unread)
{
	uint64_t total = 0;
	for (int i = 0; i < SYSCALL_STRINGS && rule->strings[i]; i++) {
		const void *string = (const void *)entry->arguments[(rule->strings[i] - 1) & 7];
		long size = string ? bpf_probe_read_user_str(pieces + total, SYSCALL_STRING_LIMIT,
							     string)
				   : 1;
		uint64_t length = size > 0 ? (size - 1) & (SYSCALL_STRING_LIMIT - 1) : 0;
		entry->piece_sizes[i] = size > 0 ? length : STRING_NOT_READ;
		*has_unread |= size <= 0;
		total += length;
	}
	return total;
}

static __always_inline uint64_t gather_address(struct syscall_entry *entry, char *pieces)
{
	const char *address = (const char *)entry->arguments[1];
	int length = entry->arguments[2];
	uint16_t start[2] = { 0 };
	bpf_probe_read_user(start, length >= 4 ? 4 : 2, address);
	bool is_v4 = start[0] == AF_INET && length >= 8,
	     is_v6 = start[0] == AF_INET6 && length >= 24;
	entry->family = start[0];
	entry->port = is_v4 || is_v6 ? start[1] : 0;
	entry->address_lengths[0] = entry->piece_sizes[0] = is_v4 ? 4 : 0;
	entry->address_lengths[1] = is_v6 ? 8 : 0;
	entry->piece_sizes[1] = is_v6 ? 16 : 0;
	uint64_t size = is_v4 ? 4 : is_v6 ? 16 : 0;
	bpf_probe_read_user(pieces, size, address + (is_v4 ? 4 : 8));
	return size;
}

static __noinline void enter_with_pieces(const struct pt_regs *regs, uint32_t slot)
{
	const struct syscall_rule *rule = rule_at(slot);
	struct syscall_entry *entry = bpf_map_lookup_elem(&scratch, &(uint32_t){ SCRATCH_ENTRY });
	if (!entry)
		return;

	*entry = (struct syscall_entry){ .number = slot };
	char *pieces = (char *)(entry + 1);
	bool has_unread = false;
	read_syscall_arguments(entry->arguments, regs, false);
	uint64_t size = rule->flags & SYSCALL_HAS_SOCKADDR
				? gather_address(entry, pieces)
				: gather_strings(entry, pieces, rule, &has_unread);
	// This makes the verifier forget how we came here, so it checks the rest only once.
	size = *(volatile uint64_t *)&size;
	barrier_var(size);
	struct claim claim;
	if (size > sizeof(struct late_strings) ||
	    !ring_claim(&claim, SYSCALL_CLASS(slot, 0), sizeof(*entry) + size))
		return;
	bpf_probe_read_kernel(claim.slots, sizeof(*entry) + size, entry);
	if (has_unread) {
		__sync_fetch_and_add(&control.unread_count, 1);
		bpf_map_update_elem(&unread, &(uint32_t){ bpf_get_current_pid_tgid() },
				    &(uint64_t){ claim.record->time }, BPF_ANY);
	}
	ring_commit(&claim);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(syscall_enter, const struct pt_regs *regs, long number)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	uint8_t *state = tracee_state(task->tgid);
	if (number == NR_EXECVE && *state == TRACEE_UNTIL_EXEC)
		*state = TRACEE_YES;
	if (!in_scope(task))
		return 0;

	uint32_t slot = slot_for(task, number);
	note_if_unseen(slot);
	const struct syscall_rule *rule = rule_at(slot);
	struct claim claim;
	if (!(rule->flags & SYSCALL_TRACED))
		return 0;
	if (rule->strings[0] || rule->flags & SYSCALL_HAS_SOCKADDR) {
		enter_with_pieces(regs, slot);
		return 0;
	}

	uint32_t size = rule->entry_size;
	if (!ring_claim_busy(&claim, BUSY_ENTRY, task, SYSCALL_CLASS(slot, 0), size))
		return 0;
	struct syscall_entry *entry = claim.slots;
	if (size < sizeof(*entry)) {
		read_first_arguments(entry->arguments, regs, size / sizeof(uint64_t));
	} else {
		read_syscall_arguments(entry->arguments, regs, slot == SYSCALL_COMPAT);
		entry->number = number;
	}
	ring_commit(&claim);
	return 0;
}

/* NULL unless the thread's call has a string still to read. */
static __always_inline struct late_strings *begin_late(struct late_key *key, uint32_t tid,
						       uint32_t buffer)
{
	const uint64_t *entry_time = bpf_map_lookup_elem(&unread, &tid);
	if (!entry_time)
		return NULL;
	*key = (struct late_key){ .entry_time = *entry_time, .tid = tid };
	if (bpf_map_delete_elem(&unread, &tid) == 0)
		__sync_fetch_and_add(&control.unread_count, -1);
	return bpf_map_lookup_elem(&scratch, &buffer);
}

static __noinline void read_late_strings(const struct pt_regs *regs,
					 const struct syscall_rule *rule)
{
	struct late_key key;
	struct late_strings *found = begin_late(&key, bpf_get_current_pid_tgid(), SCRATCH_EXIT);
	if (!found)
		return;
	for (int i = 0; i < SYSCALL_STRINGS; i++)
		bpf_probe_read_user_str(found->strings[i], SYSCALL_STRING_LIMIT,
					pointer_argument(regs, rule->strings[i]));
	bpf_map_update_elem(&late, &key, found, BPF_ANY);
}

/* After an exec the old memory is gone, but the kernel has its own copy of the path. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(syscall_exec, struct task_struct *task, int old_tid, struct linux_binprm *program)
{
	struct late_key key;
	struct late_strings *found =
		in_scope(task) ? begin_late(&key, old_tid, SCRATCH_LATE_EXEC) : NULL;
	if (found) {
		bpf_probe_read_kernel_str(found->strings[0], SYSCALL_STRING_LIMIT,
					  program->filename);
		bpf_map_update_elem(&late, &key, found, BPF_ANY);
	}
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(syscall_exit, const struct pt_regs *regs, long result)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	if (!in_scope(task))
		return 0;

	int number = returning_syscall(regs);
	uint32_t slot = slot_for(task, number);
	const struct syscall_rule *rule = rule_at(slot);
	if (!(rule->flags & SYSCALL_TRACED))
		return 0;
	if (rule->strings[0] && control.unread_count)
		read_late_strings(regs, rule);

	struct claim claim;
	uint32_t size = rule->exit_size;
	if (!ring_claim_busy(&claim, BUSY_EXIT, task, SYSCALL_CLASS(slot, 1), size))
		return 0;
	struct syscall_exit *slots = claim.slots;
	slots->result = result;
	if (size == sizeof(*slots)) {
		read_syscall_arguments(slots->arguments, regs, slot == SYSCALL_COMPAT);
		slots->number = number;
	} else if (size > sizeof(slots->result)) {
		read_first_arguments(slots->arguments, regs, size / sizeof(uint64_t) - 1);
		uint64_t pair = rule->fd_pair - 1;
		if (pair < 6)
			bpf_probe_read_user(&slots->arguments[pair], sizeof(int[2]),
					    result == 0 ? (const void *)slots->arguments[pair]
							: NULL);
	}
	ring_commit(&claim);
	return 0;
}
