#include "analysis/model/stacks.h"

#include "base/id_map.h"
#include "base/map.h"
#include "ctf/metadata/handle.h"
#include "trace/instruments/dtracelet.h"

#include <string.h>

enum column {
	ID,
	CALLER,
	FRAME,
	LINE,
	OFFSET,
	IS_INLINED,
	FUNCTION,
	FIRST_TEXT = FUNCTION,
	SOURCE_FILE,
	BINARY,
	COLUMN_COUNT,
};

struct definition_class {
	bool is_frame;
	const struct ctf_field *fields[COLUMN_COUNT]; /* NULL if absent */
};

struct stack_table {
	struct arena *arena;
	struct id_map classes, frames, stacks;
	struct map texts;
	struct frame unknown, truncated;
	struct stack cut_root;
};

struct stack_table *stack_table_new(void)
{
	struct stack_table *table = NEW(struct stack_table);
	*table = (struct stack_table){
		.arena = arena_new(),
		.unknown = NAMED_FRAME(FRAME_UNKNOWN),
		.truncated = NAMED_FRAME(FRAME_TRUNCATED),
		.cut_root = { .frame = &table->truncated,
			      .depth = 1,
			      .is_cut = true,
			      .is_defined = true },
	};
	return table;
}

void stack_table_free(struct stack_table *table)
{
	id_map_fini(&table->classes);
	id_map_fini(&table->frames);
	id_map_fini(&table->stacks);
	map_fini(&table->texts);
	arena_free(table->arena);
	free(table);
}

bool stack_table_meet_class(struct stack_table *table, const struct ctf_event_class *class)
{
	static const char *const names[COLUMN_COUNT] = { "id",	     "caller", "frame",
							 "line",     "offset", "is_inlined",
							 "function", "file",   "binary" };
	bool is_frame = strcmp(ctf_event_class_name(class), FRAME_EVENT) == 0;
	if (!is_frame && strcmp(ctf_event_class_name(class), STACK_EVENT) != 0)
		return false;
	struct definition_class *known = ARENA_NEW(table->arena, struct definition_class);
	known->is_frame = is_frame;
	for (enum column column = 0; column < COLUMN_COUNT; column++) {
		const struct ctf_field *field = ctf_payload_field(class, names[column]);
		if (field && field->kind == (column < FIRST_TEXT ? CTF_INTEGER : CTF_TEXT))
			known->fields[column] = field;
	}
	id_map_put(&table->classes, class->index, known);
	return true;
}

static struct stack *node_of(struct stack_table *table, uint64_t id)
{
	struct stack *stack = id_map_get(&table->stacks, id);
	if (!stack) {
		stack = ARENA_NEW(table->arena, struct stack);
		*stack = (struct stack){ .id = id, .frame = &table->unknown, .depth = 1 };
		id_map_put(&table->stacks, id, stack);
	}
	return stack;
}

const struct stack *stack_table_get(struct stack_table *table, uint64_t id)
{
	return id ? node_of(table, id) : NULL;
}

const struct stack *stack_table_next(const struct stack_table *table, size_t *position)
{
	const struct stack *stack = NULL;
	while (!stack && *position < table->stacks.capacity)
		stack = table->stacks.slots[(*position)++].value;
	return stack;
}

static const char *intern(struct stack_table *table, struct ctf_value text)
{
	if (!text.length)
		return "";
	char *kept = map_get(&table->texts, text.text, text.length);
	if (!kept) {
		kept = arena_strndup(table->arena, text.text, text.length);
		map_put(&table->texts, text.text, text.length, kept);
	}
	return kept;
}

static void define_frame(struct stack_table *table, const struct ctf_value *row)
{
	if (id_map_get(&table->frames, row[ID].u))
		return;
	struct frame *frame = ARENA_NEW(table->arena, struct frame);
	*frame = (struct frame){
		.function = row[FUNCTION].length ? intern(table, row[FUNCTION]) : FRAME_UNKNOWN,
		.file = intern(table, row[SOURCE_FILE]),
		.binary = intern(table, row[BINARY]),
		.offset = row[OFFSET].u,
		.line = row[LINE].u,
		.is_inlined = row[IS_INLINED].u,
	};
	id_map_put(&table->frames, row[ID].u, frame);
}

static void stack_define(struct stack *stack, const struct stack *caller, const struct frame *frame)
{
	stack->caller = caller;
	stack->frame = frame;
	stack->depth = caller ? caller->depth + 1 : 1;
	stack->is_cut = caller ? caller->is_cut : strcmp(frame->function, FRAME_TRUNCATED) == 0;
	stack->is_defined = true;
}

struct stack *stack_new(struct arena *arena, uint64_t id, const struct stack *caller,
			struct frame frame)
{
	struct stack *stack = ARENA_NEW(arena, struct stack);
	stack->id = id;
	stack_define(stack, caller, arena_copy(arena, &frame, sizeof(frame)));
	return stack;
}

/* A caller is defined before its callees, so no trace can make a loop. */
static void define_stack(struct stack_table *table, const struct ctf_value *row)
{
	struct stack *stack = node_of(table, row[ID].u);
	if (stack->is_defined)
		return;
	const struct stack *caller = stack_table_get(table, row[CALLER].u);
	if (caller && (!caller->is_defined || caller->depth == STACK_FRAME_LIMIT))
		caller = &table->cut_root;
	stack_define(stack, caller, id_map_get(&table->frames, row[FRAME].u) ?: &table->unknown);
}

void stack_table_take(struct stack_table *table, const struct ctf_event *event)
{
	const struct definition_class *class = id_map_get(&table->classes, event->class->index);
	if (!class)
		return;
	struct ctf_value row[COLUMN_COUNT] = { 0 };
	for (enum column column = 0; column < COLUMN_COUNT; column++)
		if (class->fields[column])
			row[column] = *ctf_event_value(event, class->fields[column]);
	if (class->is_frame)
		define_frame(table, row);
	else
		define_stack(table, row);
}

bool field_is_stack(const struct ctf_field *field)
{
	if (field->kind != CTF_INTEGER || field->length != 64 || !field->name)
		return false;
	const char *last_word = strrchr(field->name, '_');
	return strcasecmp(last_word ? last_word + 1 : field->name, "stack") == 0;
}

bool is_stack_field(const struct dtracelet_packet *packet, const struct ctf_field *field)
{
	const struct dtracelet_field *defined =
		packet ? dtracelet_find_field(packet, field->name) : NULL;
	return field_is_stack(field) ||
	       (field->kind == CTF_INTEGER && defined && defined->type == FIELD_STACK);
}
