/* Scans of `events` and of the tables of one name. A cell is made only when it is asked for. */
#include "analysis/sql/tables/event_cells.h"
#include "analysis/sql/tables/scan.h"
#include "ctf/metadata/handle.h"

struct admitted_class {
	struct event_shape shape;
	const struct ctf_field *fields[]; /* by column; NULL where it lacks one */
};

struct event_scan {
	struct scan public;
	struct scan_request request;
	struct pass *pass;
	struct arena *arena;
	VECTOR(struct admitted_class *) classes; /* by index; NULL for those ruled out */
	bool uses_fields;

	const struct ctf_event *event;
	const struct admitted_class *class;
	struct scratch scratch;
};

static bool admits_class(const struct scan_request *request, const struct ctf_event_class *class)
{
	const char *name = ctf_event_class_name(class), *only = request->table->event_name;
	return only ? strcmp(name, only) == 0 : scan_admits(request, name);
}

static enum ctf_want meet_class(void *context, const struct ctf_event_class *class)
{
	struct event_scan *scan = context;
	while (scan->classes.count <= class->index)
		vector_push(&scan->classes, NULL);
	if (!admits_class(&scan->request, class))
		return CTF_WANT_NOTHING;
	size_t columns = scan->request.table->column_count;
	struct admitted_class *admitted = scan->classes.items[class->index] =
		arena_alloc(scan->arena, sizeof(*admitted) + columns * sizeof(*admitted->fields));
	event_shape_init(&admitted->shape, scan->arena, class);
	if (scan->request.table->event_name)
		sql_table_find_fields(scan->request.table, class, admitted->fields);
	return scan->uses_fields ? CTF_WANT_FIELDS : CTF_WANT_TIME;
}

static bool next(struct scan *public)
{
	struct event_scan *scan = (struct event_scan *)public;
	while ((scan->event = pass_next(scan->pass))) {
		scan->class = scan->classes.items[scan->event->class->index];
		if (likely(scan->class && scan->event->time_ns >= scan->request.begin_ns))
			return true;
	}
	return false;
}

static struct cell cell(struct scan *public, size_t column)
{
	struct event_scan *scan = (struct event_scan *)public;
	const struct column_origin *origin = &scan->request.table->origins[column];
	if (!origin->field)
		return event_cell(&scan->scratch, &scan->class->shape, scan->event, scan->pass,
				  origin->common);
	return event_field_cell(&scan->scratch, scan->class->fields[column], origin->is_label,
				scan->event);
}

static int64_t row_id(struct scan *public)
{
	return (int64_t)ctf_reader_place(((struct event_scan *)public)->pass->reader);
}

const struct pass *event_scan_pass(const struct scan *scan)
{
	return ((const struct event_scan *)scan)->pass;
}

static void close_scan(struct scan *public)
{
	struct event_scan *scan = (struct event_scan *)public;
	pass_close(scan->pass);
	vector_fini(&scan->classes);
	scratch_fini(&scan->scratch);
	arena_free(scan->arena);
	free(scan);
}

/* Where contexts do not say which thread made an event, the context switches before it do. */
static bool needs_model(const struct event_scan *scan, column_set common)
{
	bool lacks_contexts = false;
	foreach_declared_class(class, scan->pass->reader)
		lacks_contexts |= !class_tells_columns(*class, common) &&
				  admits_class(&scan->request, *class);
	return lacks_contexts && traces_have_switches(scan->pass->reader);
}

struct error *event_scan_open(struct trace_set *traces, const struct scan_request *request,
			      struct scan **out)
{
	AUTO(pass_close) struct pass *pass = pass_new(traces);
	TRY(pass_open(pass));
	trace_set_tell_gaps(traces, TOPIC_EVENTS, COVERAGE_QUALIFIES);
	struct event_scan *scan = NEW(struct event_scan);
	*scan = (struct event_scan){
		.public = { .next = next, .cell = cell, .row_id = row_id, .close = close_scan },
		.request = *request,
		.pass = pass,
		.arena = arena_new(),
	};
	pass->meet_class = meet_class;
	pass->context = scan;

	column_set common = 0;
	for (size_t i = 0; i < request->table->column_count; i++) {
		const struct column_origin *origin = &request->table->origins[i];
		if (!column_set_has(request->used, i))
			continue;
		common |= origin->field ? 0 : 1U << origin->common;
		scan->uses_fields |= origin->field || origin->common > EVENT_HOST;
	}
	scan->public.reads_from_start = needs_model(scan, common);
	if (scan->public.reads_from_start) {
		pass_add_model(pass);
		error_free(pass_open(pass)); // a model that pairs no spans has no rules to refuse
	}
	ctf_reader_seek(pass->reader, pass->model ? INT64_MIN : request->begin_ns, request->end_ns);
	pass = NULL;
	*out = &scan->public;
	return NULL;
}
