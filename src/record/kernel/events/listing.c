#include "record/kernel/events/listing.h"

#include "record/kernel/events/events.h"
#include "record/kernel/events/syscall_table.h"

#include <string.h>

static struct schema_event copy_event(struct arena *arena, struct schema_event event)
{
	struct schema_field *fields =
		arena_copy(arena, event.fields, event.field_count * sizeof(*fields));
	for (size_t i = 0; i < event.field_count; i++)
		fields[i].name = arena_strdup(arena, fields[i].name);
	event.name = arena_strdup(arena, event.name);
	event.fields = fields;
	return event;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct schema_event *)a)->name,
		      ((const struct schema_event *)b)->name);
}

struct error *kernel_list_matching(struct arena *arena, const char *pattern,
				   schema_event_vector *list)
{
	AUTO(kernel_events_free) struct kernel_events *events = kernel_events_new();
	AUTO_VECTOR class_vector classes = { 0 };
	struct error *shortfall = NULL;
	TRY(kernel_events_match(events, pattern, &(string_vector){ 0 }, &classes, &shortfall));
	TRY(shortfall);
	vector_foreach(class_id, &classes) {
		const struct kernel_event *event;
		AUTO(error_free)
		struct error *unusable = kernel_events_get(events, *class_id, &event);
		if (!unusable)
			vector_push(list, copy_event(arena, event->format.type.schema));
	}
	vector_sort(list, by_name);
	return NULL;
}

struct error *kernel_list_tracepoints(struct arena *arena, schema_event_vector *list)
{
	return kernel_list_matching(arena, "*", list);
}

struct error *kernel_list_syscalls(struct arena *arena, schema_event_vector *list)
{
	for (uint32_t slot = 0; slot < SYSCALL_NAMED_LIMIT; slot++) {
		if (!syscall_name(slot))
			continue;
		struct schema_event event =
			syscall_event_type(arena, SYSCALL_CLASS(slot, 0)).schema;
		event.name = syscall_name(slot);
		vector_push(list, event);
	}
	return NULL;
}
