/*
 * The ledger says what has been loaded of each trace. It is two tables:
 *
 * - `loads` gets a row before a trace's data, and a whole one after it. That stands for the tables
 *   of the first release, which may still be loading on other hosts, and knows of no other.
 * - `loaded_tables` names the tables that have all of a trace's rows. So a table that is added to
 *   the fleet is known to lack the traces from before, and loading one again adds just its rows.
 */
#pragma once

#include "analysis/fleet/schema.h"

/** What identifies a trace in the ledger, and what a whole load adds to that. */
struct load_entry {
	uint64_t trace_id;
	const char *trace, *host;
	int64_t begin_ns, end_ns;

	uint64_t events;
	struct loss_totals loss;
	const string_vector *warnings; /* may be NULL */
};

/** It starts zeroed. */
struct load_state {
	bool was_begun, was_finished; /* by `loads` */

	uint64_t revision; /* of the row in `loaded_tables`; 0 if there is none */
	bool was_begun_by_release;
	struct text tables;	/* with spaces between */
	struct text span_rules; /* a line for each */
};

void load_state_fini(struct load_state *state);

/**
 * This waits for any batch that a killed load left under way. It fails with ERROR_CORRUPT if the
 * trace has changed since it was loaded.
 */
struct error *ledger_read(struct clickhouse *server, const struct load_entry *entry,
			  struct load_state *state);

bool load_state_has_table(const struct load_state *state, const struct fleet_table *table);

struct error *ledger_note_load(struct clickhouse *server, const struct load_entry *entry,
			       bool is_whole);

/** Store the state, as its next revision. */
struct error *ledger_note_tables(struct clickhouse *server, uint64_t trace_id,
				 struct load_state *state);

/**
 * For each table that a query names and that lacks some loaded traces, add a warning that the
 * caller frees.
 */
struct error *ledger_find_lacks(struct clickhouse *server, const char *query,
				string_vector *warnings);
