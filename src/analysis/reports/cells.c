/* Makes a report's cells, and writes them as JSON. */
#include "analysis/reports/cells.h"

#include "analysis/reports/stack_output.h"
#include "print/json.h"

#include <assert.h>

void cells_fini(struct cells *cells)
{
	auto_arena_free(&cells->arena);
}

const char *cells_printf(struct cells *cells, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_VARARGS(format);
	cells->arena = cells->arena ?: arena_new();
	return arena_strdup(cells->arena, text);
}

struct report_cell *cells_add(struct cells *out, struct report_cell cell)
{
	assert(out->count < MAX_CELLS);
	out->all[out->count] = cell;
	return &out->all[out->count++];
}

void cells_add_label(struct cells *out, enum report_type type, const char *key, const char *title,
		     const char *format, ...)
{
	if (!out->is_for_text)
		return;
	AUTO_FREE char *text = FORMAT_VARARGS(format);
	cells_add(out,
		  (struct report_cell){ key, title, type, .shown = cells_printf(out, "%s", text) });
}

char *task_label(const char *name, struct task_id id)
{
	if (task_id_shown(id) == NO_ID)
		return xstrdup(*name ? name : "?");
	if (id.kernel == NO_ID || id.kernel == task_id_shown(id))
		return xasprintf("%s%s%d", name, *name ? " " : "", task_id_shown(id));
	return xasprintf("%s%s%d (%d)", name, *name ? " " : "", id.own, id.kernel);
}

void cells_add_task(struct cells *out, const char *key, const char *title, const char *name,
		    struct task_id id)
{
	AUTO_FREE char *label = out->is_for_text ? task_label(name, id) : NULL;
	if (label)
		cells_add_label(out, REPORT_TEXT, key, title, "%s", label);
}

/* The kernel's id, or failing that the task's own. */
static struct report_cell id_cell(const char *key, const char *title, struct task_id id)
{
	return (struct report_cell){ key, title, REPORT_ID, .is_null = task_id_shown(id) == NO_ID,
				     .number = id.kernel != NO_ID ? id.kernel : id.own };
}

void cells_add_pid(struct cells *out, struct task_id id)
{
	cells_add(out, id_cell("pid", "PID", id));
	ADD_CELL(out, ID, "vpid", "PID in container", .is_null = id.own == NO_ID, .same_as = "pid",
		 .number = id.own);
	cells_add_label(out, REPORT_ID, "process", "Process",
			task_id_shown(id) == NO_ID ? "?" : "%d", task_id_shown(id));
}

void cells_add_tid(struct cells *out, const char *name, struct task_id id)
{
	cells_add(out, id_cell("tid", "TID", id));
	ADD_CELL(out, ID, "vtid", "TID in container", .is_null = id.own == NO_ID, .same_as = "tid",
		 .number = id.own);
	cells_add_task(out, "task", "Thread", name, id);
}

void cells_add_durations(struct cells *out, const struct distribution *durations)
{
	const char *shown = durations->count ? NULL : "-";
	ADD_CELL(out, DURATION, "total_ns", "Total", .shown = shown, .number = durations->total);
	ADD_CELL(out, DURATION, "p50_ns", "Median", .shown = shown,
		 .number = distribution_percentile(durations, 50));
	ADD_CELL(out, DURATION, "p99_ns", "p99", .shown = shown,
		 .number = distribution_percentile(durations, 99));
	ADD_CELL(out, DURATION, "max_ns", "Max", .shown = shown, .number = durations->max);
}

void cells_add_object(struct cells *out, const char *key, const char *title, const void *row,
		      cells_fn *fill)
{
	ADD_CELL(out, OBJECT, key, title, .is_null = !row, .table = { fill, row, .count = 1 });
}

/* What the cells of one key have in common. */
struct report_column {
	struct report_cell first;
	VECTOR(struct report_column) inner;
};

static struct report_column *column_of(struct report_column *outer, const struct report_cell *cell)
{
	if (!outer)
		return NULL;
	vector_foreach(column, &outer->inner)
		if (column->first.key == cell->key || strcmp(column->first.key, cell->key) == 0)
			return column;
	vector_push(&outer->inner, (struct report_column){ .first = *cell });
	return &outer->inner.items[outer->inner.count - 1];
}

static void report_column_fini(struct report_column *column)
{
	vector_foreach(inner, &column->inner)
		report_column_fini(inner);
	vector_fini(&column->inner);
}

