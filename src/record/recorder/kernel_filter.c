#include "record/recorder/kernel_filter.h"

#include "inprocess/filter/filter.h"

#include <string.h>

/* Where an operand's value is. */
struct operand {
	struct schema_field field;
	enum {
		IN_SLOTS,
		IN_PIECE,
		IN_IDENTITY,
		IN_CPU,
	} location;
	uint32_t offset; /* for a piece, the index of its field */
	uint32_t element;
};

/* One rule's filter, bound to one class. */
struct bound_filter {
	const struct filter *filter;
	struct event_type type;
	const struct bound_filter *next;
	struct operand operands[];
};

struct class_filters {
	bool is_filtered; /* false too for a class that no rule takes any longer */
	bool has_unfiltered_rule;
	const struct bound_filter *first;
};

struct kernel_filter {
	struct arena *arena;
	size_t prefix_size, identity_size;
	bool can_pass;
	struct class_filters classes[KERNEL_CLASS_LIMIT];
};

struct evaluation {
	const struct bound_filter *bound;
	const struct raw_event *event;
	const uint8_t *slots;
};

static bool is_text(const struct schema_field *field)
{
	return field->shape == SCHEMA_STRING || field->is_text;
}

static bool find_field(const struct event_type *type, const char *name, struct operand *operand)
{
	for (size_t i = 0; i < type->schema.field_count; i++) {
		if (strcmp(type->schema.fields[i].name, name) != 0)
			continue;
		operand->field = type->schema.fields[i];
		operand->location = type->places[i].is_piece ? IN_PIECE : IN_SLOTS;
		operand->offset = type->places[i].is_piece ? i : type->places[i].offset;
		return true;
	}
	return false;
}

static bool find_context(struct kernel_filter *filters, const char *name, struct operand *operand)
{
	if (strcmp(name, "cpu_id") == 0) {
		operand->location = IN_CPU;
		return true;
	}
	operand->location = IN_IDENTITY;
	if (!context_locate(DOMAIN_KERNEL, name, &operand->field, &operand->offset))
		return false;
	filters->identity_size = MAX(filters->identity_size, operand->offset + 1);
	return true;
}

static bool bind(struct kernel_filter *filters, struct bound_filter *bound, uint32_t index)
{
	const struct filter_operand *named = &bound->filter->operands[index];
	const char *name = filter_part_name(bound->filter, named, 0);
	struct operand *operand = &bound->operands[index];
	if (!(named->scope == FILTER_PAYLOAD && find_field(&bound->type, name, operand)) &&
	    !(named->scope == FILTER_CONTEXT && find_context(filters, name, operand)))
		return false;
	if (operand->field.shape == SCHEMA_INTEGER || is_text(&operand->field))
		return named->part_count == 1;
	operand->element = named->parts[1];
	return named->part_count == 2 && named->is_index[1];
}

static void add_filter(struct kernel_filter *filters, const struct kernel_events *events,
		       uint32_t class_id, const struct filter *filter)
{
	struct class_filters *class = &filters->classes[class_id];
	struct bound_filter *bound = arena_alloc(
		filters->arena, sizeof(*bound) + filter->operand_count * sizeof(struct operand));
	*bound = (struct bound_filter){ .filter = filter, .next = class->first };
	class->is_filtered = true;
	bool is_bound = kernel_events_describe(events, filters->arena, class_id, &bound->type);
	for (uint32_t i = 0; i < filter->operand_count && is_bound; i++)
		is_bound = bind(filters, bound, i);
	if (is_bound)
		class->first = bound;
	filters->can_pass |= is_bound;
}

struct error *kernel_filter_new(const class_match_vector *matches,
				const struct kernel_events *events, size_t prefix_size,
				struct kernel_filter **out)
{
	AUTO(kernel_filter_free) struct kernel_filter *filters = NEW(struct kernel_filter);
	filters->arena = arena_new();
	filters->prefix_size = prefix_size;
	const struct rule *compiled_rule = NULL;
	struct filter *filter = NULL;
	vector_foreach(match, matches) {
		if (!match->rule->filter) {
			filters->classes[match->class_id].has_unfiltered_rule = true;
			continue;
		}
		if (match->rule != compiled_rule) {
			compiled_rule = match->rule;
			filter = ARENA_NEW(filters->arena, struct filter);
			TRY(filter_compile(compiled_rule->filter, filter));
		}
		add_filter(filters, events, match->class_id, filter);
	}
	*out = filter ? TAKE(filters) : NULL;
	return NULL;
}

void kernel_filter_free(struct kernel_filter *filters)
{
	arena_free(filters->arena);
	free(filters);
}

size_t kernel_filter_identity_size(const struct kernel_filter *filters)
{
	return filters->identity_size;
}

bool kernel_filter_rejects_all(const struct kernel_filter *filters)
{
	return !filters->can_pass;
}

static const uint8_t *find_piece(const struct evaluation *evaluation, uint32_t field_index,
				 uint32_t *size)
{
	const struct event_type *type = &evaluation->bound->type;
	const uint8_t *piece = evaluation->slots + type->slots_size;
	*size = 0;
	for (uint32_t i = 0; i <= field_index; i++) {
		if (type->places[i].is_piece) {
			piece += *size;
			memcpy(size, evaluation->slots + type->places[i].offset, sizeof(*size));
		}
	}
	return piece;
}

static int64_t read_integer(const struct schema_field *field, const uint8_t *bytes)
{
	uint64_t bits = 0;
	unsigned spare = 64 - 8 * field->size;
	memcpy(&bits, bytes, field->size);
	bits = field->is_big_endian ? __builtin_bswap64(bits) : bits << spare;
	return field->is_signed ? (int64_t)bits >> spare : (int64_t)(bits >> spare);
}

static bool fetch(void *context, uint32_t index, struct filter_value *value)
{
	const struct evaluation *evaluation = context;
	const struct operand *operand = &evaluation->bound->operands[index];
	const struct schema_field *field = &operand->field;
	*value = (struct filter_value){ .type = FILTER_INTEGER, .integer = evaluation->event->cpu };
	if (operand->location == IN_CPU)
		return true;

	uint32_t size = field->size * (field->shape == SCHEMA_ARRAY ? field->count : 1);
	const uint8_t *bytes =
		operand->location == IN_PIECE	? find_piece(evaluation, operand->offset, &size)
		: operand->location == IN_SLOTS ? evaluation->slots + operand->offset
						: evaluation->event->identity + operand->offset;
	if (is_text(field)) {
		*value = (struct filter_value){ .type = FILTER_TEXT,
						.text = (const char *)bytes,
						.length = strnlen((const char *)bytes, size) };
		return true;
	}
	if (operand->element >= size / field->size)
		return false;
	value->integer = read_integer(field, bytes + (size_t)operand->element * field->size);
	return true;
}

bool kernel_filter_passes(const struct kernel_filter *filters, const struct raw_event *event)
{
	uint32_t class_id =
		event->class_id == CLASS_INTERRUPT_WAKING ? CLASS_WAKING : event->class_id;
	const struct class_filters *class = &filters->classes[class_id];
	if (class->has_unfiltered_rule || !class->is_filtered)
		return true;
	struct evaluation evaluation = { .event = event,
					 .slots = event->body + filters->prefix_size };
	for (evaluation.bound = class->first; evaluation.bound;
	     evaluation.bound = evaluation.bound->next)
		if (filter_run(evaluation.bound->filter, fetch, &evaluation))
			return true;
	return false;
}
