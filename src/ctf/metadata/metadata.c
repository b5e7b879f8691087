#include "ctf/metadata/metadata_build.h"

#include <inttypes.h>
#include <string.h>

/* Event ids under this are looked up in an array, which is then at most 32 KiB. */
#define SMALL_ID_LIMIT 4096

struct ctf_metadata *ctf_metadata_new(void)
{
	struct ctf_metadata *metadata = NEW(struct ctf_metadata);
	metadata->arena = arena_new();
	return metadata;
}

void ctf_metadata_free(struct ctf_metadata *metadata)
{
	vector_foreach(class, &metadata->stream_classes) {
		vector_fini(&(*class)->events);
		vector_fini(&(*class)->events_by_small_id);
		map_fini(&(*class)->events_by_large_id);
	}
	vector_fini(&metadata->stream_classes);
	vector_fini(&metadata->clocks);
	vector_fini(&metadata->env);
	map_fini(&metadata->named_types);
	map_fini(&metadata->clocks_by_name);
	arena_free(metadata->arena);
	free(metadata);
}

struct error *ctf_metadata_parse(struct ctf_metadata *metadata, const char *text, size_t length)
{
	size_t start = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	metadata->parsed_bytes = MAX(metadata->parsed_bytes, start);
	if (length < metadata->parsed_bytes)
		return corrupt("it has become shorter");
	while (start < length && strchr(" \t\r\n", text[start]))
		start++;
	if (start == length)
		return corrupt("it is empty");

	if (!metadata->major)
		metadata->major = text[start] == '\x1e' ? 2 : 1;
	metadata->is_cut = false;
	return (metadata->major == 2 ? ctf2_parse : tsdl_parse)(metadata, text, length);
}

const struct ctf_env_entry *ctf_env_find(const struct ctf_metadata *metadata, const char *name)
{
	for (size_t i = metadata->env.count; i-- > 0;)
		if (strcmp(metadata->env.items[i].name, name) == 0)
			return &metadata->env.items[i];
	return NULL;
}

const char *ctf_env_text(const struct ctf_metadata *metadata, const char *name)
{
	const struct ctf_env_entry *entry = ctf_env_find(metadata, name);
	return entry ? entry->text : NULL;
}

struct ctf_stream_class *ctf_stream_class_find(const struct ctf_metadata *metadata, uint64_t id)
{
	vector_foreach(class, &metadata->stream_classes)
		if ((*class)->id == id)
			return *class;
	return NULL;
}

struct ctf_clock *ctf_clock_find(const struct ctf_metadata *metadata, const char *name)
{
	return map_get(&metadata->clocks_by_name, name, strlen(name));
}

const char *ctf_event_class_name(const struct ctf_event_class *class)
{
	return class->name ?: "<unknown>";
}

struct error *ctf_metadata_check_size(const struct ctf_metadata *metadata)
{
	if (arena_used(metadata->arena) <= CTF_MAX_METADATA_BYTES)
		return NULL;
	return corrupt("the declarations expand to more than the limit of %d MiB",
		       CTF_MAX_METADATA_BYTES >> 20);
}

struct error *ctf_check_alignment(uint64_t bits)
{
	if (bits && bits <= 1U << 30 && !(bits & (bits - 1)))
		return NULL;
	return corrupt("alignment %" PRIu64 " is not a power of two up to 2^30", bits);
}

/* Turn a copy of a type into a field that shares no member with it. */
static struct error *instantiate(struct ctf_metadata *metadata, struct ctf_field *field, int depth)
{
	if (depth > CTF_MAX_DEPTH)
		return corrupt("fields are nested deeper than the limit of %d", CTF_MAX_DEPTH);
	if (field->byte_order == CTF_TRACE_ORDER)
		field->byte_order = metadata->byte_order;
	if (!field->member_count)
		return NULL;

	TRY(ctf_metadata_check_size(metadata));
	field->members = arena_copy(metadata->arena, field->members,
				    field->member_count * sizeof(*field->members));
	for (uint32_t i = 0; i < field->member_count; i++) {
		TRY(instantiate(metadata, &field->members[i], depth + 1));
		if (field->kind == CTF_STRUCT || field->kind == CTF_ARRAY)
			field->alignment = MAX(field->alignment, field->members[i].alignment);
	}
	return NULL;
}

