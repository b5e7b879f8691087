/*
 * The fact store is the tables that a set of traces has: a cache file for each kind of fact. Each
 * is stamped alone, so a new span rule leaves all but the spans' as they are.
 *
 * After the rows' index, a table's contents have a "summary" of the pass that wrote it: its loss,
 * warnings and totals, and the binaries that named its functions. A question that is answered from
 * the table then says all that the pass would have.
 */
#pragma once

#include "analysis/facts/pass.h"
#include "analysis/facts/store/cache_file.h"
#include "analysis/facts/store/stored_table.h"

struct fact_store {
	struct trace_set *set;
	enum cache_use use;
	uint64_t trace_stamp;		 /* from fact_store_stamp() */
	struct loss_totals opening_loss; /* what the reader found as it was opened */
	struct stored_table *tables[FACT_KIND_COUNT];
	int os_errno; /* why the latest table could not be written */

	char *name;	/* of the traces, in the cache */
	uint64_t stamp; /* of all that the facts depend on, but for rules and binaries */
	uint64_t trace_bytes;
	bool is_live;
	struct shared_stacks stacks;
};

/** Hash the traces' files, and the options that change what is read from them. */
struct error *fact_store_stamp(const struct ctf_reader_options *traces, uint64_t *out);

/** The reader is of the set's traces, and was opened after they were stamped. */
NEVER_NULL struct fact_store *fact_store_new(struct trace_set *set, uint64_t trace_stamp,
					     const struct ctf_reader *reader);
void fact_store_free(struct fact_store *store);

static inline bool fact_store_may_be_cached(const struct fact_store *store)
{
	return store->use != CACHE_OFF && !store->is_live;
}

/** Whether a pass that has ended found, and kept the warnings of, just what any other would. */
static inline bool fact_store_may_keep(const struct pass *pass)
{
	return pass_is_repeatable(pass) && pass->warnings.count < MAX_WARNINGS_KEPT;
}

/** Open the tables of these kinds, and return the kinds that have none. */
fact_set fact_store_find_cached(struct fact_store *store, fact_set kinds);

/** The same, and ask the set's lender for those that the cache lacks. */
fact_set fact_store_find(struct fact_store *store, fact_set kinds);

/** Give the set the summaries of those of these kinds that have a table. */
void fact_store_tell(struct fact_store *store, fact_set kinds);

/**
 * Add a table that a pass has written, unless there is one. The contents so far are from
 * table_writer_describe(), and are taken. A whole one may also go into the cache, and then its file
 * must not be written again.
 */
void fact_store_add(struct fact_store *store, enum fact_kind kind, const struct pass *pass,
		    struct store *file, struct text *contents, bool is_whole);
