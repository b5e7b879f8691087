#include "analysis/sql/tables/tables.h"

#include "analysis/facts/pass.h"
#include "analysis/sql/tables/event_cells.h"

#include <ctype.h>

/* SQL takes no notice of letter case. False if the name was taken. */
static bool claim_name(struct map *taken, const char *name)
{
	AUTO_FREE char *key = xstrdup(name);
	for (char *at = key; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return map_add(taken, key, strlen(key));
}

static const char *unique_name(struct arena *arena, struct map *taken, const char *wanted)
{
	const char *name = arena_strdup(arena, wanted);
	for (unsigned number = 2; !claim_name(taken, name); number++)
		name = arena_printf(arena, "%s_%u", wanted, number);
	return name;
}

int sql_table_find_column(const struct sql_table *table, const char *name)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (strcmp(table->columns[i].name, name) == 0)
			return (int)i;
	return NO_COLUMN;
}

static struct sql_table *add_table(struct sql_tables *tables, struct map *taken,
				   struct sql_table table)
{
	if (!table.facts || !table.facts->yields_name)
		table.name = unique_name(tables->arena, taken, table.name);
	table.time_column = sql_table_find_column(&table, "ts");
	table.name_column = sql_table_find_column(&table, "name");
	if (table.facts)
		table.duration_column = MAX(sql_table_find_column(&table, "duration_ns"), 0);
	vector_push(&tables->all, arena_copy(tables->arena, &table, sizeof(table)));
	return tables->all.items[tables->all.count - 1];
}

void sql_tables_list(struct sql_tables *tables, const struct ctf_reader *reader)
{
	static const char *const sqlites_own[] = { "json_each", "json_tree", "sqlite_master",
						   "sqlite_schema" };
	AUTO_FINI(map) taken = { 0 }, event_names = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(sqlites_own); i++)
		claim_name(&taken, sqlites_own[i]);

	tables->arena = arena_new();
	struct column_origin *origins =
		ARENA_ARRAY(tables->arena, struct column_origin, EVENT_COLUMN_COUNT);
	for (int i = 0; i < EVENT_COLUMN_COUNT; i++)
		origins[i].common = i;
	add_table(tables, &taken,
		  (struct sql_table){ .name = "events",
				      .columns = event_columns,
				      .column_count = EVENT_COLUMN_COUNT,
				      .origins = origins });
	for (const struct fact_table *facts = fact_tables; facts->name; facts++) {
		struct column *columns =
			ARENA_ARRAY(tables->arena, struct column, MAX_FACT_COLUMNS);
		add_table(tables, &taken,
			  (struct sql_table){ .name = facts->name,
					      .columns = columns,
					      .column_count = fact_table_columns(facts, columns),
					      .facts = facts });
	}
	add_table(tables, &taken,
		  (struct sql_table){ .name = "coverage",
				      .columns = coverage_columns,
				      .column_count = ARRAY_SIZE(coverage_columns) });
	if (!reader)
		return;

	foreach_declared_class(class, reader) {
		const char *name = ctf_event_class_name(*class);
		if (map_get(&event_names, name, strlen(name)))
			continue;
		const struct sql_table table = { .name = name,
						 .event_name = arena_strdup(tables->arena, name) };
		map_put(&event_names, name, strlen(name), add_table(tables, &taken, table));
	}
	vector_foreach(table, &tables->all)
		if ((*table)->facts && (*table)->facts->yields_name)
			(*table)->name = unique_name(tables->arena, &taken, (*table)->name);
}

void sql_tables_fini(struct sql_tables *tables)
{
	vector_fini(&tables->all);
	auto_arena_free(&tables->arena);
}

struct draft_column {
	struct column column;
	struct column_origin origin;
};

typedef VECTOR(struct draft_column) draft_vector;

/* Classes of one name can differ, as between versions of a program. The table has all they have. */
static void add_field(struct arena *arena, draft_vector *drafts, const struct named_field *named,
		      bool is_label)
{
	enum cell_type type = is_label ? CELL_TEXT : field_cell_type(named->field);
	vector_foreach(draft, drafts) {
		const struct column_origin *origin = &draft->origin;
		if (origin->field && origin->is_payload == named->is_payload &&
		    origin->is_label == is_label && strcmp(origin->field, named->name) == 0) {
			draft->column.type = draft->column.type == type ? type : CELL_NULL;
			return;
		}
	}
	if (drafts->count == MAX_TABLE_COLUMNS)
		return;
	const char *name = arena_printf(arena, "%s%s", named->name, is_label ? "_label" : "");
	vector_push(drafts, (struct draft_column){ { name, type, .is_hidden = !named->is_payload },
						   { arena_strdup(arena, named->name),
						     named->is_payload, is_label, NO_COLUMN } });
}

static void add_fields(struct arena *arena, draft_vector *drafts,
		       const struct ctf_event_class *class)
{
	AUTO_VECTOR named_field_vector fields = { 0 };
	list_named_fields(arena, class, &fields);
	vector_foreach(named, &fields) {
		add_field(arena, drafts, named, false);
		if (named->field->label_count)
			add_field(arena, drafts, named, true);
	}
}

/* A field of the payload keeps its name, and a common column or a context gives way to it. */
static void settle_names(struct arena *arena, draft_vector *drafts)
{
	AUTO_FINI(map) taken = { 0 };
	for (int is_label = 0; is_label < 2; is_label++)
		vector_foreach(draft, drafts)
			if (draft->origin.is_payload && draft->origin.is_label == is_label)
				draft->column.name = unique_name(arena, &taken, draft->column.name);
	vector_foreach(draft, drafts) {
		if (draft->origin.is_payload || claim_name(&taken, draft->column.name))
			continue;
		const char *prefix = draft->origin.field ? "context" : "event";
		draft->column.name = unique_name(
			arena, &taken, arena_printf(arena, "%s_%s", prefix, draft->column.name));
	}
}

void sql_table_describe(struct sql_tables *tables, struct sql_table *table,
			const struct ctf_reader *reader)
{
	static const enum event_column common[] = { EVENT_TS,  EVENT_HOST, EVENT_CPU,
						    EVENT_PID, EVENT_TID,  EVENT_THREAD };
	AUTO_VECTOR draft_vector drafts = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(common); i++)
		vector_push(&drafts, (struct draft_column){ event_columns[common[i]],
							    { .common = common[i] } });
	foreach_declared_class(class, reader)
		if (strcmp(ctf_event_class_name(*class), table->event_name) == 0)
			add_fields(tables->arena, &drafts, *class);
	settle_names(tables->arena, &drafts);

	struct column *columns = ARENA_ARRAY(tables->arena, struct column, drafts.count);
	struct column_origin *origins =
		ARENA_ARRAY(tables->arena, struct column_origin, drafts.count);
	for (size_t i = 0; i < drafts.count; i++) {
		columns[i] = drafts.items[i].column;
		origins[i] = drafts.items[i].origin;
	}
	table->columns = columns;
	table->origins = origins;
	table->column_count = drafts.count;
	table->time_column = 0;
}

void sql_table_find_fields(const struct sql_table *table, const struct ctf_event_class *class,
			   const struct ctf_field **by_column)
{
	AUTO(arena_free) struct arena *names = arena_new();
	AUTO_VECTOR named_field_vector fields = { 0 };
	list_named_fields(names, class, &fields);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column_origin *origin = &table->origins[i];
		by_column[i] = NULL;
		vector_foreach(named, &fields)
			if (origin->field && named->is_payload == origin->is_payload &&
			    strcmp(named->name, origin->field) == 0)
				by_column[i] = named->field;
	}
}
