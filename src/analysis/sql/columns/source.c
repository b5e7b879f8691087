#include "analysis/sql/columns/source.h"

#include "analysis/facts/store/fact_store.h"
#include "analysis/sql/columns/event_columns.h"
#include "analysis/sql/tables/scan.h"

static bool is_cacheable(const struct trace_set *set)
{
	return set->store->use != CACHE_OFF && fact_store_may_be_cached(set->store);
}

bool source_is_likely(struct trace_set *set, const struct sql_table *table, enum source_need need)
{
	if (!table->facts)
		return table->event_name && is_cacheable(set);
	return need == SOURCE_ALWAYS || (need == SOURCE_IF_CACHEABLE && is_cacheable(set)) ||
	       fact_table_needs(table->facts) ||
	       !fact_store_find(set->store, FACT_BIT(table->facts->kind));
}

static struct error *open_facts(struct source *source, enum source_need need)
{
	const struct fact_table *table = source->table->facts;
	struct trace_set *set = source->set;
	trace_set_tell_gaps(set, table->topic, COVERAGE_QUALIFIES);
	fact_set needed =
		fact_table_needs(table) | (need == SOURCE_ALWAYS ? FACT_BIT(table->kind) : 0);
	TRY(needed ? facts_need_tables(set, needed) : facts_prepare(set, FACT_BIT(table->kind)));
	if (table->has_final_threads)
		TRY(final_threads_read(set, &source->final_threads));
	source->stored = facts_find_table(set, table->kind);
	source->schema = &fact_schemas[table->kind];
	for (size_t i = 0; i < source->table->column_count; i++)
		source->places[i] = (int)i;
	if (source->stored)
		tell_if_absent(set, table);
	return NULL;
}

struct error *source_open(struct trace_set *set, const struct sql_table *table, column_set columns,
			  enum source_need need, struct source **out)
{
	*out = NULL;
	if (!source_is_likely(set, table, need))
		return NULL;
	AUTO(source_close) struct source *source = NEW(struct source);
	*source = (struct source){ .set = set, .table = table, .arena = arena_new() };
	source->places = ARENA_ARRAY(source->arena, int, table->column_count);
	TRY(table->facts ? open_facts(source, need)
			 : event_columns_open(source, columns, need != SOURCE_IF_STORED));
	if (source->stored)
		*out = TAKE(source);
	return NULL;
}

void source_close(struct source *source)
{
	// Tables of facts belong to the set.
	if (!source->table->facts)
		auto_stored_table_free(&source->stored);
	auto_final_threads_free(&source->final_threads);
	arena_free(source->arena);
	free(source);
}

bool column_suits_formulas(const struct sql_table *table, int column)
{
	if (table->facts) {
		enum fact_type type = fact_schemas[table->facts->kind].columns[column].type;
		return type != TYPE_FIELDS && type != TYPE_PATH;
	}
	return table->event_name && event_column_can_be_stored(table, column);
}

bool source_has_columns(const struct source *source, column_set columns)
{
	for (int i = 0; i < (int)source->table->column_count; i++)
		if (column_set_has(columns, i) && source->places[i] == NO_COLUMN)
			return false;
	return true;
}

member_mask source_members(const struct source *source, column_set columns)
{
	member_mask members = 0;
	for (int i = 0; i < (int)source->table->column_count; i++)
		if (column_set_has(columns, i) && source->places[i] != NO_COLUMN)
			members |= column_members(source_column(source, i));
	return members;
}

struct cell source_cell(const struct source *source, struct cell_maker *maker, int column,
			const void *row)
{
	return source->table->facts ? fact_cell(maker, source->schema, column, row)
				    : event_columns_cell(source, column, row);
}
