/*
 * What a trace's metadata declares: one model, which the TSDL and the CTF 2 parser both build.
 * It can grow while a trace is followed, and nothing in it ever moves.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vector.h"
#include "ctf/metadata/clock.h"
#include "ctf/metadata/field.h"

enum {
	CTF_MAX_METADATA_BYTES = 128 << 20, /* for the text, and separately for the model */
	CTF_MAX_DEPTH = 100,		    /* of fields inside fields */
	CTF_MAX_MEMBERS = 16384,
	CTF_MAX_INTEGER_BITS = 4096,
	CTF_MAX_STREAM_CLASSES = 4096,
	CTF_NO_LOG_LEVEL = -1,
	CTF_LAST_LOG_LEVEL = 14,
};

/** How much of the events of a class a reader's user needs. */
enum ctf_want {
	CTF_WANT_FIELDS,
	CTF_WANT_CONTEXTS, /* the values of its payload are not valid */
	CTF_WANT_TIME,	   /* the event, but its values are not valid */
	CTF_WANT_NOTHING,
};

struct ctf_event_class {
	uint64_t id;
	const char *name;    /* NULL if it has none */
	const char *emf_uri; /* NULL if it has none */
	int log_level;	     /* LTTng's numbers, or CTF_NO_LOG_LEVEL */
	const struct ctf_stream_class *stream_class;
	const struct ctf_field *scopes[CTF_SCOPE_COUNT]; /* NULL where absent */
	uint32_t slot_count;

	/* Set when the reader meets the first event of this class. */
	uint32_t index; /* 0, 1, 2... across the reader's traces, for its user's own tables */
	enum ctf_want want;
	bool has_packed_plan;
	const struct ctf_trace *trace;
	const struct ctf_step *plan;
};

struct ctf_stream_class {
	uint64_t id;
	const struct ctf_clock *clock; /* NULL if its events have no time */
	const struct ctf_field *scopes[CTF_SPECIFIC_CONTEXT];
	uint32_t slot_count;
	VECTOR(struct ctf_event_class *) events;
	VECTOR(struct ctf_event_class *) events_by_small_id;
	struct map events_by_large_id;
	struct ctf_stream_plans *plans;
};

struct ctf_env_entry {
	const char *name;
	const char *text; /* NULL for a number */
	int64_t number;
};

struct ctf_metadata {
	int major;	 /* 1 or 2; 0 until something is parsed */
	const char *uid; /* the trace's UUID in lower case, or CTF 2's UID; NULL if it has none */
	bool is_uid_implied; /* the trace has no UID, so `uid` is the UUID in CTF 2's preamble */
	VECTOR(struct ctf_env_entry) env;
	VECTOR(struct ctf_clock *) clocks;
	VECTOR(struct ctf_stream_class *) stream_classes;
	const struct ctf_field *packet_header;
	uint32_t slot_count;
	size_t event_class_count;
	const struct ctf_step *packet_header_plan;
	struct arena *arena;

	/* Where parsing stands. */
	size_t parsed_bytes;
	unsigned parsed_lines;
	bool is_cut;	     /* the text ends inside a declaration, which starts at parsed_bytes */
	bool has_bad_offset; /* a clock's offset was out of range, and is left out */
	enum ctf_byte_order byte_order;
	struct map named_types;
	struct map clocks_by_name;
};

NEVER_NULL struct ctf_metadata *ctf_metadata_new(void);
void ctf_metadata_free(struct ctf_metadata *metadata);
DEFINE_AUTO(ctf_metadata_free, struct ctf_metadata *)

/** The text of a metadata file, out of its packets if it has any. */
struct error *ctf_metadata_read(const char *path, struct text *text);
struct error *ctf_metadata_unpack(const void *bytes, size_t size, struct text *text);

/**
 * Parse TSDL or CTF 2. Call it again with the whole text when that has grown: only the new part is
 * parsed. After an error, what earlier calls built stays valid.
 */
struct error *ctf_metadata_parse(struct ctf_metadata *metadata, const char *text, size_t length);

/** NULL if there is no such entry. */
const struct ctf_env_entry *ctf_env_find(const struct ctf_metadata *metadata, const char *name);

/** NULL if there is no such entry, or if it is a number. */
const char *ctf_env_text(const struct ctf_metadata *metadata, const char *name);

struct ctf_stream_class *ctf_stream_class_find(const struct ctf_metadata *metadata, uint64_t id);

static inline struct ctf_event_class *ctf_event_class_find(const struct ctf_stream_class *class,
							   uint64_t id)
{
	if (likely(id < class->events_by_small_id.count && class->events_by_small_id.items[id]))
		return class->events_by_small_id.items[id];
	uint64_t key = id;
	return map_get(&class->events_by_large_id, &key, sizeof(key));
}

/** Its name, or "<unknown>". */
const char *ctf_event_class_name(const struct ctf_event_class *class);
