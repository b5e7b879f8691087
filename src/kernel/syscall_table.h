/* What each system call is named and takes, and the events that describe it. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "kernel/event_type.h"
#include "kernel/shared.h"

/** The call's name, or NULL if we know none for this number. */
const char *syscall_name(uint32_t number);

/**
 * Fill in how BPF treats each call, for those that match any of the patterns. Letter case is
 * ignored, and the C library's names work as well as the kernel's. A pattern that matches nothing
 * is an error.
 */
struct error *syscall_rules_for(const string_vector *patterns,
				struct syscall_rule rules[SYSCALL_SLOTS]);

/** The type of a class from SYSCALL_CLASS(). */
struct event_type syscall_event_type(struct arena *arena, uint32_t class_id);
