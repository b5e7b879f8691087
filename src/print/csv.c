#include "print/csv.h"

#include "base/format/number.h"
#include "base/format/utf8.h"
#include "print/json.h"

struct csv {
	const struct ctf_reader *reader;
	const struct selection *selection;
	bool has_columns;
	const char **columns; /* in the arena */
	size_t column_count;
};

void csv_put_text(struct sink *sink, const char *text, size_t length)
{
	const uint8_t *at = (const uint8_t *)text, *end = at + length;
	char *out = stpcpy(sink_room(sink), csv_is_formula(text, length) ? "\"'" : "\"");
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

static void add_cell(struct template_builder *builder, const struct ctf_field *field)
{
	if (field->kind == CTF_TEXT) {
		template_add_step(builder, STEP_CSV_TEXT, field);
		return;
	}
	// A number; or a string with nothing to escape, whose quotes serve CSV as well.
	bool is_bare = field->kind == CTF_BLOB ||
		       (field->kind <= CTF_WIDE_INTEGER && !field->is_enum && !field->label_count);
	template_add(builder, is_bare ? "" : "\"");
	template_add_json_value(builder, field, !is_bare);
	template_add(builder, is_bare ? "" : "\"");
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
static void narrow_columns(struct csv *csv, struct arena *arena,
			   const struct ctf_event_class *class)
{
	AUTO_VECTOR named_field_vector fields = { 0 };
	list_columns(arena, class, &fields);
	if (!csv->columns) {
		csv->columns = ARENA_ARRAY(arena, const char *, fields.count);
		vector_foreach(named, &fields)
			csv->columns[csv->column_count++] = named->name;
		return;
	}
	size_t kept = 0;
	for (size_t i = 0; i < csv->column_count; i++)
		if (find_column(&fields, csv->columns[i]))
			csv->columns[kept++] = csv->columns[i];
	csv->column_count = kept;
}

static void fix_columns(struct csv *csv, struct arena *arena)
{
	const struct ctf_trace *trace;
	for (size_t i = 0; !csv->has_columns && (trace = ctf_reader_trace(csv->reader, i)); i++)
		vector_foreach(stream_class, &trace->metadata->stream_classes)
			vector_foreach(class, &(*stream_class)->events)
				if (selection_admits(csv->selection, *class))
					narrow_columns(csv, arena, *class);
	csv->has_columns = true;
}

static void put_heading(void *context, struct arena *arena, struct sink *sink)
{
	struct csv *csv = context;
	fix_columns(csv, arena);
	sink_put(sink, "time_ns,trace,event");
	for (size_t i = 0; i < csv->column_count; i++)
		put_string_cell(sink, csv->columns[i]);
	sink_put(sink, ",other\n");
}

static const struct text_step *compile(void *context, struct arena *arena,
				       const struct ctf_event_class *class)
{
	struct csv *csv = context;
	fix_columns(csv, arena);
	struct template_builder builder = { .arena = arena };
	if (class->stream_class->clock)
		template_add_step(&builder, STEP_TIME_NS, NULL);
	AUTO_SINK struct sink names = sink_into(&builder.literal);
	put_string_cell(&names, class->trace->name);
	put_string_cell(&names, ctf_event_class_name(class));
	sink_flush(&names);

	AUTO_VECTOR named_field_vector fields = { 0 }, others = { 0 };
	list_columns(arena, class, &fields);
	for (size_t i = 0; i < csv->column_count; i++) {
		struct named_field *named = find_column(&fields, csv->columns[i]);
		template_add(&builder, ",");
		if (named)
			add_cell(&builder, TAKE(named->field));
	}
	vector_foreach(named, &fields)
		if (named->field)
			vector_push(&others, *named);
	template_add(&builder, others.count ? ",\"" : ",");
	if (others.count)
		template_add_json_object(&builder, &others, true);
	template_add(&builder, others.count ? "\"\n" : "\n");
	return template_finish(&builder);
}

struct lines *csv_new(struct sink *sink, const struct ctf_reader *reader,
		      const struct selection *selection)
{
	struct csv csv = { .reader = reader, .selection = selection };
	return lines_new(&(struct line_format){ .compile = compile, .put_heading = put_heading },
			 &csv, sizeof(csv), sink);
}
