#include "analysis/facts/store/store_writer.h"

#include "analysis/facts/store/fact_store.h"
#include "analysis/facts/store/table_writer.h"

/* A smaller trace is read in some tens of milliseconds, to which storing would add a third. */
#define WORTHWHILE_BYTES (16 << 20)

struct store_writer {
	const struct model_totals *totals;
	struct table_writer *tables[FACT_KIND_COUNT];
	fact_set kinds;
	struct pass *pass;
	struct block_encoder *encoder;
};

static void take(void *context, enum fact_kind kind, const void *fact)
{
	const struct store_writer *writer = context;
	table_writer_add(writer->tables[kind], fact, writer->totals->events);
}

static struct model_observer observer_of(struct store_writer *writer, fact_set kinds)
{
	return (struct model_observer){ .any = take, .any_kinds = kinds, .context = writer };
}

/* A live trace's tables are of use only to those who borrow them from a pass that follows it. */
static bool is_worthwhile(const struct fact_store *store)
{
	const struct trace_set_options *options = &store->set->options;
	if (options->traces.follow)
		return store->use != CACHE_OFF;
	return fact_store_may_be_cached(store) &&
	       (store->trace_bytes >= WORTHWHILE_BYTES || options->is_read_often ||
		store->use == CACHE_ALWAYS);
}

struct store_writer *store_writer_new(struct pass *pass, fact_set kinds, enum store_need need)
{
	struct fact_store *store = pass->set->store;
	if (!kinds || (need == STORE_FOR_LATER && !is_worthwhile(store)))
		return NULL;
	AUTO(store_writer_free) struct store_writer *writer = NEW(struct store_writer);
	writer->totals = model_totals(pass->model);
	writer->pass = pass;
	writer->encoder = block_encoder_new();
	foreach_fact_kind(kind, kinds) {
		struct store file = { .need = need };
		store->os_errno = cache_file_begin(&file);
		if (store->os_errno)
			return NULL;
		writer->tables[kind] = table_writer_new(&fact_schemas[kind], writer->encoder, file);
		writer->kinds |= FACT_BIT(kind);
	}
	const struct model_observer observer = observer_of(writer, kinds);
	model_observe(pass->model, &observer);
	return TAKE(writer);
}

void store_writer_free(struct store_writer *writer)
{
	block_encoder_free(writer->encoder);
	foreach_fact_kind(kind, writer->kinds)
		table_writer_free(writer->tables[kind]);
	free(writer);
}

static void hand_over(struct store_writer *writer, struct trace_set *set, fact_set kinds,
		      bool is_whole)
{
	foreach_fact_kind(kind, kinds) {
		AUTO_TEXT struct text contents = { 0 };
		struct store *file = table_writer_describe(writer->tables[kind], &contents);
		fact_store_add(set->store, kind, writer->pass, file, &contents, is_whole);
	}
}

void store_writer_finish(struct store_writer *writer)
{
	hand_over(writer, writer->pass->set, writer->kinds, true);
}

void store_writer_lend(struct store_writer *writer, struct trace_set *borrower, fact_set kinds)
{
	kinds &= writer->kinds;
	foreach_fact_kind(kind, kinds)
		table_writer_mark(writer->tables[kind]);
	const struct model_observer observer = observer_of(writer, kinds);
	model_emit_open(writer->pass->model, &observer);
	hand_over(writer, borrower, kinds, false);
	foreach_fact_kind(kind, kinds)
		table_writer_undo(writer->tables[kind]);
}
