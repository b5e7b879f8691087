/*
 * The first pass of packing. It finds the stacks, frames and source files that the range refers to,
 * and writes the state trace: the threads at the range's start, and the symbols of its addresses.
 */
#include "analysis/pack/packing.h"
#include "analysis/pack/state_trace.h"
#include "ctf/metadata/handle.h"

#include <string.h>

/* Events that still hold later on. The rest of a state dump goes stale, and is written anew. */
static const char *const lasting_state_events[] = {
	"heap:start",
	"heap:end",
	"locks:start",
	"locks:end",
	"user_generic:thread_brand",
	"lttng_statedump_block_device",
	"lttng_statedump_cpu_topology",
	"lttng_statedump_interrupt",
	"lttng_statedump_network_interface",
};

struct dependency_scan {
	struct packing *packing;
	struct id_map states;		/* by host */
	struct id_map frames_of_stacks; /* the values are ids too */
};

static const struct ctf_field *if_integer(const struct ctf_field *field)
{
	return field && field->kind == CTF_INTEGER ? field : NULL;
}

enum ctf_want dependencies_meet_class(void *context, const struct ctf_event_class *class)
{
	struct packing *packing = context;
	const char *name = ctf_event_class_name(class);
	const struct ctf_field *payload = class->scopes[CTF_PAYLOAD];
	struct packed_class known = {
		.id = if_integer(ctf_payload_field(class, "id")),
		.frame = if_integer(ctf_payload_field(class, "frame")),
		.function = if_integer(function_field_of(class)),
		.return_addresses = { ctf_context_of_kind(class, "ip", CTF_INTEGER),
				      if_integer(ctf_payload_field(class, "call_site")) },
	};
	for (size_t i = 0; i < ARRAY_SIZE(lasting_state_events); i++)
		if (strcmp(name, lasting_state_events[i]) == 0)
			known.role = LASTING_STATE;
	if (strcmp(name, "locks:name") == 0)
		known.role = NAME_DEFINITION;
	if (strcmp(name, FRAME_EVENT) == 0 && known.id)
		known.role = FRAME_DEFINITION;
	if (strcmp(name, STACK_EVENT) == 0 && known.id && known.frame) {
		known.role = STACK_DEFINITION;
		vector_push(&known.stacks, known.id);
	}
	for (uint32_t i = 0; payload && i < payload->member_count; i++)
		if (field_is_stack(&payload->members[i]))
			vector_push(&known.stacks, &payload->members[i]);
	*vector_slot(&packing->classes, class->index) = known;
	return CTF_WANT_FIELDS;
}

static struct state_trace *state_of(struct dependency_scan *scan, const struct thread *thread)
{
	struct packing *packing = scan->packing;
	const struct ctf_trace *trace = thread_host_trace(thread);
	struct state_trace *state = id_map_get(&scan->states, (uintptr_t)trace);
	const struct ctf_stream *stream;
	for (size_t i = 0; !state && (stream = ctf_reader_stream(packing->reader, i)); i++) {
		if (stream->trace != trace || !stream->class->clock)
			continue;
		AUTO_FREE char *folder = NULL;
		// A pack that is packed again has one already.
		for (size_t number = scan->states.count;; number++) {
			const char *name = arena_printf(packing->arena, "%sstate%.0zu",
							home_in_pack(packing, trace), number);
			AUTO_FREE char *original = xasprintf("%s/%s", packing->base, name);
			if (access(original, F_OK) != 0) {
				folder = xasprintf("%s/%s", packing->staging, name);
				break;
			}
		}
		state = state_trace_new(folder, stream, packing->state_ns);
		id_map_put(&scan->states, (uintptr_t)trace, state);
	}
	return state;
}

static void dump_state(struct dependency_scan *scan)
{
	const struct thread *thread;
	for (size_t at = 0; (thread = model_next_thread(scan->packing->model, &at));) {
		struct state_trace *state = state_of(scan, thread);
		if (state && !thread_is_bystander(thread))
			state_trace_add_thread(state, thread);
	}
}

static void note_source_file(struct packing *packing, const char *file)
{
	if (file && *file)
		map_put(&packing->source_files, file, strlen(file) + 1, packing);
}

static void note_address(struct dependency_scan *scan, const struct ctf_event *event,
			 const struct ctf_field *field, bool is_return_address)
{
	if (!field)
		return;
	struct model *model = scan->packing->model;
	const struct code_place place =
		model_resolve(model, model_thread(model)->process, ctf_event_value(event, field)->u,
			      is_return_address);
	struct state_trace *state =
		place.symbol.function ? state_of(scan, model_thread(model)) : NULL;
	if (state)
		state_trace_add_symbol(state, &place, is_return_address);
	note_source_file(scan->packing, place.symbol.file);
}

static void take_event(struct dependency_scan *scan, const struct ctf_event *event)
{
	struct packing *packing = scan->packing;
	const struct packed_class *class = &packing->classes.items[event->class->index];
	model_take(packing->model, event);
	if (class->role == STACK_DEFINITION)
		id_map_put(&scan->frames_of_stacks, ctf_event_value(event, class->id)->u,
			   (void *)(uintptr_t)ctf_event_value(event, class->frame)->u);
	if (!is_in_range(packing, event->time_ns))
		return;
	packing->summary->events++;
	vector_foreach(field, &class->stacks)
		id_map_put(&packing->stacks, ctf_event_value(event, *field)->u, packing);
	note_address(scan, event, class->function, false);
	for (size_t i = 0; i < ARRAY_SIZE(class->return_addresses); i++)
		note_address(scan, event, class->return_addresses[i], true);
}

/*
 * Add the callers and frames of the stacks in use. This comes last, as stacks can be defined late.
 */
static void follow_stacks(struct dependency_scan *scan)
{
	struct packing *packing = scan->packing;
	struct id_map used = packing->stacks;
	packing->stacks = (struct id_map){ 0 };
	id_map_foreach(slot, &used)
		for (const struct stack *stack = model_stack(packing->model, slot->id);
		     stack && !id_map_get(&packing->stacks, stack->id); stack = stack->caller) {
			void *frame = id_map_get(&scan->frames_of_stacks, stack->id);
			id_map_put(&packing->stacks, stack->id, packing);
			id_map_put(&packing->frames, (uintptr_t)frame, packing);
			note_source_file(packing, stack->frame->file);
		}
	id_map_fini(&used);
}

struct error *dependencies_find(struct packing *packing)
{
	struct dependency_scan scan = { .packing = packing };
	bool has_begun = false;
	for (const struct ctf_event *event; (event = packing_next(packing));) {
		if (!has_begun && event->time_ns >= packing->begin_ns) {
			has_begun = true;
			dump_state(&scan);
		}
		take_event(&scan, event);
	}
	follow_stacks(&scan);

	struct error *err = NULL;
	id_map_foreach(slot, &scan.states) {
		err = error_first(err, state_trace_finish(slot->value));
		state_trace_free(slot->value);
	}
	id_map_fini(&scan.states);
	id_map_fini(&scan.frames_of_stacks);
	return err;
}
