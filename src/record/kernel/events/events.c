#include "record/kernel/events/events.h"

#include "base/near_names.h"
#include "base/pattern.h"
#include "record/kernel/events/builtin_events.h"
#include "record/kernel/events/syscall_table.h"
#include "record/kernel/events/tracefs.h"

#include <string.h>

#define BUILTIN_TRACEPOINTS (CLASS_INTERRUPT_WAKING - CLASS_SWITCH)

struct kernel_events {
	struct arena *arena;
	int tracefs;				/* -1 until its tracepoints have been added */
	VECTOR(struct kernel_event *) by_class; /* from CLASS_SWITCH */
};

static struct kernel_event *add_event(struct kernel_events *events, struct kernel_event event)
{
	event.class_id = CLASS_SWITCH + events->by_class.count;
	struct kernel_event *kept = arena_copy(events->arena, &event, sizeof(event));
	vector_push(&events->by_class, kept);
	return kept;
}

struct kernel_events *kernel_events_new(void)
{
	struct kernel_events *events = NEW(struct kernel_events);
	*events = (struct kernel_events){ .arena = arena_new(), .tracefs = -1 };
	for (uint32_t class_id = CLASS_SWITCH; class_id < CLASS_FIRST_DYNAMIC; class_id++) {
		struct event_type type = builtin_event_type(events->arena, class_id);
		add_event(events, (struct kernel_event){ .origin = FROM_BUILTIN,
							 .name = type.schema.name,
							 .system = builtin_origin(class_id).system,
							 .own_name = builtin_origin(class_id).name,
							 .has_format = true,
							 .format.type = type });
	}
	return events;
}

void kernel_events_free(struct kernel_events *events)
{
	auto_close(&events->tracefs);
	vector_fini(&events->by_class);
	arena_free(events->arena);
	free(events);
}

static struct error *check_room(const struct kernel_events *events)
{
	if (CLASS_SWITCH + events->by_class.count < KERNEL_CLASS_LIMIT)
		return NULL;
	return error_new(ERROR_FAILED, "there are over %d tracepoints and probes",
			 DYNAMIC_CLASS_LIMIT);
}

static bool is_builtin(const struct kernel_events *events, const char *own_name)
{
	for (size_t i = 0; i < BUILTIN_TRACEPOINTS; i++)
		if (strcmp(events->by_class.items[i]->own_name, own_name) == 0)
			return true;
	return false;
}

static struct error *add_tracefs(struct kernel_events *events)
{
	if (events->tracefs >= 0)
		return NULL;
	AUTO_CLOSE int tracefs = -1;
	AUTO_TEXT struct text list = { 0 };
	TRY(tracefs_open(&tracefs));
	TRY(tracefs_read(tracefs, "available_events", &list));
	events->tracefs = TAKE_FD(tracefs);

	for (char *rest = arena_strndup(events->arena, list.bytes ?: "", list.length); rest;) {
		char *name = strsep(&rest, "\n"), *system = strsep(&name, ":");
		// System calls have rules of their own, which give more.
		if (!name || strcmp(system, "syscalls") == 0 || is_builtin(events, name))
			continue;
		TRY(check_room(events));
		add_event(events, (struct kernel_event){ .origin = FROM_TRACEFS,
							 .name = tracepoint_trace_name(
								 events->arena, system, name),
							 .system = system,
							 .own_name = name });
	}
	return NULL;
}

static bool event_matches(const struct kernel_event *event, const char *pattern)
{
	char full[256];
	if (!event->system)
		return false;
	snprintf(full, sizeof(full), "%s:%s", event->system, event->own_name);
	if (strchr(pattern, ':'))
		return pattern_matches(pattern, full, strlen(full));
	return pattern_matches(pattern, event->name, strlen(event->name)) ||
	       pattern_matches(pattern, event->own_name, strlen(event->own_name));
}

static bool any_matches(const struct kernel_events *events, const char *pattern)
{
	vector_foreach(event, &events->by_class)
		if (event_matches(*event, pattern))
			return true;
	return false;
}

static struct error *no_such_tracepoint(const struct kernel_events *events, const char *pattern)
{
	AUTO_VECTOR string_vector names = { 0 };
	vector_foreach(event, &events->by_class)
		if ((*event)->system)
			vector_push(&names, (*event)->name);
	AUTO_FREE char *near = strncmp(pattern, "sys", 3) ? near_names(pattern, &names) : NULL;
	return error_new(ERROR_USAGE, "no kernel tracepoint matches '%s'%s%s", pattern,
			 near ? "; near names: "
			 : strncmp(pattern, "sys", 3)
				 ? ""
				 : "; system calls have an option of their own",
			 near ?: "");
}

struct error *kernel_events_match(struct kernel_events *events, const char *pattern,
				  const string_vector *exclusions, class_vector *classes,
				  struct error **shortfall)
{
	// The state dump is always written, and LTTng's users are used to asking for it.
	if (starts_with(pattern, "lttng_statedump_"))
		return NULL;
	AUTO(error_free) struct error *err = NULL;
	if (strchr(pattern, '*') || !any_matches(events, pattern))
		err = add_tracefs(events);
	if (!any_matches(events, pattern))
		return err ? error_wrap(TAKE(err), "looking for '%s'", pattern)
			   : no_such_tracepoint(events, pattern);
	*shortfall = TAKE(err);

	vector_foreach(event, &events->by_class) {
		bool is_taken = event_matches(*event, pattern);
		vector_foreach(exclusion, exclusions)
			is_taken = is_taken && !event_matches(*event, *exclusion);
		if (is_taken)
			vector_push(classes, (*event)->class_id);
	}
	return NULL;
}

struct error *kernel_events_probe(struct kernel_events *events, enum event_origin origin,
				  const char *name, const char *location, class_vector *classes)
{
	const struct kernel_event *found = NULL;
	vector_foreach(event, &events->by_class)
		if ((*event)->origin == origin && strcmp((*event)->name, name) == 0 &&
		    strcmp((*event)->location, location) == 0)
			found = *event;
	if (!found) {
		TRY(check_room(events));
		name = arena_strdup(events->arena, name);
		found = add_event(events,
				  (struct kernel_event){
					  .origin = origin,
					  .name = name,
					  .location = arena_strdup(events->arena, location),
					  .has_format = true,
					  .format.type = probe_event_type(events->arena, name,
									  origin == FROM_KRETPROBE),
				  });
	}
	vector_push(classes, found->class_id);
	return NULL;
}

struct error *kernel_events_get(struct kernel_events *events, uint32_t class_id,
				const struct kernel_event **out)
{
	struct kernel_event *event = events->by_class.items[class_id - CLASS_SWITCH];
	if (!event->has_format)
		TRY(tracepoint_format_read(events->arena, events->tracefs, event->system,
					   event->own_name, &event->format));
	event->has_format = true;
	*out = event;
	return NULL;
}

bool kernel_events_describe(const struct kernel_events *events, struct arena *arena,
			    uint32_t class_id, struct event_type *type)
{
	if (class_id < SYSCALL_CLASS_LIMIT) {
		*type = syscall_event_type(arena, class_id);
		return true;
	}
	size_t index = class_id - CLASS_SWITCH;
	if (index >= events->by_class.count || !events->by_class.items[index]->has_format)
		return false;
	*type = events->by_class.items[index]->format.type;
	return true;
}
