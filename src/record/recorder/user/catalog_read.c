#include "record/recorder/user/catalog_read.h"

#include "base/cursor.h"
#include "ctf/metadata/metadata.h"

#include <ctype.h>

#define NAME_LIMIT 255
#define LABEL_MIN_SIZE (1 + 2 * sizeof(uint64_t))
#define FIELD_MIN_SIZE 13

struct catalog_entry *catalog_entry(struct hub *hub, uint32_t class_id)
{
	if (class_id >= CATALOG_CLASS_LIMIT)
		return NULL;
	return region_at(hub_view(hub), CATALOG_OFFSET(class_id), sizeof(struct catalog_entry));
}

void catalog_list(struct hub *hub, class_id_vector *ids)
{
	// The limit ends a chain that someone has bent into a loop.
	size_t limit = ids->count + CATALOG_CLASS_LIMIT;
	for (size_t bucket = 0; bucket < HUB_BUCKETS; bucket++) {
		// Pairs with the release in catalog_add().
		uint32_t id =
			CATALOG_CLASS_ID(__atomic_load_n(&hub->buckets[bucket], __ATOMIC_ACQUIRE));
		for (const struct catalog_entry *entry;
		     ids->count < limit && (entry = catalog_entry(hub, id));
		     id = CATALOG_CLASS_ID(entry->next))
			vector_push(ids, id);
	}
}

bool catalog_summarize(struct hub *hub, uint32_t class_id, struct class_summary *summary)
{
	summary->entry = catalog_entry(hub, class_id);
	size_t size = summary->entry ? __atomic_load_n(&summary->entry->size, __ATOMIC_RELAXED) : 0;
	size = MIN(size, sizeof(summary->name));
	if (!size ||
	    !region_at(hub_view(hub), CATALOG_OFFSET(class_id), sizeof(*summary->entry) + size))
		return false;
	struct cursor cursor =
		cursor_over(memcpy(summary->name, summary->entry->description, size), size);
	cursor_string(&cursor);
	summary->level = cursor_read(&cursor, int32_t);
	return !cursor.overrun;
}

bool catalog_read(struct hub *hub, struct arena *arena, uint32_t class_id, struct event_type *type)
{
	const struct catalog_entry *entry = catalog_entry(hub, class_id);
	uint32_t size = entry ? __atomic_load_n(&entry->size, __ATOMIC_RELAXED) : 0;
	return size && size <= CATALOG_DESCRIPTION_LIMIT &&
	       region_at(hub_view(hub), CATALOG_OFFSET(class_id), sizeof(*entry) + size) &&
	       catalog_parse(arena, arena_copy(arena, entry->description, size), size, type);
}

/* As a field of this type would hold it. */
static uint64_t fit_value(uint64_t value, const struct schema_field *field)
{
	int spare_bits = 64 - 8 * field->size;
	return field->is_signed ? (uint64_t)((int64_t)(value << spare_bits) >> spare_bits)
				: value << spare_bits >> spare_bits;
}

static bool parse_labels(struct arena *arena, struct cursor *cursor, struct schema_field *field)
{
	uint32_t count = cursor_read(cursor, uint32_t);
	if (count > cursor_remaining(cursor) / LABEL_MIN_SIZE ||
	    (count && field->shape != SCHEMA_INTEGER))
		return false;
	struct schema_label *labels = ARENA_ARRAY(arena, struct schema_label, count);
	field->labels = labels;
	for (uint32_t i = 0; i < count; i++) {
		struct schema_label label = { .name = cursor_string(cursor) };
		label.low = fit_value(cursor_read(cursor, uint64_t), field);
		label.high = fit_value(cursor_read(cursor, uint64_t), field);
		// An empty range names nothing, and other readers refuse it.
		if (field->is_signed ? (int64_t)label.low <= (int64_t)label.high
				     : label.low <= label.high)
			labels[field->label_count++] = label;
	}
	return !cursor->overrun;
}

static bool size_is_valid(const struct schema_field *field)
{
	if (field->shape == SCHEMA_FLOAT)
		return field->size == 4 || field->size == 8;
	if (field->shape == SCHEMA_ARRAY &&
	    (uint64_t)field->count * field->size > 1U << SUBBUF_SHIFT_MAX)
		return false;
	return field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8;
}

