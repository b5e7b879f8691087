/*
 * The sdt provider has the kernel's tracepoints, as sdt:SYSTEM::NAME. Their fields are its
 * arguments.
 */
#include "record/dlang/providers/provider.h"
#include "record/kernel/events/tracefs.h"
#include "record/kernel/events/tracepoint_format.h"

#include <event-parse.h>
#include <string.h>

DEFINE_AUTO(tep_free, struct tep_handle *)

static void describe_field(struct probe *probe, size_t index, const struct tep_format_field *field)
{
	struct argument_place *place = &probe->entry.arguments[index];
	*place = (struct argument_place){ ARGUMENT_IN_CONTEXT, .base = field->offset };
	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		place->kind = field->flags & TEP_FIELD_IS_RELATIVE ? ARGUMENT_RELATIVE_PIECE
								   : ARGUMENT_PIECE;
	} else if (field->flags & TEP_FIELD_IS_ARRAY || field->size > 8 ||
		   __builtin_popcount(field->size) != 1) {
		place->kind = ARGUMENT_ARRAY;
	} else {
		place->size = field->size;
		place->is_signed = field->flags & TEP_FIELD_IS_SIGNED ? true : false;
		probe->argument_types[index] = type_integer(place->size, place->is_signed);
		return;
	}
	probe->argument_types[index] =
		tracepoint_field_is_text(field) ? &type_string : &type_void_pointer;
}

static struct error *take_tracepoint(struct search *search, int tracefs, const char *system,
				     const char *name)
{
	AUTO(tep_free) struct tep_handle *parser = tep_alloc();
	struct tep_event *event;
	TRY(tracepoint_parse(parser, tracefs, system, name, &event));
	struct probe probe = probe_named("sdt", system, "", name);
	probe.hook = HOOK_TRACEPOINT;
	probe.number = event->id;
	probe.entry.id = FIRST_TRACEPOINT_ID + event->id;
	size_t count = 0;
	for (const struct tep_format_field *field = event->format.fields;
	     field && count < ARGUMENT_LIMIT; field = field->next)
		describe_field(&probe, count++, field);
	search_take(search, &probe);
	return NULL;
}

struct error *offer_sdt(struct search *search)
{
	const struct description *description = search->description;
	if (!field_matches(description->provider, "sdt") ||
	    !field_matches(description->function, ""))
		return NULL;
	AUTO_CLOSE int tracefs = -1;
	AUTO_TEXT struct text list = { 0 };
	AUTO(error_free)
	struct error *err =
		tracefs_open(&tracefs) ?: tracefs_read(tracefs, "available_events", &list);
	if (err)
		return strcmp(description->provider, "sdt") == 0 ? TAKE(err) : NULL;
	for (char *rest = list.bytes; rest;) {
		char *name = strsep(&rest, "\n"), *system = strsep(&name, ":");
		// The syscall provider has those.
		if (name && strcmp(system, "syscalls") != 0 &&
		    search_wants(search, "sdt", system, "", name))
			TRY(take_tracepoint(search, tracefs, system, name));
	}
	return NULL;
}