static void put_columns(struct json_writer *json, const char *key,
			const struct report_column *outer)
{
	static const struct {
		const char *type, *unit;
	} types[] = {
		[REPORT_TEXT] = { "text", NULL },
		[REPORT_SOURCE_FILE] = { "source", NULL },
		[REPORT_BINARY] = { "binary", NULL },
		[REPORT_COUNT] = { "number", "count" },
		[REPORT_DURATION] = { "number", "ns" },
		[REPORT_BYTES] = { "number", "bytes" },
		[REPORT_ID] = { "id", NULL },
		[REPORT_TIME] = { "time", "ns" },
		[REPORT_FLAG] = { "flag", NULL },
		[REPORT_REAL] = { "number", NULL },
		[REPORT_REAL_BYTES] = { "number", "bytes" },
		[REPORT_STACK] = { "stack", NULL },
		[REPORT_HISTOGRAM] = { "histogram", "ns" },
		[REPORT_FIELDS] = { "fields", NULL },
		[REPORT_OBJECT] = { "object", NULL },
		[REPORT_TABLE] = { "table", NULL },
	};
	json_begin_array(json, key);
	vector_foreach(column, &outer->inner) {
		const struct report_cell *cell = &column->first;
		json_begin_object(json, NULL);
		json_put_string(json, "key", cell->key);
		json_put_string_if_any(json, "title", cell->title);
		json_put_string(json, "type", types[cell->type].type);
		json_put_string_if_any(json, "unit", types[cell->type].unit);
		json_put_string_if_any(json, "same_as", cell->same_as);
		if (cell->type == REPORT_OBJECT || cell->type == REPORT_TABLE)
			put_columns(json, "columns", column);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_histogram(struct json_writer *json, const char *key,
			  const struct distribution *distribution)
{
	uint64_t counts[DISTRIBUTION_OCTAVES];
	distribution_octaves(distribution, counts);
	json_begin_array(json, key);
	for (unsigned i = 0; i < DISTRIBUTION_OCTAVES; i++) {
		if (!counts[i])
			continue;
		json_begin_object(json, NULL);
		json_put_uint(json, "from_ns", i ? (uint64_t)1 << i : 0);
		json_put_uint(json, "count", counts[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_plain_cell(struct json_writer *json, const struct report_cell *cell)
{
	const char *key = cell->key;
	const struct kept_event *event = cell->fields.event;
	if (cell->is_null)
		return json_put_null(json, key);
	switch (cell->type) {
	case REPORT_TEXT ... REPORT_BINARY:
		return json_put_string_or_null(json, key, cell->text);
	case REPORT_COUNT ... REPORT_BYTES:
		return json_put_uint(json, key, cell->number);
	case REPORT_ID ... REPORT_TIME:
		return json_put_int(json, key, (int64_t)cell->number);
	case REPORT_FLAG:
		return json_put_bool(json, key, cell->number);
	case REPORT_REAL ... REPORT_REAL_BYTES:
		return json_put_double(json, key, cell->real);
	case REPORT_STACK:
		return json_put_stack(json, cell->stack);
	case REPORT_HISTOGRAM:
		return put_histogram(json, key, cell->histogram);
	case REPORT_FIELDS:
		if (event->values)
			return json_put_field(json, key, event->class->scopes[CTF_PAYLOAD],
					      event->values);
		return json_put_raw(json, key, cell->fields.json, strlen(cell->fields.json));
	default:
		return json_put_null(json, key);
	}
}

/* `column` may be NULL. The rows of the outermost tables each get a line. */
static void put_cell(struct json_writer *json, const void *report, const struct report_cell *cell,
		     struct report_column *column, bool is_outermost)
{
	bool is_table = cell->type == REPORT_TABLE;
	if (cell->is_null || (!is_table && cell->type != REPORT_OBJECT))
		return put_plain_cell(json, cell);
	if (is_table)
		json_begin_array(json, cell->key);
	for (size_t i = 0; i < cell->table.count; i++) {
		AUTO_FINI(cells) row = { .report = report };
		cell->table.fill(&row, report_table_row(&cell->table, i));
		if (is_table && is_outermost && (i || cell->key))
			json_new_line(json);
		json_begin_object(json, is_table ? NULL : cell->key);
		for (const struct report_cell *own = row.all; own < row.all + row.count; own++)
			put_cell(json, report, own, column_of(column, own),
				 is_outermost && !is_table);
		json_end_object(json);
	}
	if (is_table)
		json_end_array(json);
}

void json_put_cells(struct json_writer *json, const char *key, cells_fn *fill, const void *report,
		    const char *columns_key)
{
	AUTO_FINI(cells) top = { .report = report };
	AUTO_FINI(report_column) columns = { 0 };
	fill(&top, report);
	if (top.all[0].key) {
		top.count = 0;
		cells_add_object(&top, NULL, NULL, report, fill);
	}
	top.all[0].key = key;
	put_cell(json, report, top.all, columns_key ? &columns : NULL, true);
	if (columns_key)
		put_columns(json, columns_key, &columns);
}

void json_put_thread_ids(struct json_writer *json, const struct thread_label *thread)
{
	AUTO_FINI(cells) ids = { 0 };
	cells_add_pid(&ids, thread->pid);
	cells_add_tid(&ids, thread->name, thread->tid);
	for (size_t i = 0; i < ids.count; i++)
		put_plain_cell(json, &ids.all[i]);
}