static bool parse_field(struct arena *arena, struct cursor *cursor, struct schema_field *field,
			bool *is_written)
{
	static const enum schema_shape shapes[] = {
		[TRACELIGHT_ABI_INTEGER] = SCHEMA_INTEGER,   [TRACELIGHT_ABI_FLOAT] = SCHEMA_FLOAT,
		[TRACELIGHT_ABI_STRING] = SCHEMA_STRING,     [TRACELIGHT_ABI_ARRAY] = SCHEMA_ARRAY,
		[TRACELIGHT_ABI_SEQUENCE] = SCHEMA_SEQUENCE,
	};
	*field = (struct schema_field){ .name = cursor_string(cursor) };
	uint8_t shape = cursor_read(cursor, uint8_t);
	field->size = cursor_read(cursor, uint8_t);
	uint16_t flags = cursor_read(cursor, uint16_t);
	field->count = cursor_read(cursor, uint32_t);
	if (cursor->overrun || shape >= ARRAY_SIZE(shapes) || strlen(field->name) > NAME_LIMIT)
		return false;

	field->shape = shapes[shape];
	field->base = flags & TRACELIGHT_ABI_HEX ? 16 : 10;
	field->is_signed = flags & TRACELIGHT_ABI_SIGNED;
	field->is_big_endian = flags & TRACELIGHT_ABI_NETWORK;
	field->is_text = flags & TRACELIGHT_ABI_TEXT &&
			 (field->shape == SCHEMA_ARRAY || field->shape == SCHEMA_SEQUENCE);
	*is_written = !(flags & TRACELIGHT_ABI_UNWRITTEN);
	return size_is_valid(field) && parse_labels(arena, cursor, field);
}

static bool name_is_taken(const struct schema_event *event, const char *name)
{
	for (size_t i = 0; i < event->field_count; i++)
		if (strcmp(event->fields[i].name, name) == 0)
			return true;
	return false;
}

/* C allows more in a name than TSDL does, and nothing stops two fields from having the same one. */
static const char *usable_name(struct arena *arena, const struct schema_event *event,
			       const char *given)
{
	char *name = arena_strdup(arena, *given ? given : "field");
	for (char *at = name; *at; at++)
		*at = isalnum((unsigned char)*at) && isascii(*at) ? *at : '_';
	while (name_is_taken(event, name))
		name = arena_printf(arena, "%s_%zu", name, event->field_count);
	return name;
}

static bool can_be_length(const struct schema_field *field)
{
	return field->shape == SCHEMA_INTEGER && !field->is_signed && !field->is_big_endian &&
	       !field->label_count;
}

bool catalog_parse(struct arena *arena, const void *description, size_t size,
		   struct event_type *type)
{
	struct cursor cursor = cursor_over(description, size);
	const char *name = cursor_string(&cursor);
	int32_t level = cursor_read(&cursor, int32_t);
	const char *model_uri = cursor_string(&cursor);
	if (cursor.overrun || !*name || strlen(name) > NAME_LIMIT)
		return false;

	size_t field_limit = MIN(CATALOG_FIELD_LIMIT, size / FIELD_MIN_SIZE);
	struct event_type_builder builder = event_type_begin(arena, name, field_limit);
	struct schema_event *event = &builder.type.schema;
	// babeltrace2 warns of a level that it does not know.
	event->has_level = level >= 0 && level <= CTF_LAST_LOG_LEVEL;
	event->level = level;
	event->model_uri = *model_uri ? model_uri : NULL;
	while (cursor_remaining(&cursor)) {
		struct schema_field field;
		bool is_written;
		if (!parse_field(arena, &cursor, &field, &is_written))
			return false;
		if (!is_written)
			continue;
		if (event->field_count == field_limit ||
		    (field.shape == SCHEMA_SEQUENCE &&
		     (!event->field_count ||
		      !can_be_length(&event->fields[event->field_count - 1]))))
			return false;

		bool is_piece = field.shape != SCHEMA_INTEGER && field.shape != SCHEMA_FLOAT;
		field.name = usable_name(arena, event, field.name);
		event_type_add(&builder, field,
			       (struct field_place){ builder.type.slots_size, is_piece });
		builder.type.slots_size += is_piece ? sizeof(uint32_t) : field.size;
	}
	*type = builder.type;
	return true;
}
