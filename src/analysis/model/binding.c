/*
 * Binds each event class to the model, by the names that LTTng gives to events and their fields.
 * The tables here are the list of what the model understands.
 */
#include "analysis/model/state.h"
#include "base/pattern.h"

#include <string.h>

enum value_type {
	NUMBER,
	REAL,
	TEXT,
	NUMBERS,
};

/* Events, and versions of LTTng, have different names for the same thing. The first found wins. */
static const struct {
	enum value_type type;
	const char *names[4];
} known_fields[FIELD_COUNT] = {
	[CONTEXT_TID] = { NUMBER, { "tid" } },
	[CONTEXT_PID] = { NUMBER, { "pid" } },
	[CONTEXT_PPID] = { NUMBER, { "ppid" } },
	[CONTEXT_VTID] = { NUMBER, { "vtid" } },
	[CONTEXT_VPID] = { NUMBER, { "vpid" } },
	[CONTEXT_VPPID] = { NUMBER, { "vppid" } },
	[CONTEXT_PID_NS] = { NUMBER, { "pid_ns" } },
	[CONTEXT_PROCNAME] = { TEXT, { "procname" } },
	[CONTEXT_CPU] = { NUMBER, { "cpu_id" } },

	[FIELD_RET] = { NUMBER, { "ret" } },
	[FIELD_FD] = { NUMBER, { "fd", "out_fd", "fd_in" } },
	[FIELD_OLD_FD] = { NUMBER, { "oldfd", "fildes", "fd" } },
	[FIELD_LAST_FD] = { NUMBER, { "max_fd" } },
	[FIELD_FOLDER_FD] = { NUMBER, { "dfd" } },
	[FIELD_FD_PAIR] = { NUMBERS, { "fildes", "socket", "usockvec" } },
	[FIELD_FILENAME] = { TEXT, { "filename", "pathname", "path", "file" } },
	[FIELD_FLAGS] = { NUMBER, { "flags", "clone_flags", "type" } },
	[FIELD_COMMAND] = { NUMBER, { "cmd" } },
	[FIELD_ARGUMENT] = { NUMBER, { "arg" } },
	[FIELD_FILE_TABLE] = { NUMBER, { "file_table_address" } },
	[FIELD_AWAITED] = { NUMBER, { "uaddr", "epfd", "nfds", "n" } },

	[FIELD_TID] = { NUMBER, { "tid" } },
	[FIELD_PID] = { NUMBER, { "pid" } },
	[FIELD_PPID] = { NUMBER, { "ppid" } },
	[FIELD_VTID] = { NUMBER, { "vtid" } },
	[FIELD_VPID] = { NUMBER, { "vpid" } },
	[FIELD_VPPID] = { NUMBER, { "vppid" } },
	[FIELD_PID_NS] = { NUMBER, { "ns_inum", "child_ns_inum" } },
	[FIELD_NS_LEVEL] = { NUMBER, { "ns_level" } },
	[FIELD_OLD_TID] = { NUMBER, { "old_tid" } },
	[FIELD_NAME] = { TEXT, { "name", "comm", "child_comm" } },
	[FIELD_STATUS] = { NUMBER, { "status" } },
	[FIELD_TYPE] = { NUMBER, { "type" } },
	[FIELD_PARENT_TID] = { NUMBER, { "parent_tid" } },
	[FIELD_PARENT_PID] = { NUMBER, { "parent_pid" } },
	[FIELD_CHILD_TID] = { NUMBER, { "child_tid" } },
	[FIELD_CHILD_PID] = { NUMBER, { "child_pid" } },
	[FIELD_CHILD_VTIDS] = { NUMBERS, { "vtids" } },
	[FIELD_PREV_TID] = { NUMBER, { "prev_tid" } },
	[FIELD_PREV_NAME] = { TEXT, { "prev_comm" } },
	[FIELD_PREV_STATE] = { NUMBER, { "prev_state" } },
	[FIELD_NEXT_TID] = { NUMBER, { "next_tid" } },
	[FIELD_NEXT_NAME] = { TEXT, { "next_comm" } },
	[FIELD_VECTOR] = { NUMBER, { "irq", "vec", "vector" } },

	[FIELD_FUNCTION] = { NUMBER, { "addr", "this_fn" } },
	[FIELD_BASE_ADDRESS] = { NUMBER, { "baddr" } },
	[FIELD_MEMORY_SIZE] = { NUMBER, { "memsz" } },
	[FIELD_HAS_BUILD_ID] = { NUMBER, { "has_build_id" } },
	[FIELD_BUILD_ID] = { NUMBERS, { "build_id" } },
	[FIELD_OFFSET] = { NUMBER, { "offset" } },
	[FIELD_IS_RETURN_ADDRESS] = { NUMBER, { "is_return_address" } },
	[FIELD_FUNCTION_OFFSET] = { NUMBER, { "function_offset" } },
	[FIELD_SOURCE_FILE] = { TEXT, { "source" } },
	[FIELD_LINE] = { NUMBER, { "line" } },
	[FIELD_STACK_ID] = { NUMBER, { "stack" } },
	[FIELD_PERIOD] = { NUMBER, { "period_ns" } },

	[FIELD_POINTER] = { NUMBER, { "ptr", "out_ptr" } },
	[FIELD_OLD_POINTER] = { NUMBER, { "in_ptr" } },
	[FIELD_SIZE] = { NUMBER, { "size", "bytes" } },
	[FIELD_OLD_SIZE] = { NUMBER, { "in_size" } },
	[FIELD_ELEMENTS] = { NUMBER, { "nmemb" } },
	[FIELD_RESULT] = { NUMBER, { "result", "error" } },
	[FIELD_LOCK] = { NUMBER, { "lock" } },
	[FIELD_KIND] = { NUMBER, { "kind" } },
	[FIELD_NAME_ID] = { NUMBER, { "name_id" } },
	[FIELD_HOLDER] = { NUMBER, { "holder" } },
	[FIELD_DURATION] = { NUMBER, { "duration_ns" } },
	[FIELD_OPERATION] = { NUMBER, { "op", "cmd", "operation" } },
	[FIELD_EXPECTED_VALUE] = { NUMBER, { "val" } },
	[FIELD_SINCE] = { NUMBER, { "since_ns" } },
	[FIELD_PERCENTAGES + MICROSTATE_USER] = { REAL, { "user" } },
	[FIELD_PERCENTAGES + MICROSTATE_SYSTEM] = { REAL, { "system" } },
	[FIELD_PERCENTAGES + MICROSTATE_CPU_WAIT] = { REAL, { "cpu_wait" } },
	[FIELD_PERCENTAGES + MICROSTATE_PAGE_FAULT] = { REAL, { "page_fault" } },
	[FIELD_PERCENTAGES + MICROSTATE_IO] = { REAL, { "io" } },
	[FIELD_PERCENTAGES + MICROSTATE_LOCK] = { REAL, { "lock" } },
	[FIELD_PERCENTAGES + MICROSTATE_SLEEP] = { REAL, { "sleep" } },
};

