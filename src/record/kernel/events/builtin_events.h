/* Describes the events whose fields we lay out ourselves, as LTTng does. They need no tracefs. */
#pragma once

#include "record/kernel/events/event_type.h"
#include "record/kernel/events/slots.h"

/** The system and name of the class's tracepoint. Its program has that name too. */
struct builtin_origin {
	const char *system, *name;
};

/** For a class before CLASS_INTERRUPT_WAKING. */
struct builtin_origin builtin_origin(enum builtin_class class_id);

struct event_type builtin_event_type(struct arena *arena, enum builtin_class class_id);

/** The type of a kprobe or uprobe, whose records have struct probe_slots. */
struct event_type probe_event_type(struct arena *arena, const char *name, bool is_return);
