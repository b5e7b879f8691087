/*
 * A table writer takes one kind's facts on the model's thread. It copies each into a batch, with
 * whatever it points to that will not last, and leaves the rest to the block encoder.
 */
#pragma once

#include "analysis/facts/store/block_encoder.h"

struct table_writer;

/** It takes over the store, which must be empty. */
NEVER_NULL struct table_writer *table_writer_new(const struct fact_schema *schema,
						 struct block_encoder *encoder, struct store store);

/** Call it only once the encoder is drained or freed. */
void table_writer_free(struct table_writer *writer);

void table_writer_add(struct table_writer *writer, const void *fact, uint64_t event_number);

/**
 * Flush all the rows, and append to `contents` what stored_table_new() needs to read them. Returns
 * the writer's store.
 */
struct store *table_writer_describe(struct table_writer *writer, struct text *contents);

/** The rows that are added between these two are forgotten by the second. */
void table_writer_mark(struct table_writer *writer);
void table_writer_undo(struct table_writer *writer);