static const struct {
	const char *pattern;
	event_handler *handle;
} known_events[] = {
	{ "sched_switch", on_switch },
	{ "sched_waking", on_waking },
	{ "sched_wakeup", on_wakeup },
	{ "sched_wakeup_new", on_wakeup },
	{ "sched_process_fork", on_fork },
	{ "sched_process_exec", on_exec },
	{ "sched_process_exit", on_exit_begun },
	{ "sched_process_free", on_freed },

	{ "irq_handler_entry", on_irq },
	{ "irq_handler_exit", on_interrupt_end },
	{ "x86_irq_vectors_*_entry", on_irq },
	{ "x86_irq_vectors_*_exit", on_interrupt_end },
	{ "irq_softirq_entry", on_softirq },
	{ "irq_softirq_exit", on_interrupt_end },
	{ "softirq_entry", on_softirq },
	{ "softirq_exit", on_interrupt_end },

	{ "lttng_statedump_process_state", on_thread_dump },
	{ "lttng_statedump_process_pid_ns", on_namespace_dump },
	{ "lttng_statedump_file_descriptor", on_descriptor_dump },
	{ CALL_FILE_EVENT, on_call_file_dump },

	{ "lttng_ust_statedump:start", on_images_reset },
	{ "lttng_ust_statedump:bin_info", on_image_load },
	{ "lttng_ust_lib:load", on_image_load },
	{ "lttng_ust_dl:dl*open", on_image_load },
	{ "lttng_ust_*:build_id", on_image_build_id },
	{ "lttng_ust_lib:unload", on_image_unload },
	{ SYMBOL_EVENT, on_symbol },

	{ "lttng_ust_cyg_profile*:func_entry", on_function_entry },
	{ "lttng_ust_cyg_profile*:func_exit", on_function_exit },
	{ "user_generic:function_entry", on_function_entry },
	{ "user_generic:function_exit", on_exact_function_exit },
	{ "user_generic:thread_brand", on_brand },

	{ "clock_profiler:sample", on_sample },
	{ "java_ticker:sample", on_java_sample },
};

