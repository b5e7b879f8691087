/*
 * An event type describes a class of records: its fields as a trace shows them, and where a record
 * keeps each.
 */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "ctf/write/schema.h"
#include "inprocess/ring/layout.h"

typedef VECTOR(uint32_t) class_vector;

struct event_type {
	struct schema_event schema;
	const struct field_place *places; /* one for each field */
	uint32_t slots_size;
};

struct event_type_builder {
	struct arena *arena;
	struct event_type type;
	struct schema_field *fields;
	struct field_place *places;
};

/** The type lives in the arena, and has room for `field_limit` fields. */
static inline struct event_type_builder event_type_begin(struct arena *arena, const char *name,
							 size_t field_limit)
{
	struct event_type_builder builder = {
		.arena = arena,
		.fields = ARENA_ARRAY(arena, struct schema_field, field_limit),
		.places = ARENA_ARRAY(arena, struct field_place, field_limit),
	};
	builder.type.schema = (struct schema_event){ .name = name, .fields = builder.fields };
	builder.type.places = builder.places;
	return builder;
}

static inline void event_type_add(struct event_type_builder *builder, struct schema_field field,
				  struct field_place place)
{
	builder->fields[builder->type.schema.field_count] = field;
	builder->places[builder->type.schema.field_count++] = place;
}
