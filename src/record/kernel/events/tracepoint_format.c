#include "record/kernel/events/tracepoint_format.h"

#include "base/pattern.h"
#include "record/kernel/events/tracefs.h"

#include <event-parse.h>
#include <string.h>

static const struct {
	const char *system, *prefix;
} prefixes[] = {
	{ "exceptions", "x86_exceptions_" },
	{ "irq", "irq_" },
	{ "irq_vectors", "x86_irq_vectors_" },
	{ "kmem", "kmem_" },
	{ "power", "power_" },
	{ "timer", "timer_" },
};

/* LTTng's fields, where they differ from the kernel's. One that the kernel lacks is left out. */
static const struct {
	const char *events, *fields;
} layouts[] = {
	{ "block_rq_insert", "dev sector nr_sector bytes tid rwbs comm" },
	{ "block_rq_issue", "dev sector nr_sector bytes tid rwbs comm" },
	{ "block_rq_merge", "dev sector nr_sector bytes tid rwbs comm" },
	{ "block_rq_complete", "dev sector nr_sector error rwbs" },
	{ "block_rq_requeue", "dev sector nr_sector rwbs" },
	{ "block_bio_*merge", "dev sector nr_sector rwbs tid comm" },
	{ "block_bio_queue", "dev sector nr_sector rwbs tid comm" },
	{ "block_getrq", "dev sector nr_sector rwbs tid comm" },
	{ "kmem_mm_page_alloc", "page pfn order gfp_flags migratetype" },
	{ "kmem_mm_page_free", "page pfn order" },
};

/* Integers that read better in hexadecimal, beside pointers. */
static const char *const addresses[] = {
	"*addr", "*address", "*_ip", "ip", "call_site", "sa_handler",
};

struct translation {
	struct event_type_builder builder;
	struct tracepoint_format *format;
	struct tep_event *event;
	size_t step_count; /* which may pass the limit */
};

static bool matches(const char *pattern, const char *text)
{
	return pattern_matches(pattern, text, strlen(text));
}

const char *tracepoint_trace_name(struct arena *arena, const char *system, const char *name)
{
	if (strcmp(name, "hrtimer_setup") == 0)
		name = "hrtimer_init"; // as it was until Linux 6.15
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		const char *prefix = prefixes[i].prefix;
		if (strcmp(prefixes[i].system, system) == 0 && !starts_with(name, prefix))
			return arena_printf(arena, "%s%s", prefix, name);
	}
	return name;
}

static uint32_t slot_of(const struct tep_format_field *field)
{
	return field->offset - COMMON_FIELDS_SIZE;
}

/* Returns the new slot that the step fills. */
static struct field_place add_step(struct translation *translation, enum recipe_action action,
				   const struct tep_format_field *from, uint8_t element_size)
{
	uint32_t to = translation->builder.type.slots_size;
	translation->builder.type.slots_size += sizeof(uint64_t);
	translation->format->recipe.steps[translation->step_count++ % RECIPE_STEP_LIMIT] =
		(struct recipe_step){ action, element_size, from ? slot_of(from) : 0, to };
	return (struct field_place){ .offset = to };
}

