/* The CPU's system calls: their numbers, their names and what arguments they take. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum argument_flags {
	ARGUMENT_IN = 1 << 0,
	ARGUMENT_OUT = 1 << 1,
	ARGUMENT_SIGNED = 1 << 2,
	ARGUMENT_IN_HEX = 1 << 3,
	ARGUMENT_IS_STRING = 1 << 4,
	ARGUMENT_IS_SOCKADDR = 1 << 5,
	ARGUMENT_IS_FD_PAIR = 1 << 6,
};

struct syscall_argument {
	char name[22];
	uint8_t size;
	uint8_t flags;
};

struct syscall {
	char name[31];
	bool returns_address;
	struct syscall_argument arguments[6];
};

/** NULL if we know no call with this number. */
const struct syscall *syscall_find(uint32_t number);

/** The call's name, or NULL if we know none for this number. */
const char *syscall_name(uint32_t number);

/** For a call that the manual names otherwise, such as stat, the kernel's name; else `name`. */
const char *syscall_kernel_name(const char *name);

/** Whether events can have this name: that of a call, or "unknown", which stands for the rest. */
bool syscall_name_exists(const char *name);

/** The error for a name or pattern that matches no call, with the names that are near it. */
struct error *syscall_not_found(const char *pattern);
