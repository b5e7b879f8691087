/*
 * The reader reuses an event's memory for the next one. A kept event is a deep copy of a payload
 * that must last longer, such as the arguments of a system call that has not returned.
 */
#pragma once

#include "ctf/read/reader.h"

/** A zeroed one holds nothing. */
struct kept_event {
	const struct ctf_event_class *class;
	struct ctf_value *values; /* by slot; only those of the payload are set */
	size_t capacity;	  /* in bytes */
};

/** Replaces what was kept, and reuses its memory. */
void kept_event_set(struct kept_event *kept, const struct ctf_event_class *class,
		    const struct ctf_value *values);
void kept_event_fini(struct kept_event *kept);
