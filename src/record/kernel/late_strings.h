/*
 * BPF cannot take a page fault, so it cannot read a system call's string argument whose page is not
 * in memory at the entry. Such a "late" string is read at the exit, or from the process, and this
 * module puts it into the entry's record.
 */
#pragma once

#include "record/kernel/probes.h"

/* An entry with all its strings, and spare bytes for copies that overrun their end. */
struct completed_entry {
	struct syscall_entry slots;
	char pieces[sizeof(struct late_strings) + 16];
};

struct unread_call {
	const struct syscall_entry *entry; /* its pieces follow it */
	const struct syscall_rule *rule;
	const struct kernel_identity *caller;
	uint64_t entry_ns;
};

/** False if the call has not returned yet. */
bool late_strings_from_exit(const struct probes *probes, const struct unread_call *call,
			    struct late_strings *out);

/**
 * Read them from a process that is blocked in the call, and so cannot be changing them. False if we
 * may not.
 */
bool late_strings_from_process(const struct unread_call *call, struct late_strings *out);

/** Returns the size of the slots and pieces. */
size_t late_strings_insert(const struct unread_call *call, const struct late_strings *late,
			   struct completed_entry *out);
