#include "record/collectors/script_events.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/os/clock.h"
#include "compat/dlight/script_line.h"

#include <inttypes.h>
#include <string.h>

#define LINE_LIMIT (64 << 10)

/* Nothing tells of a thread's end, so past this many all are forgotten. */
#define THREAD_LIMIT (1 << 16)

/* What a thread's earlier firings left for its later ones. */
struct thread_stacks {
	uint64_t unused;	       /* taken, and in no record yet */
	struct collected_origin taken; /* where and when that was */
	uint32_t owed_index; /* a STKIDX that records name, though its stack is yet to be taken */
};

struct script_events {
	struct collector_host *host;
	struct process_maps *maps;
	struct arena *arena;
	uint32_t text_class;
	bool has_told_of_text, has_told_of_command;

	struct collected_origin origin; /* of the latest firing */
	int32_t tid;			/* its thread, as scripts see it */
	uint64_t stack;			/* that its records have, or 0 */
	uint32_t index, index_count;	/* its STKIDX, or 0; and how many there have been */

	struct text printed; /* after a firing, only an unfinished line */
	struct text escaped;
	VECTOR(struct value) values;
	struct script_line line;
	struct map threads;
};

struct script_events *script_events_new(struct collector_host *host, struct process_maps *maps)
{
	static const struct dtracelet_field field = { .name = "text", .type = FIELD_STRING };
	struct script_events *events = NEW(struct script_events);
	*events = (struct script_events){ .host = host, .maps = maps, .arena = arena_new() };
	struct dtracelet_packet text = {
		.event_name = dtracelet_event_name(events->arena, host->instrument->id, "printed"),
		.fields = &field,
		.field_count = 1,
	};
	struct schema_event schema = dtracelet_schema(events->arena, &text);
	events->text_class = host->declare(host, &schema);
	return events;
}

static void forget_threads(struct script_events *events)
{
	map_foreach(entry, &events->threads)
		free(entry->value);
	map_fini(&events->threads);
	events->threads = (struct map){ 0 };
}

void script_events_free(struct script_events *events)
{
	forget_threads(events);
	text_fini(&events->printed);
	text_fini(&events->escaped);
	text_fini(&events->line.strings);
	vector_fini(&events->values);
	arena_free(events->arena);
	free(events);
}

static struct thread_stacks *current_thread(struct script_events *events)
{
	struct thread_stacks *thread = map_get(&events->threads, &events->tid, sizeof(events->tid));
	if (thread)
		return thread;
	if (events->threads.count == THREAD_LIMIT)
		forget_threads(events);
	thread = NEW(struct thread_stacks);
	map_put(&events->threads, &events->tid, sizeof(events->tid), thread);
	return thread;
}

/* A stack serves one firing, so that a dropped one leaves a record with none and not a wrong one.
 */
static uint64_t use_stack(struct script_events *events)
{
	if (!events->stack) {
		struct thread_stacks *thread = current_thread(events);
		events->stack = thread->unused;
		thread->unused = 0;
	}
	return events->stack;
}

/* The id that records give a stack that they name before it is taken. */
static uint64_t owed_stack(const struct script_events *events, uint32_t index)
{
	return hash_add_text(index, events->host->instrument->id) & STACK_ID_MASK;
}

/* DLight's idiom: STKIDX names the thread's next stack, and STKIDXMAP then says which that was. */
static void use_index(struct script_events *events, const struct dtracelet_packet *packet)
{
	uint64_t stack = events->stack;
	uint32_t index = events->index;
	if (!index) {
		struct thread_stacks *thread = current_thread(events);
		index = thread->owed_index = thread->owed_index ?: ++events->index_count;
		stack = owed_stack(events, index);
	}
	events->line.values[packet->stack_index - packet->fields].number = index;
	events->line.values[packet->field_count - 1].number = stack;
}

static void emit_index(struct script_events *events, const struct dtracelet_packet *map,
		       uint64_t stack)
{
	struct thread_stacks *thread = current_thread(events);
	if (thread->owed_index)
		stack_store_alias(events->host->stacks, owed_stack(events, thread->owed_index),
				  stack);
	events->stack = stack;
	events->index = thread->owed_index ?: ++events->index_count;
	thread->owed_index = 0;
	events->host->emit(events->host, map - events->host->instrument->packets, &events->origin,
			   (struct collected_value[]){ { .number = events->tid },
						       { .number = events->index },
						       { .number = stack } });
}

static void take_stack(struct script_events *events, const struct firing *firing)
{
	struct address_space *space =
		process_maps_space(events->maps, firing->pid, firing->time_ns);
	uint64_t stack = stack_store_add_copy(events->host->stacks, space, firing->time_ns,
					      firing->user_stack);
	if (events->host->instrument->stack_map) {
		emit_index(events, events->host->instrument->stack_map, stack);
		return;
	}
	struct thread_stacks *thread = current_thread(events);
	thread->unused = stack;
	thread->taken = events->origin;
}

