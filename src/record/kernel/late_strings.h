/* Putting back the strings that BPF could not read at a call's entry. See struct late_key. */
#pragma once

#include "record/kernel/probes.h"

/* An entry with its pieces, and room to be copied loosely. */
struct mended_entry {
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

/** For a call that is blocked, and whose memory therefore stands still. False if it cannot be read.
 */
bool late_strings_from_process(const struct unread_call *call, struct late_strings *out);

/** Returns the size of the slots and pieces. */
size_t late_strings_insert(const struct unread_call *call, const struct late_strings *late,
			   struct mended_entry *out);
