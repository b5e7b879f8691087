#include "analysis/parquet/export.h"

#include "analysis/parquet/folder.h"
#include "analysis/sql/tables/all_rows.h"

struct exported_table {
	struct sql_table *sql;
	struct parquet_table *file; /* NULL until its first row, for the table of one name */
};

struct exported_class {
	struct exported_table *table;
	const struct ctf_field **fields; /* by column of that table */
};

struct export
{
	struct arena *arena;
	struct sql_tables tables;
	struct exported_table *exported; /* in the same order, so `events` is first */
	struct map by_event_name;
	VECTOR(struct exported_class) classes; /* by index; zeroed until its first event */
	struct parquet_folder *folder;
	struct all_rows rows;
	struct scratch scratch;
};

static void export_fini(struct export *export)
{
	all_rows_fini(&export->rows);
	auto_parquet_folder_free(&export->folder);
	scratch_fini(&export->scratch);
	vector_fini(&export->classes);
	map_fini(&export->by_event_name);
	sql_tables_fini(&export->tables);
	arena_free(export->arena);
}

/* What a column's cells may be, in all the classes that share its table. */
enum value_kind {
	HAS_SMALL = 1 << 0,    /* integers that a double holds exactly */
	HAS_NEGATIVE = 1 << 1, /* integers below 0 */
	HAS_WIDE = 1 << 2,     /* other integers that fit a signed one */
	HAS_HUGE = 1 << 3,     /* integers of 2^63 and more */
	HAS_REAL = 1 << 4,
	HAS_TEXT = 1 << 5,
	HAS_BLOB = 1 << 6,
};

static unsigned kinds_of_cells(enum cell_type type)
{
	static const unsigned kinds[] = { [CELL_INTEGER] = HAS_WIDE | HAS_NEGATIVE,
					  [CELL_REAL] = HAS_REAL,
					  [CELL_TEXT] = HAS_TEXT,
					  [CELL_BLOB] = HAS_BLOB };
	return kinds[type];
}

/* This follows field_cell(), which gives an address or a mask as a signed number of its bits. */
static unsigned kinds_of_field(const struct ctf_field *field)
{
	if (field->kind == CTF_OPTIONAL)
		return kinds_of_field(field->members);
	if (field->kind == CTF_BOOLEAN)
		return HAS_SMALL;
	if (field->kind != CTF_INTEGER)
		return kinds_of_cells(field_cell_type(field));
	if (field->extent == CTF_FIXED && field->length < 64)
		return (field->length <= 53 ? HAS_SMALL : HAS_WIDE) |
		       (field->is_signed ? HAS_NEGATIVE : 0);
	return field->is_signed || field->base != 10 ? HAS_WIDE | HAS_NEGATIVE : HAS_HUGE;
}

/* The first type that holds them all exactly. It depends on the metadata alone, not on values. */
static enum parquet_type type_for(unsigned kinds)
{
	if (kinds & HAS_BLOB)
		return PARQUET_BYTES;
	if (kinds & HAS_TEXT)
		return PARQUET_STRING;
	if (kinds & HAS_REAL)
		return kinds & (HAS_WIDE | HAS_HUGE) ? PARQUET_STRING : PARQUET_DOUBLE;
	if (kinds & HAS_HUGE)
		return kinds & HAS_NEGATIVE ? PARQUET_STRING : PARQUET_UNSIGNED;
	return PARQUET_SIGNED;
}

static void add_file(struct export *export, struct exported_table *table)
{
	const struct sql_table *sql = table->sql;
	AUTO_FREE unsigned *kinds = xcalloc(sql->column_count, sizeof(*kinds));
	AUTO_FREE const struct ctf_field **fields = xcalloc(sql->column_count, sizeof(*fields));
	foreach_declared_class(class, export->rows.pass->reader) {
		if (!sql->event_name || strcmp(ctf_event_class_name(*class), sql->event_name) != 0)
			continue;
		sql_table_find_fields(sql, *class, fields);
		for (size_t i = 0; i < sql->column_count; i++)
			if (fields[i] && !sql->origins[i].is_label)
				kinds[i] |= kinds_of_field(fields[i]);
	}
	struct parquet_column *columns =
		ARENA_ARRAY(export->arena, struct parquet_column, sql->column_count);
	for (size_t i = 0; i < sql->column_count; i++)
		columns[i] = (struct parquet_column){
			sql->columns[i].name,
			type_for(kinds[i] ?: kinds_of_cells(sql->columns[i].type))
		};
	table->file = parquet_add_table(export->folder, sql->name,
					(struct parquet_schema){ columns, sql->column_count });
}

static COLD void begin_class(struct export *export, struct exported_class *exported,
			     const struct ctf_event_class *class)
{
	const char *name = ctf_event_class_name(class);
	exported->table = map_get(&export->by_event_name, name, strlen(name));
	struct sql_table *sql = exported->table->sql;
	if (!exported->table->file) {
		sql_table_describe(&export->tables, sql, export->rows.pass->reader);
		add_file(export, exported->table);
	}
	exported->fields = ARENA_ARRAY(export->arena, const struct ctf_field *, sql->column_count);
	sql_table_find_fields(sql, class, exported->fields);
}

