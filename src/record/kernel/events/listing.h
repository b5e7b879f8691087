/* Lists what the running kernel can record, for showing to the user. Results live in the arena. */
#pragma once

#include "base/error.h"
#include "record/kernel/events/event_type.h"

typedef VECTOR(struct schema_event) schema_event_vector;

/** Add every tracepoint, in order of name, with its fields as a trace would have them. */
struct error *kernel_list_tracepoints(struct arena *arena, schema_event_vector *list);

/** The same, for those that a rule with this pattern would take. */
struct error *kernel_list_matching(struct arena *arena, const char *pattern,
				   schema_event_vector *list);

/** Add every system call, under the name that a rule takes, with the fields of its entry. */
struct error *kernel_list_syscalls(struct arena *arena, schema_event_vector *list);
