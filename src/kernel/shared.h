/* What the BPF programs and their loader agree on. */
#pragma once

#include "ring/layout.h"

/* The kernel's PID_MAX_LIMIT. */
#define PID_LIMIT (4 << 20)

enum tracee_state {
	TRACEE_NO,
	TRACEE_RECORDER,
	TRACEE_UNTIL_EXEC, /* the recorder's child, which is not yet the command */
	TRACEE_YES,
};

struct kernel_settings {
	uint32_t subbuf_shift;
	uint32_t count_shift;
};

struct kernel_ring {
	struct ring ring;
	/* The position after the last record, plus a hash of who wrote it. */
	uint64_t mark;
	uint32_t has_subbufs; /* a CPU that was offline at the start has none, and counts losses */
	uint32_t first_subbuf;
	uint32_t reserved[12];
};

/* What follows an announcement from the kernel. */
struct kernel_identity {
	int32_t pid, tid;
	int32_t vpid, vtid;
	char name[16];
};

/* Calls with no name, or of the 32-bit interface, use the slots after the named ones. */
#define SYSCALL_NAMED_LIMIT 510
#define SYSCALL_UNKNOWN 510
#define SYSCALL_COMPAT 511
#define SYSCALL_SLOTS 512

#define SYSCALL_CLASS(slot, is_exit) (RECORD_FIRST_CLASS + 2 * (slot) + (is_exit))
#define SYSCALL_CLASS_LIMIT SYSCALL_CLASS(SYSCALL_SLOTS, 0)
#define SYSCALL_SLOT(class_id) (((class_id)-RECORD_FIRST_CLASS) / 2)

#define SYSCALL_STRINGS 3
#define SYSCALL_STRING_LIMIT 4096 /* PATH_MAX, with the NUL */

/* In place of a string's size: its page was not in memory. See struct late_strings. */
#define STRING_NOT_READ UINT32_MAX

enum syscall_flags {
	SYSCALL_TRACED = 1 << 0,
	SYSCALL_NAMED = 1 << 1,
	SYSCALL_HAS_OUTPUTS = 1 << 2,
	SYSCALL_HAS_SOCKADDR = 1 << 3, /* in argument 1 */
};

/* Arguments are counted from 1 here, so that 0 means none. */
struct syscall_rule {
	uint8_t flags;
	uint8_t strings[SYSCALL_STRINGS];
	uint8_t fd_pair;
	uint8_t reserved[3];
};

/* The slots of an entry. Its pieces are the strings, or the two kinds of address. */
struct syscall_entry {
	union {
		uint64_t arguments[6];
		struct {
			uint64_t connect_arguments[3];
			int32_t family;
			uint16_t port;
			uint8_t address_lengths[2];
		};
	};
	uint32_t piece_sizes[SYSCALL_STRINGS];
	uint32_t number;
};

/* The slots of an exit. Without outputs, only the first. */
struct syscall_exit {
	int64_t result;
	uint64_t arguments[6];
	uint32_t number;
	uint32_t reserved;
};

/*
 * BPF cannot take a page fault, so a string that the program has never touched is unreadable on
 * entry. By the exit the kernel has read it in, and it is left in a map for the recorder to put
 * back.
 */
struct late_key {
	uint64_t entry_time;
	uint64_t tid;
};

struct late_strings {
	char strings[SYSCALL_STRINGS][SYSCALL_STRING_LIMIT];
};

#define KERNEL_RECORD_LIMIT \
	(sizeof(struct record) + sizeof(struct syscall_entry) + sizeof(struct late_strings))

/* Lies after each sub-buffer, so that the verifier sees the longest write fit from any offset. */
#define KERNEL_SUBBUF_SLACK (16 << 10)