static void index_classes(struct model_input *input)
{
	const struct ctf_metadata *metadata = input->trace->metadata;
	input->indexed_classes = metadata->event_class_count;
	vector_foreach(stream_class, &metadata->stream_classes)
		vector_foreach(class, &(*stream_class)->events) {
			const char *name = ctf_event_class_name(*class);
			map_put(&input->classes_by_name, name, strlen(name), *class);
		}
}

const struct ctf_event_class *input_find_class(struct model_input *input, const char *name)
{
	if (input->indexed_classes != input->trace->metadata->event_class_count)
		index_classes(input);
	return map_get(&input->classes_by_name, name, strlen(name));
}

/* LTTng's clock has the boot's id, which unlike the host's name is the same inside a container. */
const char *host_key(const struct ctf_metadata *metadata)
{
	const char *clock = metadata->clocks.count ? metadata->clocks.items[0]->uid : NULL;
	return clock ?: ctf_env_text(metadata, "hostname") ?: "?";
}

static struct host *host_of(struct model *model, const struct ctf_metadata *metadata)
{
	const char *key = host_key(metadata);
	struct host *host = map_get(&model->hosts, key, strlen(key));
	if (!host) {
		host = ARENA_NEW(model->arena, struct host);
		host->number = model->hosts.count;
		host->name = ctf_env_text(metadata, "hostname");
		host->lost_until_ns[IN_USER_SPACE] = host->lost_until_ns[IN_KERNEL] = INT64_MIN;
		host->files_stale_before_ns = INT64_MIN;
		map_put(&model->hosts, key, strlen(key), host);
	}
	return host;
}

const struct ctf_trace *thread_host_trace(const struct thread *thread)
{
	return thread->host->first_trace;
}

struct model_input *input_of(struct model *model, const struct ctf_trace *trace)
{
	struct model_input *input = id_map_get(&model->inputs, (uintptr_t)trace);
	if (input)
		return input;
	input = ARENA_NEW(model->arena, struct model_input);
	input->trace = trace;
	input->host = host_of(model, trace->metadata);
	input->host->first_trace = input->host->first_trace ?: trace;
	if (strcmp(ctf_env_text(trace->metadata, "domain") ?: "", "kernel") == 0)
		input->domain = IN_KERNEL;
	const struct ctf_env_entry *pid = ctf_env_find(trace->metadata, "vpid");
	input->pid = pid && pid->number > 0 && pid->number <= INT32_MAX ? pid->number : NO_ID;
	id_map_put(&model->inputs, (uintptr_t)trace, input);
	if (model->pairs_spans)
		span_rules_load(model, input);
	return input;
}

