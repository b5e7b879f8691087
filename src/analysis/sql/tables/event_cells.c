#include "analysis/sql/tables/event_cells.h"

#include "ctf/metadata/handle.h"

const struct column event_columns[EVENT_COLUMN_COUNT] = {
	[EVENT_TS] = { "ts", CELL_INTEGER, false },
	[EVENT_NAME] = { "name", CELL_TEXT, false },
	[EVENT_HOST] = { "host", CELL_TEXT, false },
	[EVENT_CPU] = { "cpu", CELL_INTEGER, false },
	[EVENT_PID] = { "pid", CELL_INTEGER, false },
	[EVENT_TID] = { "tid", CELL_INTEGER, false },
	[EVENT_FIELDS] = { "fields", CELL_TEXT, false },
	[EVENT_THREAD] = { "thread", CELL_TEXT, true },
	[EVENT_CONTEXT] = { "context", CELL_TEXT, true },
};

/* The id by which the program knows itself, failing that the kernel's: as task_id_shown(). */
static const struct ctf_field *find_id(const struct ctf_event_class *class, const char *own_name)
{
	return ctf_context_of_kind(class, own_name, CTF_INTEGER)
		       ?: ctf_context_of_kind(class, own_name + 1, CTF_INTEGER);
}

void event_shape_init(struct event_shape *shape, struct arena *arena,
		      const struct ctf_event_class *class)
{
	const char *name = ctf_event_class_name(class);
	const struct ctf_env_entry *pid = ctf_env_find(class->trace->metadata, "vpid");
	*shape = (struct event_shape){
		.name = text_cell(name, strlen(name)),
		.host = string_cell(ctf_env_text(class->trace->metadata, "hostname")),
		.pid_of_trace = pid && pid->number > 0 ? integer_cell(pid->number) : NULL_CELL,
		.cpu = ctf_context_of_kind(class, "cpu_id", CTF_INTEGER),
		.pid = find_id(class, "vpid"),
		.tid = find_id(class, "vtid"),
		.thread = ctf_context_of_kind(class, "procname", CTF_TEXT),
		.payload = event_object_prepare(arena, class, true),
		.context = event_object_prepare(arena, class, false),
	};
}

bool class_tells_columns(const struct ctf_event_class *class, column_set columns)
{
	return (!column_set_has(columns, EVENT_PID) || find_id(class, "vpid")) &&
	       (!column_set_has(columns, EVENT_TID) || find_id(class, "vtid")) &&
	       (!column_set_has(columns, EVENT_THREAD) ||
		ctf_context_of_kind(class, "procname", CTF_TEXT));
}

bool traces_have_switches(const struct ctf_reader *reader)
{
	foreach_declared_class(class, reader)
		if (strcmp(ctf_event_class_name(*class), "sched_switch") == 0)
			return true;
	return false;
}

static struct cell object_cell(struct scratch *scratch, struct event_object object,
			       const struct ctf_value *values)
{
	struct json_writer json = { .sink = scratch_begin(scratch) };
	json_put_event_object(&json, NULL, object, values);
	return scratch_cell(scratch);
}

struct cell event_cell(struct scratch *scratch, const struct event_shape *shape,
		       const struct ctf_event *event, const struct pass *pass,
		       enum event_column column)
{
	const struct model *model = shape->ignores_model ? NULL : pass->model;
	switch (column) {
	case EVENT_TS:
		return event->stream->class->clock ? integer_cell(event->time_ns) : NULL_CELL;
	case EVENT_NAME:
		return shape->name;
	case EVENT_HOST:
		return shape->host;
	case EVENT_CPU:
		return shape->cpu ? integer_cell(ctf_event_value(event, shape->cpu)->i) : NULL_CELL;
	case EVENT_PID:
		if (shape->pid)
			return integer_cell(ctf_event_value(event, shape->pid)->i);
		return model && !shape->pid_of_trace.type
			       ? id_cell(trace_set_task_id(pass->set,
							   model_thread(model)->process->id))
			       : shape->pid_of_trace;
	case EVENT_TID:
		if (shape->tid)
			return integer_cell(ctf_event_value(event, shape->tid)->i);
		return model ? id_cell(trace_set_task_id(pass->set, model_thread(model)->id))
			     : NULL_CELL;
	case EVENT_THREAD:
		if (shape->thread)
			return field_cell(scratch, shape->thread, event->values);
		return model ? string_cell(model_thread(model)->name) : NULL_CELL;
	case EVENT_FIELDS:
		return object_cell(scratch, shape->payload, event->values);
	default:
		return object_cell(scratch, shape->context, event->values);
	}
}
