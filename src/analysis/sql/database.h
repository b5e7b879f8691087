/*
 * A database answers SQL over traces, with SQLite. Nothing is loaded first: each table is a virtual
 * one, and each query reads from the traces what it needs. Use it from one thread at a time.
 */
#pragma once

#include "analysis/facts/pass.h"
#include "analysis/sql/results.h"

struct database;

/** A confined database runs only queries, and cannot read or write files that a query names. */
struct error *database_open(const struct trace_set_options *options, bool is_confined,
			    struct database **out);
void database_close(struct database *database);
DEFINE_AUTO(database_close, struct database *)

/** Run any number of statements, stopping at the first that fails. */
struct error *database_run(struct database *database, const char *sql, struct receiver *receiver);

/** Give the tables, in one column called `name`. The built-in tables come first. */
void database_list_tables(struct database *database, struct receiver *receiver);

/** Give a table's columns, as rows of `name`, `type` and `hidden`. */
struct error *database_list_columns(struct database *database, const char *name,
				    struct receiver *receiver);

/** What was lost in the parts of the traces that the last database_run() read. */
const struct loss_totals *database_loss(const struct database *database);
