/*
 * Turns a tracepoint's format in tracefs into an event type, and into a "recipe": the steps by
 * which one generic BPF program (bpf/tracepoints.h) makes a record of that type.
 */
#pragma once

#include "base/error.h"
#include "record/kernel/events/event_type.h"
#include "record/kernel/events/slots.h"

struct tracepoint_format {
	struct event_type type;
	struct recipe recipe;
	uint32_t perf_id;
	bool needs_pages; /* see kernel_control.vmemmap_symbol */
};

/** What LTTng calls the tracepoint, in the families that it renames; otherwise its own name. */
const char *tracepoint_trace_name(struct arena *arena, const char *system, const char *name);

struct error *tracepoint_format_read(struct arena *arena, int tracefs, const char *system,
				     const char *name, struct tracepoint_format *out);

/* The format as libtraceevent has it. The event lives as long as the parser. */
struct tep_event;
struct tep_format_field;
struct tep_handle;
struct error *tracepoint_parse(struct tep_handle *parser, int tracefs, const char *system,
			       const char *name, struct tep_event **out);
bool tracepoint_field_is_text(const struct tep_format_field *own);
