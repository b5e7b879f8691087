/* Describes the entry and exit events of each system call, and what BPF must copy for them. */
#pragma once

#include "arch/syscalls.h"
#include "base/vector.h"
#include "record/kernel/events/event_type.h"
#include "record/kernel/shared.h"

/** How BPF must treat the call in this slot. The caller adds SYSCALL_TRACED. */
struct syscall_rule syscall_rule_for(uint32_t slot);

/**
 * Add the entry and exit of each call that matches. Letter case is ignored, and the C library's
 * names work as well as the kernel's. A pattern that matches nothing is an error.
 */
struct error *syscall_match(const char *pattern, const string_vector *exclusions,
			    class_vector *classes);

/** The type of a class from SYSCALL_CLASS(). */
struct event_type syscall_event_type(struct arena *arena, uint32_t class_id);
