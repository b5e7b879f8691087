#include "record/recorder/user/targets.h"

#include "record/recorder/user/catalog_read.h"
#include "record/recorder/user/programs.h"

#include <string.h>

static bool defines(const struct program *program, struct hub *hub,
		    const struct catalog_entry *entry)
{
	for (size_t i = 0; i < program->object_count; i++)
		if (catalog_has_origin(hub_view(hub), entry, program->objects[i].key))
			return true;
	return false;
}

static int compare_events(const void *a, const void *b)
{
	return strcmp(((const struct target_event *)a)->schema.name,
		      ((const struct target_event *)b)->schema.name);
}

static int compare_targets(const void *a, const void *b)
{
	return ((const struct target *)a)->pid - ((const struct target *)b)->pid;
}

static struct target target_for(struct arena *arena, struct hub *hub, const class_id_vector *ids,
				const struct program *program)
{
	AUTO_VECTOR VECTOR(struct target_event) events = { 0 };
	vector_foreach(id, ids) {
		const struct catalog_entry *entry = catalog_entry(hub, *id);
		struct event_type type;
		if (entry && defines(program, hub, entry) && catalog_read(hub, arena, *id, &type))
			vector_push(&events, (struct target_event){ type.schema,
								    entry->flags.enabled != 0 });
	}
	struct target target = { program->pid, program->uid, program->executable, NULL,
				 events.count };
	if (events.count) {
		qsort(events.items, events.count, sizeof(*events.items), compare_events);
		target.events =
			arena_copy(arena, events.items, events.count * sizeof(*events.items));
	}
	return target;
}

struct error *targets_list(struct arena *arena, target_vector *targets)
{
	AUTO_FINI(hub_set) hubs = { 0 };
	TRY(hub_set_fill_once(&hubs));
	vector_foreach(link, &hubs.links) {
		AUTO_VECTOR program_vector programs = { 0 };
		AUTO_VECTOR class_id_vector ids = { 0 };
		programs_using(*link, arena, &programs);
		catalog_list((*link)->hub, &ids);
		vector_foreach(program, &programs)
			vector_push(targets, target_for(arena, (*link)->hub, &ids, program));
	}
	if (targets->count)
		qsort(targets->items, targets->count, sizeof(*targets->items), compare_targets);
	return NULL;
}
