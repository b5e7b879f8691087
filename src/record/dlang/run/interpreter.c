#include "record/dlang/run/interpreter.h"

#include "base/os/clock.h"
#include "base/os/private_paths.h"
#include "record/dlang/providers/provider.h"
#include "record/kernel/machine.h"

#include <inttypes.h>
#include <string.h>

#define STACKS_SIZE_LIMIT (16U << 20)

struct seen_stack {
	char *text; /* NULL until it is wanted, since the first names can take seconds to read */
	uint32_t depth;
	bool is_user;
	size_t count;
	uint64_t words[]; /* the id of a user stack, or the kernel's addresses */
};

static void free_stacks(struct interpreter *interpreter)
{
	map_foreach(entry, &interpreter->stacks) {
		free(((struct seen_stack *)entry->value)->text);
		free(entry->value);
	}
	map_fini(&interpreter->stacks);
	interpreter->stacks = (struct map){ 0 };
	interpreter->stacks_size = 0;
}

void interpreter_init(struct interpreter *interpreter, const struct loaded_script *loaded,
		      const struct run_settings *settings)
{
	*interpreter = (struct interpreter){ .script = loaded->script,
					     .settings = settings,
					     .own_namespace = own_pid_namespace() };
	aggregation_reader_init(&interpreter->aggregations, loaded);
}

void interpreter_fini(struct interpreter *interpreter)
{
	aggregation_reader_fini(&interpreter->aggregations);
	stack_chunks_fini(&interpreter->chunks);
	free_stacks(interpreter);
	auto_arena_free(&interpreter->kernel_names);
	vector_fini(&interpreter->kernel_functions);
	vector_fini(&interpreter->outputs);
	vector_fini(&interpreter->values);
	vector_fini(&interpreter->owned);
}

/* Takes over the text, and frees it after the firing. */
static struct value value_of_text(struct interpreter *interpreter, enum value_kind kind,
				  struct text text)
{
	vector_push(&interpreter->owned, text.bytes);
	return (struct value){ kind, .text = text.bytes ?: "" };
}

static void read_kernel_names(struct interpreter *interpreter)
{
	if (!interpreter->kernel_names) {
		interpreter->kernel_names = arena_new();
		kernel_symbols_read(interpreter->kernel_names, &interpreter->kernel_functions);
	}
}

static void name_in_kernel(struct interpreter *interpreter, uint64_t address,
			   enum symbol_style style, struct text *out)
{
	read_kernel_names(interpreter);
	const struct extent *function = extents_find(&interpreter->kernel_functions, address);
	if (function)
		format_symbol(out, kernel_symbol_module(function), function->name,
			      address - function->start, style);
	else
		text_printf(out, "0x%" PRIx64, address);
}

static struct value name_address(struct interpreter *interpreter, pid_t pid, bool is_user,
				 enum symbol_style style, uint64_t address)
{
	const struct run_settings *settings = interpreter->settings;
	struct text text = { 0 };
	if (!is_user)
		name_in_kernel(interpreter, address, style, &text);
	else if (settings->name_address)
		settings->name_address(settings->context, pid, interpreter->firing.time_ns, address,
				       style, &text);
	if (!text.length)
		text_printf(&text, "0x%" PRIx64, address);
	return value_of_text(interpreter, VALUE_SYMBOL, text);
}

static struct seen_stack *find_or_add_stack(struct interpreter *interpreter,
					    const struct slot *slot, const uint64_t *words,
					    size_t count)
{
	uint32_t depth = slot->node->number;
	uint64_t key[1 + KERNEL_FRAME_LIMIT];
	key[0] = (uint64_t)depth << 1 | slot->type->is_user;
	size_t size = count * sizeof(*words);
	memcpy(key + 1, words, size);
	struct seen_stack *stack = map_get(&interpreter->stacks, key, sizeof(*key) + size);
	if (stack)
		return stack;
	// A module may be gone by the time that the stack is named.
	if (!slot->type->is_user)
		read_kernel_names(interpreter);
	stack = xmalloc(sizeof(*stack) + size);
	*stack = (struct seen_stack){ NULL, depth, slot->type->is_user, count };
	memcpy(stack->words, words, size);
	map_put(&interpreter->stacks, key, sizeof(*key) + size, stack);
	interpreter->stacks_size += 2 * (sizeof(*stack) + size) + sizeof(struct map_entry);
	return stack;
}

