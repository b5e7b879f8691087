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
	} home;
	uint32_t offset; /* for a piece, the index of its field */
	uint32_t element;
};

/* One rule's filter, bound to one class. */
struct test {
	const struct filter *filter;
	struct event_type type;
	const struct test *next;
	struct operand operands[];
};

struct class_screen {
	bool is_filtered; /* false too for a class that no rule takes any longer */
	bool has_open_rule;
	const struct test *tests;
};

struct kernel_screen {
	struct arena *arena;
	size_t prefix_size, identity_size;
	bool can_pass;
	struct class_screen classes[KERNEL_CLASS_LIMIT];
};

struct trial {
	const struct test *test;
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
		operand->home = type->places[i].is_piece ? IN_PIECE : IN_SLOTS;
		operand->offset = type->places[i].is_piece ? i : type->places[i].offset;
		return true;
	}
	return false;
}

static bool find_context(struct kernel_screen *screen, const char *name, struct operand *operand)
{
	if (strcmp(name, "cpu_id") == 0) {
		operand->home = IN_CPU;
		return true;
	}
	operand->home = IN_IDENTITY;
	if (!context_locate(DOMAIN_KERNEL, name, &operand->field, &operand->offset))
		return false;
	screen->identity_size = MAX(screen->identity_size, operand->offset + 1);
	return true;
}

static bool bind(struct kernel_screen *screen, struct test *test, uint32_t index)
{
	const struct filter_operand *named = &test->filter->operands[index];
	const char *name = filter_part_name(test->filter, named, 0);
	struct operand *operand = &test->operands[index];
	if (!(named->scope == FILTER_PAYLOAD && find_field(&test->type, name, operand)) &&
	    !(named->scope == FILTER_CONTEXT && find_context(screen, name, operand)))
		return false;
	if (operand->field.shape == SCHEMA_INTEGER || is_text(&operand->field))
		return named->part_count == 1;
	operand->element = named->parts[1];
	return named->part_count == 2 && named->is_index[1];
}

static void add_test(struct kernel_screen *screen, const struct kernel_events *events,
		     uint32_t class_id, const struct filter *filter)
{
	struct class_screen *class = &screen->classes[class_id];
	struct test *test = arena_alloc(
		screen->arena, sizeof(*test) + filter->operand_count * sizeof(struct operand));
	*test = (struct test){ .filter = filter, .next = class->tests };
	class->is_filtered = true;
	bool is_bound = kernel_events_describe(events, screen->arena, class_id, &test->type);
	for (uint32_t i = 0; i < filter->operand_count && is_bound; i++)
		is_bound = bind(screen, test, i);
	if (is_bound)
		class->tests = test;
	screen->can_pass |= is_bound;
}

struct error *kernel_screen_new(const choice_vector *choices, const struct kernel_events *events,
				size_t prefix_size, struct kernel_screen **out)
{
	AUTO(kernel_screen_free) struct kernel_screen *screen = NEW(struct kernel_screen);
	screen->arena = arena_new();
	screen->prefix_size = prefix_size;
	const struct rule *compiled_rule = NULL;
	struct filter *filter = NULL;
	vector_foreach(choice, choices) {
		if (!choice->rule->filter) {
			screen->classes[choice->class_id].has_open_rule = true;
			continue;
		}
		if (choice->rule != compiled_rule) {
			compiled_rule = choice->rule;
			filter = ARENA_NEW(screen->arena, struct filter);
			TRY(filter_compile(compiled_rule->filter, filter));
		}
		add_test(screen, events, choice->class_id, filter);
	}
	*out = filter ? TAKE(screen) : NULL;
	return NULL;
}

void kernel_screen_free(struct kernel_screen *screen)
{
	arena_free(screen->arena);
	free(screen);
}

size_t kernel_screen_identity_size(const struct kernel_screen *screen)
{
	return screen->identity_size;
}

bool kernel_screen_is_closed(const struct kernel_screen *screen)
{
	return !screen->can_pass;
}

static const uint8_t *find_piece(const struct trial *trial, uint32_t field_index, uint32_t *size)
{
	const struct event_type *type = &trial->test->type;
	const uint8_t *piece = trial->slots + type->slots_size;
	*size = 0;
	for (uint32_t i = 0; i <= field_index; i++) {
		if (type->places[i].is_piece) {
			piece += *size;
			memcpy(size, trial->slots + type->places[i].offset, sizeof(*size));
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
	const struct trial *trial = context;
	const struct operand *operand = &trial->test->operands[index];
	const struct schema_field *field = &operand->field;
	*value = (struct filter_value){ .type = FILTER_INTEGER, .integer = trial->event->cpu };
	if (operand->home == IN_CPU)
		return true;

	uint32_t size = field->size * (field->shape == SCHEMA_ARRAY ? field->count : 1);
	const uint8_t *bytes = operand->home == IN_PIECE ? find_piece(trial, operand->offset, &size)
			       : operand->home == IN_SLOTS
				       ? trial->slots + operand->offset
				       : trial->event->identity + operand->offset;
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

bool kernel_screen_passes(const struct kernel_screen *screen, const struct raw_event *event)
{
	uint32_t class_id =
		event->class_id == CLASS_INTERRUPT_WAKING ? CLASS_WAKING : event->class_id;
	const struct class_screen *class = &screen->classes[class_id];
	if (class->has_open_rule || !class->is_filtered)
		return true;
	struct trial trial = { .event = event, .slots = event->body + screen->prefix_size };
	for (trial.test = class->tests; trial.test; trial.test = trial.test->next)
		if (filter_run(trial.test->filter, fetch, &trial))
			return true;
	return false;
}
