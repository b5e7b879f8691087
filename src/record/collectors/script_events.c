#include "record/collectors/script_events.h"

#include "base/os/clock.h"
#include "compat/dlight/printed_text.h"
#include "compat/dlight/stack_index.h"

#include <string.h>

/* Nothing tells us that a thread has ended, so past this many, all are forgotten. */
#define THREAD_LIMIT (1 << 16)

/* The last stack that a thread took, until a record uses it. */
struct saved_stack {
	uint64_t id; /* 0 once it is used */
	struct collected_origin origin;
};

struct script_events {
	struct collector_host *host;
	struct process_maps *maps;
	char *record_formats[DTRACELET_PACKET_LIMIT];
	struct id_map saved_stacks; /* by thread */
	struct printed_text *text;
	struct stack_indexes indexes;
	bool has_warned_of_system;

	/* These describe the latest firing. */
	struct collected_origin origin;
	int32_t tid;	      /* as scripts see it */
	uint64_t stack;	      /* that its records have, or 0 */
	uint32_t stack_index; /* the STKIDX of that stack, or 0 */
};

static void forget_threads(struct script_events *events)
{
	id_map_free_values(&events->saved_stacks);
}

static void take_stack(struct script_events *events, const struct firing *firing)
{
	struct collector_host *host = events->host;
	struct address_space *space =
		process_maps_space(events->maps, firing->pid, firing->time_ns);
	uint64_t id =
		stack_store_add_copy(host->stacks, space, firing->time_ns, firing->user_stack);
	if (host->instrument->stack_map) {
		events->stack = id;
		events->stack_index =
			stack_index_add(&events->indexes, host, &events->origin, events->tid, id);
		return;
	}
	struct saved_stack *saved = id_map_get(&events->saved_stacks, events->tid);
	if (!saved) {
		if (events->saved_stacks.count == THREAD_LIMIT)
			forget_threads(events);
		saved = NEW(struct saved_stack);
		id_map_put(&events->saved_stacks, events->tid, saved);
	}
	*saved = (struct saved_stack){ .id = id, .origin = events->origin };
}

/* A stack serves one firing only, so that after a drop a record has no stack, not a wrong one. */
static uint64_t use_stack(struct script_events *events)
{
	struct saved_stack *saved = id_map_get(&events->saved_stacks, events->tid);
	if (!events->stack && saved) {
		events->stack = saved->id;
		saved->id = 0;
	}
	return events->stack;
}

static void emit_record(void *context, const struct dtracelet_packet *packet,
			struct collected_value *values)
{
	struct script_events *events = context;
	const struct dtracelet *instrument = events->host->instrument;
	if (packet->stack_index) {
		uint32_t index =
			events->stack_index ?: stack_index_next(&events->indexes, events->tid);
		values[packet->stack_index - packet->fields].number = index;
		values[packet->field_count - 1].number =
			events->stack ?: stack_index_placeholder(instrument, index);
	} else {
		for (size_t i = 0; i < packet->field_count; i++)
			if (packet->fields[i].type == FIELD_STACK)
				values[i].number = use_stack(events);
	}
	events->host->emit(events->host, packet - instrument->packets, &events->origin, values);
}

static char *record_format(const struct dtracelet_packet *packet)
{
	struct text format = { 0 };
	text_printf(&format, "%u", packet->kind);
	for (size_t i = 0; i < packet->field_count; i++)
		if (packet->fields[i].type != FIELD_STACK)
			text_printf(&format, " %s",
				    packet->fields[i].type == FIELD_STRING ? "\"%s\"" : "%d");
	text_printf(&format, "\n");
	return format.bytes;
}

/* False if a field cannot hold its value. The text path then says so, and keeps the line. */
static bool emit_values(struct script_events *events, const struct dtracelet_packet *packet,
			const struct output *output)
{
	struct collected_value values[DTRACELET_FIELD_LIMIT + 1] = { 0 };
	for (size_t i = 0, field = 0; i < output->value_count; i++, field++) {
		const struct value *value = &output->values[i];
		while (packet->fields[field].type == FIELD_STACK)
			field++;
		if (packet->fields[field].type == FIELD_STRING)
			values[field].text = value->text;
		else if (field_holds_integer(packet->fields[field].type, value->number))
			values[field].number = value->number;
		else
			return false;
	}
	emit_record(events, packet, values);
	return true;
}

static bool emit_typed(struct script_events *events, const struct output *output)
{
	const struct dtracelet *instrument = events->host->instrument;
	// After other text, this output may be the end of a line, and must not overtake it.
	if (output->kind != OUTPUT_PRINTF || !printed_text_is_empty(events->text))
		return false;
	for (size_t i = 0; i < instrument->packet_count; i++)
		if (strcmp(output->format->text, events->record_formats[i]) == 0)
			return emit_values(events, &instrument->packets[i], output);
	return false;
}

static void add_output(struct script_events *events, const struct output *output)
{
	struct collector_host *host = events->host;
	if (output->kind == OUTPUT_SYSTEM) {
		if (!events->has_warned_of_system)
			host->warn(host, "%s called system(), which does nothing in an instrument",
				   host->instrument->id);
		events->has_warned_of_system = true;
	} else if (!emit_typed(events, output)) {
		printed_text_add(events->text, output);
	}
}

struct script_events *script_events_new(struct collector_host *host, struct process_maps *maps)
{
	struct script_events *events = NEW(struct script_events);
	events->host = host;
	events->maps = maps;
	events->text = printed_text_new(host, &events->origin, emit_record, events);
	for (size_t i = 0; i < host->instrument->packet_count; i++)
		events->record_formats[i] = record_format(&host->instrument->packets[i]);
	return events;
}

void script_events_free(struct script_events *events)
{
	for (size_t i = 0; i < events->host->instrument->packet_count; i++)
		free(events->record_formats[i]);
	forget_threads(events);
	id_map_fini(&events->indexes.awaited);
	printed_text_free(events->text);
	free(events);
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
	events->stack = events->stack_index = 0;
	if (firing->user_stack)
		take_stack(events, firing);
	for (size_t i = 0; i < firing->output_count; i++)
		add_output(events, &firing->outputs[i]);
	printed_text_take_lines(events->text);
}

void script_events_finish(struct script_events *events)
{
	printed_text_finish(events->text);
}

void script_events_end_sleeps(struct script_events *events)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct format format;
	error_free(format_parse(arena, "1 %d %d\n", &format));
	uint64_t now_ns = monotonic_ns();
	id_map_foreach(slot, &events->saved_stacks) {
		const struct saved_stack *saved = slot->value;
		if (!saved->id)
			continue;
		struct value values[] = { { .number = saved->origin.time_ns },
					  { .number = now_ns - saved->origin.time_ns } };
		events->origin = saved->origin;
		events->origin.time_ns = now_ns;
		events->stack = saved->id;
		add_output(events, &(struct output){ .kind = OUTPUT_PRINTF,
						     .format = &format,
						     .values = values,
						     .value_count = ARRAY_SIZE(values) });
		printed_text_take_lines(events->text);
	}
}