/* Only the cells of JSON are in the scratch, and an event's own table has neither of those. */
static void put_event(void *context, const struct ctf_event *event, const struct event_shape *shape)
{
	struct export *export = context;
	struct exported_class *class = vector_slot(&export->classes, event->class->index);
	struct cell common[EVENT_COLUMN_COUNT];
	struct batch *batch = parquet_begin_row(export->exported->file);
	for (enum event_column i = 0; i < EVENT_COLUMN_COUNT; i++) {
		common[i] = event_cell(&export->scratch, shape, event, export->rows.pass, i);
		batch_put(batch, i, common[i]);
	}
	parquet_end_row(export->exported->file);

	if (unlikely(!class->fields))
		begin_class(export, class, event->class);
	const struct column_origin *origins = class->table->sql->origins;
	batch = parquet_begin_row(class->table->file);
	for (size_t i = 0; i < batch->column_count; i++)
		batch_put(batch, i,
			  origins[i].field ? event_field_cell(&export->scratch, class->fields[i],
							      origins[i].is_label, event)
					   : common[origins[i].common]);
	parquet_end_row(class->table->file);
}

static void put_row(void *context, size_t table, const struct cell *row)
{
	struct parquet_table *file = ((struct export *)context)->exported[table].file;
	struct batch *batch = parquet_begin_row(file);
	for (size_t i = 0; i < batch->column_count; i++)
		batch_put(batch, i, row[i]);
	parquet_end_row(file);
}

static bool has_failed(void *context)
{
	return parquet_folder_has_failed(((struct export *)context)->folder);
}

static struct error *open_tables(struct export *export)
{
	AUTO_FINI(sql_tables) built_in = { 0 };
	sql_tables_list(&built_in, NULL);
	for (size_t i = 0; i < built_in.all.count; i++)
		if (!built_in.all.items[i]->origins)
			all_rows_add(&export->rows, built_in.all.items[i], i);
	TRY(all_rows_open(&export->rows));

	// Another reader might not have all the classes that this one has, if the trace is growing.
	sql_tables_list(&export->tables, export->rows.pass->reader);
	export->exported =
		ARENA_ARRAY(export->arena, struct exported_table, export->tables.all.count);
	for (size_t i = 0; i < export->tables.all.count; i++) {
		struct sql_table *sql = export->exported[i].sql = export->tables.all.items[i];
		if (sql->event_name)
			map_put(&export->by_event_name, sql->event_name, strlen(sql->event_name),
				&export->exported[i]);
	}
	return NULL;
}

/* An empty file must not pass for a sign that nothing happened. */
static void tell_gaps(const struct export *export)
{
	struct trace_set *set = export->rows.set;
	AUTO_TEXT struct text absent = { 0 };
	vector_foreach(table, &export->tables.all) {
		const struct fact_table *facts = (*table)->facts;
		if (!facts || facts->topic == TOPIC_EVENTS)
			continue;
		trace_set_tell_gaps(set, facts->topic, COVERAGE_QUALIFIES);
		if (!facts_exist(set, FACT_BIT(facts->kind)) &&
		    coverage_find_gaps(set->coverage, WHOLE_TRACE_QUESTION(facts->topic),
				       COVERAGE_ABSENT, NULL))
			text_printf(
				&absent, "%s%s",
				absent.length
					? ", "
					: "these tables are empty because their events were not recorded: ",
				facts->name);
	}
	trace_set_tell_gaps(set, TOPIC_EVENTS, COVERAGE_QUALIFIES);
	if (absent.length)
		trace_set_warn(set, absent.bytes);
}

static void tell_stale_files(const struct export *export, const char *path)
{
	AUTO_VECTOR string_vector stale = { 0 };
	parquet_folder_list_stale(export->folder, export->arena, &stale);
	if (stale.count)
		trace_set_warn(
			export->rows.set,
			arena_printf(export->arena,
				     "%s also has files of an earlier export, which are not of "
				     "this one: %s%s",
				     path, stale.items[0],
				     stale.count > 1 ? arena_printf(export->arena, " and %zu more",
								    stale.count - 1)
						     : ""));
}

struct error *parquet_export(struct trace_set *set, const struct report_scope *scope,
			     const char *path)
{
	AUTO_FINI(export) export = { .arena = arena_new(),
				     .rows = { .set = set,
					       .scope = scope,

					       .put_event = put_event,
					       .put_row = put_row,
					       .has_failed = has_failed,
					       .context = &export } };
	TRY(open_tables(&export));
	TRY(parquet_folder_open(path, &export.folder));
	for (size_t i = 0; i < export.tables.all.count; i++)
		if (!export.exported[i].sql->event_name)
			add_file(&export, &export.exported[i]);
	TRY(all_rows_run(&export.rows));
	TRY(parquet_folder_finish(export.folder));
	tell_gaps(&export);
	tell_stale_files(&export, path);
	return NULL;
}
