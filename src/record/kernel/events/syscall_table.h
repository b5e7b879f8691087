/* What each system call is named and takes, and the events that describe it. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "kernel/event_type.h"
#include "kernel/shared.h"

/** The call's name, or NULL if we know none for this number. */
const char *syscall_name(uint32_t number);

/** For a call that the manual names otherwise, such as stat, the kernel's name; else `name`. */
const char *syscall_kernel_name(const char *name);

/** How BPF must treat the call in this slot, short of SYSCALL_TRACED. */
struct syscall_rule syscall_rule_for(uint32_t slot);

/**
 * Add the entry and exit of each call that matches. Letter case is ignored, and the C library's
 * names work as well as the kernel's. A pattern that matches nothing is an error.
 */
struct error *syscall_match(const char *pattern, const string_vector *exclusions,
			    class_vector *classes);

/** The type of a class from SYSCALL_CLASS(). */
struct event_type syscall_event_type(struct arena *arena, uint32_t class_id);