/* The value has no text yet. Its number is a struct seen_stack, or 0 if there are no frames. */
static struct value take_stack(struct interpreter *interpreter, const char *record,
			       const struct slot *slot)
{
	const struct run_settings *settings = interpreter->settings;
	const struct piece *piece = (const struct piece *)(record + slot->offset);
	const uint64_t *words = (const uint64_t *)(record + piece->offset);
	uint64_t id;
	size_t count = MIN(piece->size / sizeof(*words), slot->node ? slot->node->number : 0);
	if (slot->type->is_user && piece->size) {
		interpreter->stack = stack_chunks_join(
			&interpreter->chunks, interpreter->firing.cpu, (const void *)words);
		interpreter->firing.user_stack = &interpreter->stack;
		count = count && settings->identify_stack;
		id = count ? settings->identify_stack(settings->context, &interpreter->firing,
						      &interpreter->stack)
			   : 0;
		words = &id;
	}
	return (struct value){
		VALUE_STACK,
		.number = count ? (uintptr_t)find_or_add_stack(interpreter, slot, words, count) : 0
	};
}

/* The text lasts until the stacks are forgotten. */
static struct value name_stack(void *context, struct value value)
{
	struct interpreter *interpreter = context;
	const struct run_settings *settings = interpreter->settings;
	struct seen_stack *stack = (struct seen_stack *)(uintptr_t)value.number;
	if (stack && !stack->text) {
		struct text text = { 0 };
		if (stack->is_user)
			settings->name_stack(settings->context, *stack->words, stack->depth, &text);
		for (size_t i = 0; !stack->is_user && i < stack->count; i++) {
			name_in_kernel(interpreter, stack->words[i], SYMBOL_EXACT, &text);
			text_append(&text, "\n", 1);
		}
		stack->text = text.bytes ?: xstrdup("");
		interpreter->stacks_size += text.capacity;
	}
	return (struct value){ VALUE_STACK, .text = stack ? stack->text : "" };
}

static void name_keys(struct interpreter *interpreter)
{
	for (struct aggregation_table *table = interpreter->aggregations.tables; table->aggregation;
	     table++)
		aggregation_table_name_stacks(table, name_stack, interpreter);
}

void interpreter_forget_stacks(struct interpreter *interpreter)
{
	name_keys(interpreter);
	free_stacks(interpreter);
}

static uint64_t number_in(const char *record, const struct slot *slot)
{
	return *(const uint64_t *)(record + slot->offset);
}

static struct value value_in(struct interpreter *interpreter, const char *record,
			     const struct slot *slot)
{
	const struct type *type = slot->type;
	const struct piece *piece = (const struct piece *)(record + slot->offset);
	if (type->kind == TYPE_STRING)
		return (struct value){ VALUE_STRING, .text = record + piece->offset };
	if (type->kind == TYPE_STACK)
		return name_stack(interpreter, take_stack(interpreter, record, slot));
	if (type->kind == TYPE_SYMBOL)
		return name_address(interpreter, interpreter->firing.pid, type->is_user,
				    type->style, number_in(record, slot));
	return value_of_number(type, number_in(record, slot));
}

static void begin_output(struct interpreter *interpreter, enum output_kind kind,
			 const struct format *format)
{
	vector_push(&interpreter->outputs, (struct output){ kind, .format = format });
}

/* %A takes a plain number for an address in the target, as DTrace does. */
static void add_value(struct interpreter *interpreter, struct value value, char letter)
{
	if (value.kind == VALUE_INTEGER && (letter == 'a' || letter == 'A'))
		value = name_address(interpreter,
				     interpreter->script->target ?: interpreter->firing.pid,
				     letter == 'A', SYMBOL_EXACT, value.number);
	vector_push(&interpreter->values, value);
	interpreter->outputs.items[interpreter->outputs.count - 1].value_count++;
}

static void print_values(struct interpreter *interpreter, const char *record,
			 const struct action *action)
{
	const struct slot *slot = action->slots;
	begin_output(interpreter, action->kind == ACTION_SYSTEM ? OUTPUT_SYSTEM : OUTPUT_PRINTF,
		     &action->format);
	for (const struct conversion *next = action->format.conversions; next->letter; next++) {
		for (int given = (next->width == WIDTH_GIVEN) + (next->precision == WIDTH_GIVEN);
		     given; given--)
			add_value(interpreter, value_in(interpreter, record, slot++), 0);
		add_value(interpreter, value_in(interpreter, record, slot++), next->letter);
	}
}

/* Copies the value, since a later action of the clause may change the table that it is from. */
static void add_copy(struct interpreter *interpreter, struct value value, char letter)
{
	const void **contents =
		value.counts ? (const void **)&value.counts : (const void **)&value.text;
	if (*contents) {
		size_t size = value.counts ? value.scale->bucket_count * sizeof(int64_t)
					   : strlen(value.text) + 1;
		*contents = memcpy(xmalloc(size), *contents, size);
		vector_push(&interpreter->owned, (void *)*contents);
	}
	add_value(interpreter, value, letter);
}

