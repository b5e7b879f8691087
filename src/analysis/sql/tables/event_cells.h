/*
 * The columns that every event has, whatever its class. They make up the table `events`, and begin
 * each table of one event name.
 */
#pragma once

#include "analysis/facts/pass.h"
#include "analysis/sql/tables/cell.h"
#include "ctf/metadata/handle.h"

enum event_column {
	EVENT_TS,
	EVENT_NAME,
	EVENT_HOST,
	EVENT_CPU,
	EVENT_PID,
	EVENT_TID,
	EVENT_FIELDS,
	EVENT_THREAD,
	EVENT_CONTEXT,
	EVENT_COLUMN_COUNT,
};

extern const struct column event_columns[EVENT_COLUMN_COUNT];

/** Where one class has those columns. Any field may be NULL. */
struct event_shape {
	struct cell name, host;
	struct cell pid_of_trace; /* if the whole trace is of one process */
	const struct ctf_field *cpu, *pid, *tid, *thread;
	struct event_object payload, context;
	bool ignores_model; /* may be set after event_shape_init() */
};

void event_shape_init(struct event_shape *shape, struct arena *arena,
		      const struct ctf_event_class *class);

/** Whether contexts alone give these columns. Otherwise only a model can tell who was running. */
bool class_tells_columns(const struct ctf_event_class *class, column_set columns);

/** Without context switches, a model could only guess at that. */
bool traces_have_switches(const struct ctf_reader *reader);

/** Get a cell of the pass's latest event. */
struct cell event_cell(struct scratch *scratch, const struct event_shape *shape,
		       const struct ctf_event *event, const struct pass *pass,
		       enum event_column column);

/** The cell of one of an event's fields, which may be NULL; or of that enumeration's label. */
static inline struct cell event_field_cell(struct scratch *scratch, const struct ctf_field *field,
					   bool is_label, const struct ctf_event *event)
{
	if (!field)
		return NULL_CELL;
	if (is_label)
		return string_cell(ctf_first_label(field, ctf_event_value(event, field)->u));
	return field_cell(scratch, field, event->values);
}