static bool has_type(const struct ctf_field *field, enum value_type type)
{
	if (type == NUMBERS)
		return field->kind == CTF_ARRAY && has_type(field->members, NUMBER);
	if (type == REAL)
		return field->kind == CTF_FLOAT;
	return type == TEXT ? field->kind == CTF_TEXT : field->kind < CTF_FLOAT;
}

static const struct ctf_field *find_field(const struct ctf_event_class *class, enum field wanted)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_fields->names) && known_fields[wanted].names[i];
	     i++) {
		const char *name = known_fields[wanted].names[i];
		const struct ctf_field *field = wanted < FIRST_PAYLOAD_FIELD
							? ctf_context_field(class, name)
							: ctf_payload_field(class, name);
		if (field && has_type(field, known_fields[wanted].type))
			return field;
	}
	return NULL;
}

static event_handler *find_handler(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_events); i++)
		if (pattern_matches(known_events[i].pattern, name, strlen(name)))
			return known_events[i].handle;
	return NULL;
}

void input_look_for_sources(struct model_input *input)
{
	const struct ctf_event_class *switches = input_find_class(input, "sched_switch");
	input->host->has_switches |= switches && find_field(switches, FIELD_NEXT_TID);
	input->host->has_io_instrument |= input_find_class(input, IO_EVENT) != NULL;
}

enum ctf_want model_meet_class(struct model *model, const struct ctf_event_class *class)
{
	const char *name = ctf_event_class_name(class);
	struct binding *binding = ARENA_NEW(model->arena, struct binding);
	*vector_slot(&model->bindings, class->index) = binding;

	struct model_input *input = binding->input = input_of(model, class->trace);
	input_look_for_sources(input);
	for (enum field field = 0; field < FIELD_COUNT; field++) {
		binding->fields[field] = find_field(class, field);
		binding->slots[field] =
			binding->fields[field] ? binding->fields[field]->slot : NO_SLOT;
	}
	for (enum field field = 0; field < ID_CONTEXT_COUNT; field++)
		binding->id_contexts |= (uint32_t)has_field(binding, field) << field;
	for (enum field field = 0; binding->id_contexts && field < ID_CONTEXT_COUNT; field++)
		binding->id_slots[field] =
			binding->slots[has_field(binding, field)
					       ? field
					       : (enum field)__builtin_ctz(binding->id_contexts)];
	binding->domain = input->domain;
	binding->has_thread_ids =
		has_field(binding, CONTEXT_TID) || has_field(binding, CONTEXT_VTID);

	if (!calls_bind(model, binding, name))
		binding->handle = find_handler(name);
	// The kernel has no event for the end of a trap, so the mode lasts for this one alone.
	binding->is_trap = strstr(name, "page_fault_user") || strstr(name, "page_fault_kernel");
	binding->is_dump = strstr(name, "_statedump");
	binding->defines_stacks = stack_table_meet_class(model->stacks, class);
	// A sample can find a thread in the kernel, even after it has called exit.
	binding->is_own_code =
		binding->call || (input->domain == IN_USER_SPACE && binding->handle != on_sample &&
				  !binding->defines_stacks);
	instrument_events_bind(model, binding, name);
	if (model->pairs_spans)
		spans_bind(model, binding, class);
	records_bind(model, binding, class);
	// Any event can tell of its thread, so no fact would be the same if some were skipped.
	bool reads_payload = (binding->handle && binding->handle != on_unobserved) ||
			     binding->edges.count || binding->defines_stacks;
	return reads_payload ? CTF_WANT_FIELDS : CTF_WANT_CONTEXTS;
}

void bindings_fini(struct model *model)
{
	vector_foreach(binding, &model->bindings)
		if (*binding)
			vector_fini(&(*binding)->edges);
	vector_fini(&model->bindings);
	id_map_foreach(slot, &model->inputs) {
		struct model_input *input = slot->value;
		map_fini(&input->classes_by_name);
		vector_fini(&input->rules);
		vector_fini(&input->naming_changes);
	}
	id_map_fini(&model->inputs);
	definitions_fini(&model->definitions);
}