static void print_row(struct interpreter *interpreter, struct aggregation_table *const *tables,
		      size_t count, struct row *const *rows, const struct format *format)
{
	const struct value *keys = joined_keys(rows);
	begin_output(interpreter, format ? OUTPUT_PRINTF : OUTPUT_ROW, format);
	if (!format) {
		for (uint32_t i = 0; i < tables[0]->aggregation->keys.count; i++)
			add_copy(interpreter, keys[i], 0);
		for (size_t i = 0; i < count; i++)
			add_copy(interpreter, aggregation_table_value(tables[i], rows[i]), 0);
		return;
	}
	size_t column = 0;
	for (const struct conversion *next = format->conversions; next->letter; next++) {
		add_copy(interpreter,
			 next->is_aggregate ? aggregation_table_value(tables[column], rows[column])
					    : *keys++,
			 next->letter);
		column += next->is_aggregate && column + 1 < count;
	}
}

static void print_tables(struct interpreter *interpreter, struct aggregation_table *const *tables,
			 size_t count, const struct format *format)
{
	AUTO_VECTOR row_vector rows =
		aggregation_tables_join(tables, count, &interpreter->script->options);
	for (size_t i = 0; i < rows.count; i += count)
		print_row(interpreter, tables, count, rows.items + i, format);
	for (size_t i = 0; i < count; i++)
		tables[i]->was_printed = true;
}

static void aggregate(struct interpreter *interpreter, const char *record,
		      const struct action *action, struct aggregation_table *table)
{
	uint32_t key_count = table->aggregation->keys.count;
	struct value keys[KEY_LIMIT];
	for (uint32_t i = 0; i < key_count; i++)
		keys[i] = action->slots[i].type->kind == TYPE_STACK
				  ? take_stack(interpreter, record, &action->slots[i])
				  : value_in(interpreter, record, &action->slots[i]);
	int64_t numbers[] = { 0, 1 };
	for (uint32_t i = key_count; i < action->slot_count; i++)
		numbers[i - key_count] = number_in(record, &action->slots[i]);
	aggregation_table_add(table, keys, numbers[0], numbers[1]);
}

static void act(struct interpreter *interpreter, const char *record, const struct action *action)
{
	struct aggregation_table *tables[KEY_LIMIT] = { interpreter->aggregations.tables };
	for (uint32_t i = 0; i < action->aggregation_count; i++)
		tables[i] = &interpreter->aggregations.tables[action->aggregations[i]->index];
	for (uint32_t i = 0; i < action->aggregation_count && action->kind >= ACTION_PRINTA; i++)
		aggregation_table_name_stacks(tables[i], name_stack, interpreter);
	int64_t operand = action->slot_count > 1 ? number_in(record, action->slots) : 0;
	switch (action->kind) {
	case ACTION_PRINTF:
	case ACTION_SYSTEM:
		print_values(interpreter, record, action);
		break;
	case ACTION_TRACE:
		begin_output(interpreter, OUTPUT_TRACE, NULL);
		add_value(interpreter, value_in(interpreter, record, action->slots), 0);
		break;
	case ACTION_ATTACH_STACK:
		value_in(interpreter, record, action->slots);
		break;
	case ACTION_AGGREGATE:
		aggregate(interpreter, record, action, *tables);
		break;
	case ACTION_PRINTA:
		if (!action->format.text)
			begin_output(interpreter, OUTPUT_TABLE, NULL);
		print_tables(interpreter, tables, action->aggregation_count,
			     action->format.text ? &action->format : NULL);
		break;
	case ACTION_CLEAR:
		aggregation_table_clear(*tables);
		break;
	case ACTION_TRUNC:
		aggregation_table_truncate(*tables, operand);
		break;
	case ACTION_NORMALIZE:
	case ACTION_DENORMALIZE:
		tables[0]->divisor = MAX(operand, 1);
		break;
	case ACTION_EXIT:
		break;
	}
}

static void hide_paths_in_strings(struct interpreter *interpreter)
{
	vector_foreach(value, &interpreter->values) {
		if (value->kind != VALUE_STRING || !strstr(value->text, PRIVATE_NAME))
			continue;
		char *copy = xstrdup(value->text);
		hide_private_paths(copy, strlen(copy));
		vector_push(&interpreter->owned, copy);
		value->text = copy;
	}
}

