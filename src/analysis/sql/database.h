/* SQL over traces. Nothing is loaded first: each query reads what it needs. One thread at a time.
 */
#pragma once

#include "analysis/sql/results.h"
#include "analysis/sql/tables/pass.h"

struct database;

/** A confined one runs only queries, and can neither read nor write a file that a query names. */
struct error *database_open(const struct pass_options *options, bool is_confined,
			    struct database **out);
void database_close(struct database *database);
DEFINE_AUTO(database_close, struct database *)

/** Any number of statements. It stops at the first that fails. */
struct error *database_run(struct database *database, const char *sql, struct receiver *receiver);

/** One column, `name`. The built-in tables come first. */
void database_list_tables(struct database *database, struct receiver *receiver);

/** `name`, `type` and `hidden`. */
struct error *database_list_columns(struct database *database, const char *name,
				    struct receiver *receiver);

/** In the parts of the traces that the last run read. */
const struct loss_totals *database_loss(const struct database *database);
