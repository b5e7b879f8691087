#include "print/csv.h"

#include "base/format/number.h"
#include "base/format/utf8.h"
#include "print/json.h"

/* One class's fields: one for each column (NULL where it lacks that), then those for `other`. */
struct row {
	struct named_field *cells;
	size_t count;
};

struct csv {
	struct sink *sink;
	const struct ctf_reader *reader;
	const struct selection *selection;
	struct arena *arena;
	bool has_header;
	string_vector columns;
	VECTOR(struct row) rows; /* by class index; no cells until needed */
};

struct csv *csv_new(struct sink *sink, const struct ctf_reader *reader,
		    const struct selection *selection)
{
	struct csv *csv = NEW(struct csv);
	csv->sink = sink;
	csv->reader = reader;
	csv->selection = selection;
	csv->arena = arena_new();
	return csv;
}

void csv_free(struct csv *csv)
{
	vector_fini(&csv->columns);
	vector_fini(&csv->rows);
	arena_free(csv->arena);
	free(csv);
}

void csv_put_text(struct sink *sink, const char *text, size_t length)
{
	const uint8_t *at = (const uint8_t *)text, *end = at + length;
	char *out = stpcpy(sink_room(sink), length && strchr("=+-@\t\n", *text) ? "\"'" : "\"");
	for (size_t count; at < end; at += count ?: 1) {
		out = sink_renew(sink, out);
		count = *at == '\n' || *at == '\t' ? 1 : printable_length(at, end - at);
		if (*at == '"')
			*out++ = '"';
		out = count ? mempcpy(out, at, count) : put_hex_byte(stpcpy(out, "\\x"), *at);
	}
	sink_commit(sink, stpcpy(out, "\""));
}

static void put_string_cell(struct sink *sink, const char *string)
{
	sink_put(sink, ",");
	csv_put_text(sink, string, strlen(string));
}

static void put_cell(struct sink *sink, const struct ctf_field *field,
		     const struct ctf_value *values)
{
	if (field->kind == CTF_TEXT) {
		csv_put_text(sink, values[field->slot].text, values[field->slot].length);
	} else if (field->kind == CTF_BLOB ||
		   (field->kind <= CTF_WIDE_INTEGER && !field->is_enum && !field->label_count)) {
		// A number; or a string with nothing to escape, whose quotes serve CSV as well.
		json_put_field(&(struct json_writer){ .sink = sink }, NULL, field, values);
	} else {
		sink_put(sink, "\"");
		json_put_field(&(struct json_writer){ .sink = sink, .doubles_quotes = true }, NULL,
			       field, values);
		sink_put(sink, "\"");
	}
}

static void list_columns(struct arena *arena, const struct ctf_event_class *class,
			 named_field_vector *fields)
{
	list_named_fields(arena, class, fields);
	vector_foreach(named, fields)
		named->name = arena_printf(arena, "%s.%s",
					   named->is_payload ? "payload" : "context", named->name);
}

static struct named_field *find_column(const named_field_vector *fields, const char *name)
{
	vector_foreach(named, fields)
		if (named->field && strcmp(named->name, name) == 0)
			return named;
	return NULL;
}

/* Keeps only the columns that this class has too. */
static void narrow_columns(struct csv *csv, const struct ctf_event_class *class, bool is_first)
{
	AUTO_VECTOR named_field_vector fields = { 0 };
	list_columns(csv->arena, class, &fields);
	if (is_first) {
		vector_foreach(named, &fields)
			vector_push(&csv->columns, named->name);
		return;
	}
	size_t kept = 0;
	vector_foreach(column, &csv->columns)
		if (find_column(&fields, *column))
			csv->columns.items[kept++] = *column;
	csv->columns.count = kept;
}

void csv_finish(struct csv *csv)
{
	if (csv->has_header)
		return;
	csv->has_header = true;

	size_t classes = 0;
	const struct ctf_trace *trace;
	for (size_t i = 0; (trace = ctf_reader_trace(csv->reader, i)); i++)
		vector_foreach(stream_class, &trace->metadata->stream_classes)
			vector_foreach(class, &(*stream_class)->events)
				if (selection_admits(csv->selection, *class))
					narrow_columns(csv, *class, classes++ == 0);
	sink_put(csv->sink, "time_ns,trace,event");
	vector_foreach(column, &csv->columns)
		put_string_cell(csv->sink, *column);
	sink_put(csv->sink, ",other\n");
}

static struct row arrange_row(struct csv *csv, const struct ctf_event_class *class)
{
	AUTO_VECTOR named_field_vector fields = { 0 };
	list_columns(csv->arena, class, &fields);
	struct row row = { .cells = ARENA_ARRAY(csv->arena, struct named_field,
						csv->columns.count + fields.count) };
	for (; row.count < csv->columns.count; row.count++) {
		struct named_field *named = find_column(&fields, csv->columns.items[row.count]);
		if (named)
			row.cells[row.count].field = TAKE(named->field);
	}
	vector_foreach(named, &fields)
		if (named->field)
			row.cells[row.count++] = *named;
	return row;
}

void csv_print(struct csv *csv, const struct ctf_event *event)
{
	csv_finish(csv);
	struct row *row = vector_slot(&csv->rows, event->class->index);
	if (!row->cells)
		*row = arrange_row(csv, event->class);

	struct sink *sink = csv->sink;
	if (event->stream->class->clock)
		sink_commit(sink, put_signed(sink_room(sink), event->time_ns));
	put_string_cell(sink, event->stream->trace->name);
	put_string_cell(sink, ctf_event_class_name(event->class));
	for (size_t i = 0; i < csv->columns.count; i++) {
		sink_put(sink, ",");
		if (row->cells[i].field)
			put_cell(sink, row->cells[i].field, event->values);
	}
	if (row->count == csv->columns.count)
		return sink_put(sink, ",\n");
	struct json_writer json = { .sink = sink, .doubles_quotes = true };
	sink_put(sink, ",\"");
	json_begin_object(&json, NULL);
	for (size_t i = csv->columns.count; i < row->count; i++)
		json_put_field(&json, row->cells[i].name, row->cells[i].field, event->values);
	json_end_object(&json);
	sink_put(sink, "\"\n");
}