static void finish_firing(struct interpreter *interpreter, bool is_shown)
{
	hide_paths_in_strings(interpreter);
	const struct value *next = interpreter->values.items;
	vector_foreach(output, &interpreter->outputs) {
		output->values = next;
		next = output->value_count ? next + output->value_count : next;
	}
	interpreter->firing.outputs = interpreter->outputs.items;
	interpreter->firing.output_count = interpreter->outputs.count;
	if (is_shown)
		interpreter->settings->on_firing(interpreter->settings->context,
						 &interpreter->firing);
	vector_foreach(memory, &interpreter->owned)
		free(*memory);
	interpreter->outputs.count = interpreter->values.count = interpreter->owned.count = 0;
}

static void report_fault(struct interpreter *interpreter, const struct firing_header *header,
			 const struct probe *probe)
{
	const struct fault_site *site = (const struct fault_site *)(header + 1);
	AUTO_TEXT struct text text = { 0 };
	text_printf(&text, "error on enabled probe ID %d (ID %u: %s): ", header->clause + 1,
		    probe->entry.id, probe_full_name(probe).text);
	if (header->fault == FAULT_BAD_ADDRESS)
		text_printf(&text, "invalid address (0x%" PRIx64 ")", site->value);
	else
		text_printf(&text, "%s",
			    header->fault == FAULT_DIVIDE_BY_ZERO ? "divide-by-zero"
			    : header->fault == FAULT_NO_SCRATCH	  ? "out of scratch space"
								  : "illegal operation");
	if (site->statement)
		text_printf(&text, " in action #%u at line %u", site->statement, site->line);
	else
		text_printf(&text, " in predicate at line %u", site->line);
	interpreter->settings->on_fault(interpreter->settings->context, text.bytes);
}

static bool was_taken(const char *record, const struct action *action)
{
	return record[sizeof(struct firing_header) + action->index];
}

static bool ends_epoch(const char *record, const struct action *action, uint32_t *epoch)
{
	if (action->kind < ACTION_PRINTA || !was_taken(record, action))
		return false;
	*epoch = number_in(record, &action->slots[action->slot_count - 1]);
	return true;
}

static void begin_firing(struct interpreter *interpreter, const struct script_record *record,
			 const struct probe *probe)
{
	const struct firing_header *header = record->header;
	const struct kernel_identity *writer = record->identity;
	// on-cpu is written by the thread that is leaving.
	struct own_ids own =
		probe->hook == HOOK_ON_CPU
			? header->other_thread
			: (struct own_ids){ writer->vpid, writer->vtid, writer->pid_ns };
	bool is_foreign = own.pid_ns != interpreter->own_namespace;
	interpreter->firing = (struct firing){
		.time_ns = record->time_ns,
		.cpu = record->cpu,
		.pid = header->pid,
		.tid = header->tid,
		.own_pid = is_foreign ? own.pid : header->pid,
		.own_tid = is_foreign ? own.tid : header->tid,
		.pid_namespace = is_foreign ? own.pid_ns : 0,
		.probe = &probe->entry,
	};
	memcpy(interpreter->firing.name, header->name, sizeof(header->name));
}

bool interpret_record(struct interpreter *interpreter, const struct script_record *record,
		      uint32_t quiet_epoch)
{
	const struct firing_header *header = record->header;
	const struct probe *probe = interpreter->script->probes.items[header->probe - 1];
	const struct clause *clause = interpreter->script->clauses.items[header->clause];
	const char *bytes = (const char *)header;
	if (header->fault) {
		report_fault(interpreter, header, probe);
		return true;
	}
	uint32_t epoch;
	vector_foreach(action, &clause->actions)
		if (ends_epoch(bytes, *action, &epoch) && !epoch_is_before(epoch, quiet_epoch))
			return false;

	begin_firing(interpreter, record, probe);
	bool is_shown = !clause->actions.count;
	vector_foreach(action, &clause->actions) {
		if (!was_taken(bytes, *action))
			continue;
		if (ends_epoch(bytes, *action, &epoch))
			aggregation_reader_merge(&interpreter->aggregations, epoch, quiet_epoch);
		act(interpreter, bytes, *action);
		is_shown |= (*action)->kind != ACTION_AGGREGATE;
	}
	finish_firing(interpreter, is_shown);
	if (interpreter->stacks_size > STACKS_SIZE_LIMIT)
		interpreter_forget_stacks(interpreter);
	return true;
}

void interpret_unprinted(struct interpreter *interpreter)
{
	interpreter->firing = (struct firing){ .time_ns = monotonic_ns() };
	name_keys(interpreter);
	for (struct aggregation_table *table = interpreter->aggregations.tables; table->aggregation;
	     table++)
		if (!table->was_printed)
			print_tables(interpreter, &table, 1, NULL);
	finish_firing(interpreter, true);
}
