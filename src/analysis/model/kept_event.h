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

	/* Set in place of the rest where the payload is still in the store. */
	void (*load)(const struct kept_event *stored, struct kept_event *out);
};

/** Replaces what was kept, and reuses its memory. */
void kept_event_set(struct kept_event *kept, const struct ctf_event_class *class,
		    const struct ctf_value *values);

/** Likewise, from the payload of a fact, which may be NULL. */
void kept_event_copy(struct kept_event *kept, const struct kept_event *from);

/** The payload's structure, or NULL if it has no members. */
static inline const struct ctf_field *kept_payload(const struct kept_event *kept)
{
	const struct ctf_field *payload = kept->class ? kept->class->scopes[CTF_PAYLOAD] : NULL;
	return payload && payload->member_count ? payload : NULL;
}

void kept_event_fini(struct kept_event *kept);
