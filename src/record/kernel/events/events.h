/*
 * Finds the kernel's tracepoints by name, and numbers them and a channel's probes. That number is
 * the "class" with which their records are marked.
 */
#pragma once

#include "record/kernel/events/tracepoint_format.h"

enum event_origin {
	FROM_BUILTIN,
	FROM_TRACEFS,
	FROM_KPROBE,
	FROM_KRETPROBE,
	FROM_UPROBE, /* or a static probe */
};

struct kernel_event {
	enum event_origin origin;
	uint32_t class_id;
	const char *name;	       /* in the trace */
	const char *system, *own_name; /* of a tracepoint */
	const char *location;	       /* of a probe */
	bool has_format;
	struct tracepoint_format format; /* only the type, unless it is from tracefs */
};

struct kernel_events;

struct kernel_events *kernel_events_new(void);
void kernel_events_free(struct kernel_events *events);
DEFINE_AUTO(kernel_events_free, struct kernel_events *)

/**
 * Add the tracepoints that match, by LTTng's name, the kernel's, or SYSTEM:NAME. Matching none is
 * an error. If only the built-in ones could be searched, *shortfall says why; the caller frees it.
 */
struct error *kernel_events_match(struct kernel_events *events, const char *pattern,
				  const string_vector *exclusions, class_vector *classes,
				  struct error **shortfall);

/** Add the class of this probe, which is the same each time. */
struct error *kernel_events_probe(struct kernel_events *events, enum event_origin origin,
				  const char *name, const char *location, class_vector *classes);

/** A tracepoint or probe, with its format read. It lives as long as `events`. */
struct error *kernel_events_get(struct kernel_events *events, uint32_t class_id,
				const struct kernel_event **out);

/** The type of a system call, of the state dump, or of a class from kernel_events_get(). */
bool kernel_events_describe(const struct kernel_events *events, struct arena *arena,
			    uint32_t class_id, struct event_type *type);
