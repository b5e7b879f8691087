/* The store writer observes a pass's model, and writes a table for each of some kinds of fact. */
#pragma once

#include "analysis/facts/pass.h"

struct store_writer;

/** As pass_store(). Returns NULL if there is nothing to write. */
struct store_writer *store_writer_new(struct pass *pass, fact_set kinds, enum store_need need);

/** What is not finished is dropped. The model must emit nothing more. */
void store_writer_free(struct store_writer *writer);
DEFINE_AUTO(store_writer_free, struct store_writer *)

/** Call it once the model is finished, to give the tables to the pass's set and to the cache. */
void store_writer_finish(struct store_writer *writer);

/** As pass_lend(). */
void store_writer_lend(struct store_writer *writer, struct trace_set *borrower, fact_set kinds);
