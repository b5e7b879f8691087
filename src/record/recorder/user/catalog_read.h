/*
 * The recorder's view of a hub's catalog, in which programs describe each class of event that they
 * can write (inprocess/ring/catalog.h). Since programs wrote it, nothing in it is taken on trust.
 */
#pragma once

#include "base/vector.h"
#include "inprocess/ring/catalog.h"
#include "record/kernel/events/event_type.h"

#define CATALOG_FIELD_LIMIT 1024

typedef VECTOR(uint32_t) class_id_vector;

/** Add the id of every class. */
void catalog_list(struct hub *hub, class_id_vector *ids);

/** NULL if the id is not in the heap. */
struct catalog_entry *catalog_entry(struct hub *hub, uint32_t class_id);

struct class_summary {
	struct catalog_entry *entry;
	char name[256 + sizeof(int32_t)];
	int level;
};

/** What rules need to know of a class, quickly. */
bool catalog_summarize(struct hub *hub, uint32_t class_id, struct class_summary *summary);

/** Copy a class into the arena. False if it is not a valid one. */
bool catalog_read(struct hub *hub, struct arena *arena, uint32_t class_id, struct event_type *type);

/** The same for a description in private memory, which the type then points into. */
bool catalog_parse(struct arena *arena, const void *description, size_t size,
		   struct event_type *type);