static bool is_integer_size(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static struct schema_field element_of(struct arena *arena, const struct tep_format_field *own)
{
	struct schema_field field = {
		.name = arena_strdup(arena, own->name),
		.size = is_integer_size(own->elementsize) ? own->elementsize : 1,
		.is_signed = own->flags & TEP_FIELD_IS_SIGNED,
		.base = own->flags & TEP_FIELD_IS_POINTER ? 16 : 10,
	};
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		if (field.size == sizeof(uint64_t) && matches(addresses[i], own->name))
			field.base = 16;
	return field;
}

/* libtraceevent takes bytes for text too. */
bool tracepoint_field_is_text(const struct tep_format_field *own)
{
	return matches("*char*[*", own->type) && !strstr(own->type, "unsigned") &&
	       !strchr(own->type, '*');
}

static void add_piece(struct translation *translation, const struct tep_format_field *own)
{
	struct event_type_builder *builder = &translation->builder;
	struct schema_field field = element_of(builder->arena, own);
	field.shape = tracepoint_field_is_text(own) ? SCHEMA_STRING : SCHEMA_SEQUENCE;
	struct field_place length = add_step(
		translation, own->flags & TEP_FIELD_IS_RELATIVE ? TAKE_RELATIVE_PIECE : TAKE_PIECE,
		own, field.size);
	if (field.shape == SCHEMA_SEQUENCE) {
		const char *name = arena_printf(builder->arena, "_%s_length", own->name);
		event_type_add(builder, (struct schema_field){ .name = name, .size = 4 }, length);
	}
	event_type_add(builder, field, (struct field_place){ slot_of(own), true });
}

static void add_own_field(struct translation *translation, const struct tep_format_field *own)
{
	if (own->flags & TEP_FIELD_IS_DYNAMIC) {
		add_piece(translation, own);
		return;
	}
	struct schema_field field = element_of(translation->builder.arena, own);
	struct field_place place = { .offset = slot_of(own) };
	if (own->size < field.size)
		return; // an array whose length the format does not give
	if (own->flags & TEP_FIELD_IS_ARRAY || own->size != field.size) {
		field.shape = SCHEMA_ARRAY;
		field.count = own->size / field.size;
		field.is_text = tracepoint_field_is_text(own);
	}
	if (strcmp(translation->event->system, "sched") == 0) {
		field.name = strcmp(own->name, "pid") == 0 ? "tid" : field.name;
		if (strcmp(own->name, "prio") == 0)
			place = add_step(translation, PUT_PRIO, own, 1);
	}
	event_type_add(&translation->builder, field, place);
}

static void add_lttng_field(struct translation *translation, const char *name)
{
	const struct tep_format_field *own = tep_find_field(translation->event, name);
	struct schema_field field = { .name = name, .size = 4 };
	struct field_place place;
	if (strcmp(name, "tid") == 0) {
		field.is_signed = true;
		place = add_step(translation, PUT_TID, NULL, 1);
	} else if (strcmp(name, "page") == 0) {
		field = (struct schema_field){ .name = name, .size = 8, .base = 16 };
		place = add_step(translation, PUT_PAGE, tep_find_field(translation->event, "pfn"),
				 1);
		translation->format->needs_pages = true;
	} else if (own && strcmp(name, "rwbs") == 0) {
		place = add_step(translation, PUT_RWBS, own, 1);
	} else {
		if (own)
			add_own_field(translation, own);
		return;
	}
	event_type_add(&translation->builder, field, place);
}

static void add_fields(struct translation *translation)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (!matches(layouts[i].events, translation->builder.type.schema.name))
			continue;
		for (char *rest = arena_strdup(translation->builder.arena, layouts[i].fields);
		     rest;)
			add_lttng_field(translation, strsep(&rest, " "));
		return;
	}
	for (const struct tep_format_field *own = translation->event->format.fields; own;
	     own = own->next)
		add_own_field(translation, own);
}

static struct error *translate(struct arena *arena, struct tep_event *event, const char *name,
			       struct tracepoint_format *out)
{
	*out = (struct tracepoint_format){ .perf_id = event->id };
	struct translation translation = {
		.builder = event_type_begin(arena, name, 2 * event->format.nr_fields + 1),
		.format = out,
		.event = event,
	};
	uint32_t copied_size = 0;
	for (const struct tep_format_field *own = event->format.fields; own; own = own->next)
		copied_size = MAX(copied_size, slot_of(own) + own->size);
	translation.builder.type.slots_size = ALIGN_UP(copied_size, sizeof(uint64_t));
	add_fields(&translation);

	out->type = translation.builder.type;
	if (translation.step_count > RECIPE_STEP_LIMIT ||
	    out->type.slots_size >= RECIPE_SLOTS_LIMIT)
		return error_new(ERROR_FAILED,
				 "%s has over %d bytes of fields, or over %d of varying size", name,
				 RECIPE_SLOTS_LIMIT, RECIPE_STEP_LIMIT);
	out->recipe.copied_size = copied_size;
	out->recipe.slots_size = out->type.slots_size;
	out->recipe.step_count = translation.step_count;
	return NULL;
}

DEFINE_AUTO(tep_free, struct tep_handle *)

struct error *tracepoint_parse(struct tep_handle *parser, int tracefs, const char *system,
			       const char *name, struct tep_event **out)
{
	AUTO_FREE char *path = xasprintf("events/%s/%s/format", system, name);
	AUTO_TEXT struct text text = { 0 };
	TRY(tracefs_read(tracefs, path, &text));

	// How the kernel would print it is of no use here, and much the slowest part to parse.
	static const char nothing[] = "print fmt: \"\"\n";
	const char *printing = text.length ? strstr(text.bytes, "print fmt:") : NULL;
	text.length = printing ? printing - text.bytes : 0;
	text_append(&text, nothing, strlen(nothing));

	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(parser, sizeof(long));
	if (tep_parse_format(parser, out, text.bytes, text.length, system))
		return error_new(ERROR_CORRUPT, "%s in tracefs cannot be parsed", path);
	return NULL;
}

struct error *tracepoint_format_read(struct arena *arena, int tracefs, const char *system,
				     const char *name, struct tracepoint_format *out)
{
	AUTO(tep_free) struct tep_handle *parser = tep_alloc();
	struct tep_event *event = NULL;
	TRY(tracepoint_parse(parser, tracefs, system, name, &event));
	return translate(arena, event, tracepoint_trace_name(arena, system, name), out);
}