struct error *ctf_scope_instantiate(struct ctf_metadata *metadata, const struct ctf_field *type,
				    struct ctf_field **scope)
{
	*scope = NULL;
	if (!type)
		return NULL;
	if (type->kind != CTF_STRUCT)
		return corrupt("a header, context or payload must be a structure");
	*scope = arena_copy(metadata->arena, type, sizeof(*type));
	return instantiate(metadata, *scope, 0);
}

struct error *ctf_metadata_add_clock(struct ctf_metadata *metadata,
				     const struct ctf_clock *declared, int64_t offset_s,
				     __int128 offset_cycles)
{
	if (!declared->frequency)
		return corrupt("clock '%s' has a frequency of 0", declared->name);
	if (ctf_clock_find(metadata, declared->name))
		return corrupt("clock '%s' is declared twice", declared->name);

	struct ctf_clock *clock = arena_copy(metadata->arena, declared, sizeof(*declared));
	__int128 seconds = offset_s;
	if (offset_cycles < 0) {
		__int128 borrowed_s = -offset_cycles / clock->frequency + 1;
		seconds -= borrowed_s;
		offset_cycles += borrowed_s * clock->frequency;
	}
	if (seconds < INT64_MIN ||
	    !ctf_clock_shift(clock, (int64_t)seconds, (uint64_t)offset_cycles))
		metadata->has_bad_offset = true;
	vector_push(&metadata->clocks, clock);
	map_put(&metadata->clocks_by_name, clock->name, strlen(clock->name), clock);
	return NULL;
}

struct error *ctf_metadata_set_header(struct ctf_metadata *metadata, struct ctf_field *header)
{
	if (metadata->packet_header || metadata->stream_classes.count)
		return corrupt("the trace is declared twice, or after its streams");
	return ctf_scope_link(metadata, &metadata->packet_header, CTF_PACKET_HEADER, header,
			      &metadata->slot_count);
}

struct error *ctf_metadata_add_stream_class(struct ctf_metadata *metadata, uint64_t id,
					    const struct ctf_clock *clock,
					    struct ctf_field **scopes)
{
	if (metadata->stream_classes.count == CTF_MAX_STREAM_CLASSES)
		return corrupt("more stream classes than the limit of %d", CTF_MAX_STREAM_CLASSES);
	if (ctf_stream_class_find(metadata, id))
		return corrupt("stream class %" PRIu64 " is declared twice", id);

	struct ctf_stream_class *class = ARENA_NEW(metadata->arena, struct ctf_stream_class);
	class->id = id;
	class->clock = clock;
	class->scopes[CTF_PACKET_HEADER] = metadata->packet_header;
	class->slot_count = metadata->slot_count;
	for (int scope = CTF_PACKET_CONTEXT; scope <= CTF_COMMON_CONTEXT; scope++)
		TRY(ctf_scope_link(metadata, class->scopes, scope, scopes[scope],
				   &class->slot_count));
	vector_push(&metadata->stream_classes, class);
	return NULL;
}

struct error *ctf_metadata_add_event_class(struct ctf_metadata *metadata,
					   struct ctf_stream_class *stream_class,
					   const struct ctf_event_class *declared,
					   struct ctf_field **scopes)
{
	if (ctf_event_class_find(stream_class, declared->id))
		return corrupt("event id %" PRIu64 " is declared twice in stream class %" PRIu64,
			       declared->id, stream_class->id);
	TRY(ctf_metadata_check_size(metadata));

	struct ctf_event_class *class = arena_copy(metadata->arena, declared, sizeof(*declared));
	class->stream_class = stream_class;
	class->slot_count = stream_class->slot_count;
	memcpy(class->scopes, stream_class->scopes, sizeof(stream_class->scopes));
	for (int scope = CTF_SPECIFIC_CONTEXT; scope <= CTF_PAYLOAD; scope++)
		TRY(ctf_scope_link(metadata, class->scopes, scope, scopes[scope],
				   &class->slot_count));

	if (class->id < SMALL_ID_LIMIT) {
		*vector_slot(&stream_class->events_by_small_id, class->id) = class;
	} else {
		map_put(&stream_class->events_by_large_id, &class->id, sizeof(class->id), class);
	}
	vector_push(&stream_class->events, class);
	metadata->event_class_count++;
	return NULL;
}
