#include "record/kernel/late_strings.h"

#include "record/kernel/machine.h"

#include <string.h>
#include <sys/uio.h>

#define INITIAL_PID_NAMESPACE 0xEFFFFFFC

bool late_strings_from_exit(const struct probes *probes, const struct unread_call *call,
			    struct late_strings *out)
{
	struct late_key key = { .entry_time = call->entry_ns, .tid = call->caller->tid };
	return probes_take_late_strings(probes, key, out);
}

bool late_strings_from_process(const struct unread_call *call, struct late_strings *out)
{
	// Anywhere else, the kernel's id for the caller would name another process.
	memset(out, 0, sizeof(*out));
	if (own_pid_namespace() != INITIAL_PID_NAMESPACE)
		return false;

	for (int i = 0; i < SYSCALL_STRINGS && call->rule->strings[i]; i++) {
		struct iovec to = { out->strings[i], SYSCALL_STRING_LIMIT - 1 };
		struct iovec from = { (void *)call->entry->arguments[call->rule->strings[i] - 1],
				      to.iov_len };
		if (call->entry->piece_sizes[i] == STRING_NOT_READ &&
		    process_vm_readv(call->caller->tid, &to, 1, &from, 1, 0) <= 0)
			return false;
	}
	return true;
}

size_t late_strings_insert(const struct unread_call *call, const struct late_strings *late,
			   struct completed_entry *out)
{
	const char *from = (const char *)(call->entry + 1);
	char *to = out->pieces;
	out->slots = *call->entry;
	for (int i = 0; i < SYSCALL_STRINGS; i++) {
		uint32_t *size = &out->slots.piece_sizes[i];
		if (*size == STRING_NOT_READ) {
			*size = strnlen(late->strings[i], SYSCALL_STRING_LIMIT);
			to = mempcpy(to, late->strings[i], *size);
		} else {
			to = mempcpy(to, from, *size);
			from += *size;
		}
	}
	return to - (char *)out;
}