static void emit_text(struct script_events *events, char *line, const struct error *fault)
{
	struct collector_host *host = events->host;
	script_line_unescape(line);
	if (!events->has_told_of_text)
		host->warn(host,
			   "%s printed a line that is no record, since %s; such lines are "
			   "kept as text",
			   host->instrument->id, fault->message);
	events->has_told_of_text = true;
	host->emit(host, events->text_class, &events->origin,
		   &(struct collected_value){ .text = line });
}

static void emit_line(struct script_events *events, char *text)
{
	struct collector_host *host = events->host;
	if (!text[strspn(text, " \t\r")])
		return;
	AUTO(error_free)
	struct error *fault = script_line_parse(host->instrument, text, &events->line);
	if (fault) {
		emit_text(events, text, fault);
		return;
	}
	const struct dtracelet_packet *packet = &host->instrument->packets[events->line.packet];
	for (size_t i = 0; i < packet->field_count; i++)
		if (packet->fields[i].type == FIELD_STACK && !packet->stack_index)
			events->line.values[i].number = use_stack(events);
	if (packet->stack_index)
		use_index(events, packet);
	host->emit(host, events->line.packet, &events->origin, events->line.values);
}

static void emit_whole_lines(struct script_events *events)
{
	struct text *printed = &events->printed;
	if (!printed->length)
		return;
	char *line = printed->bytes, *end = line + printed->length;
	for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
		*newline = '\0';
		emit_line(events, line);
	}
	printed->length = end - line;
	memmove(printed->bytes, line, printed->length + 1);
	if (printed->length > LINE_LIMIT)
		script_events_finish(events);
}

static void print_formatted(struct script_events *events, const struct output *output)
{
	events->escaped.length = events->values.count = 0;
	for (size_t i = 0; i < output->value_count; i++) {
		vector_push(&events->values, output->values[i]);
		if (output->values[i].kind == VALUE_STRING ||
		    output->values[i].kind == VALUE_SYMBOL)
			script_line_escape(&events->escaped, output->values[i].text);
	}
	const char *next = events->escaped.bytes;
	vector_foreach(value, &events->values) {
		if (value->kind == VALUE_STRING || value->kind == VALUE_SYMBOL) {
			value->text = next;
			next += strlen(next) + 1;
		}
	}
	format_render(&events->printed, output->format, events->values.items);
}

static void print_plain(struct text *to, const struct value *value)
{
	if (value->kind == VALUE_INTEGER)
		text_printf(to, value->is_signed ? "%" PRId64 : "%" PRIu64, value->number);
	else if (value->kind == VALUE_DISTRIBUTION)
		format_lines(to, value);
	else if (value->kind != VALUE_STACK)
		text_printf(to, "%s", value->text);
}

static void print(struct script_events *events, const struct output *output)
{
	switch (output->kind) {
	case OUTPUT_PRINTF:
		print_formatted(events, output);
		break;
	case OUTPUT_TRACE:
		print_plain(&events->printed, output->values);
		break;
	case OUTPUT_ROW:
		for (size_t i = 0; i < output->value_count; i++) {
			print_plain(&events->printed, &output->values[i]);
			text_append(&events->printed, i + 1 < output->value_count ? " " : "\n", 1);
		}
		break;
	case OUTPUT_SYSTEM:
		if (!events->has_told_of_command)
			events->host->warn(
				events->host,
				"%s called system(), which does nothing in an instrument",
				events->host->instrument->id);
		events->has_told_of_command = true;
		break;
	case OUTPUT_TABLE:
		break;
	}
}

void script_events_add(struct script_events *events, const struct firing *firing)
{
	events->origin = (struct collected_origin){ .time_ns = firing->time_ns,
						    .cpu = firing->cpu,
						    .pid = firing->own_pid,
						    .tid = firing->own_tid,
						    .pid_namespace = firing->pid_namespace };
	memcpy(events->origin.name, firing->name, sizeof(firing->name));
	events->tid = firing->tid;
	events->stack = events->index = 0;
	if (firing->user_stack)
		take_stack(events, firing);
	for (size_t i = 0; i < firing->output_count; i++)
		print(events, &firing->outputs[i]);
	emit_whole_lines(events);
}

void script_events_finish(struct script_events *events)
{
	if (events->printed.length)
		emit_line(events, events->printed.bytes);
	events->printed.length = 0;
}

void script_events_end_sleeps(struct script_events *events)
{
	uint64_t now_ns = monotonic_ns();
	map_foreach(entry, &events->threads) {
		const struct thread_stacks *thread = entry->value;
		if (!thread->unused)
			continue;
		AUTO_FREE char *line = xasprintf("1 %" PRIu64 " %" PRIu64, thread->taken.time_ns,
						 now_ns - thread->taken.time_ns);
		events->origin = thread->taken;
		events->origin.time_ns = now_ns;
		events->stack = thread->unused;
		emit_line(events, line);
	}
}
