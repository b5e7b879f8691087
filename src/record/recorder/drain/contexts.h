/*
 * Contexts are fields that every event of a channel carries, such as `vtid` and `procname`. Records
 * do not hold them. A ring announces its writer's identity whenever the writer changes, and the
 * drain renders the contexts from that once and copies them into each event.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "ctf/write/schema.h"
#include "record/recorder/config.h"

#include <string.h>

#define CONTEXT_LIMIT 40
#define CONTEXT_BYTES_LIMIT 320
#define IDENTITY_BYTES_LIMIT 256

/* One channel's contexts, in the order that its trace shows them. */
struct context_set {
	const struct context *contexts[CONTEXT_LIMIT]; /* NULL for a counter; those come first */
	struct schema_field fields[CONTEXT_LIMIT];
	size_t count;
	size_t size;		/* the most that they take */
	uint32_t channel_flags; /* what writers must supply */
	size_t identity_size;	/* how much of an identity they come from */
	bool has_too_many_counters;
	/* Contexts that change with each event come before its slots, and go here. */
	size_t prefix_size;
	size_t prefix_offset;
};

/** Fails, naming those there are, unless one of the domains (a bit each) has this context. */
struct error *context_check(const char *name, unsigned domains);

/** Add the names that context_check() accepts. */
void context_names(unsigned domains, string_vector *names);

/** Those of the names that the domain has, once each. */
struct context_set context_set_for(enum domain_kind domain, const string_vector *names);

/**
 * Give the ids and the thread's name no more bytes than they need. Readers print the same, but the
 * types are no longer LTTng's.
 */
void context_set_narrow(struct context_set *set);

/** Find a context among the bytes of the domain's identity. False if it is not there. */
bool context_locate(enum domain_kind domain, const char *name, struct schema_field *field,
		    uint32_t *offset);

/** Lay out the contexts from IDENTITY_BYTES_LIMIT bytes of identity. Returns their size. */
size_t context_set_render(const struct context_set *set, const uint8_t *identity, uint8_t *to);

/** Complete the rendered contexts from the start of a record's body. */
static inline void context_set_patch(const struct context_set *set, const uint8_t *body,
				     uint8_t *to)
{
	memcpy(to + set->prefix_offset, body, set->prefix_size);
}
