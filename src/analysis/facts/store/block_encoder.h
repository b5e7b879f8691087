/*
 * The block encoder turns batches of rows into the blocks and the index of a table, on a thread of
 * its own. The model is sequential, so this keeps all that it can off the model's thread. One
 * encoder serves all the tables of a pass.
 */
#pragma once

#include "analysis/facts/store/objects.h"
#include "analysis/facts/store/store.h"

/** What has been encoded of one table. It is the encoder's, except after block_encoder_drain(). */
struct encoded_table {
	struct table_layout layout;
	struct store store;
	struct object_list objects[OBJECT_STORAGES];
	VECTOR(uint64_t) record_pages;	   /* their offsets */
	index_entry_vector groups, blocks; /* the blocks are those of no group yet */
	uint64_t row_count;
};

void encoded_table_fini(struct encoded_table *table);

/**
 * Each row is a fact and then the number of its event. Pointers to what does not last have been
 * replaced by their numbers.
 */
struct row_batch {
	struct encoded_table *table;
	size_t count;
	struct text rows, texts, payloads;
	struct text records; /* whole pages of them, to be stored too */
	struct row_batch *next;
};

struct block_encoder;

NEVER_NULL struct block_encoder *block_encoder_new(void);

/** Batches that are still queued are dropped. */
void block_encoder_free(struct block_encoder *encoder);

/** Get an empty batch with room for a block's rows. It waits if too many are queued. */
struct row_batch *block_encoder_take(struct block_encoder *encoder, struct encoded_table *table);

/** Queue a batch, and give it up. */
void block_encoder_queue(struct block_encoder *encoder, struct row_batch *batch);

/** Wait for the queue, and encode a last batch, which may be NULL, on the caller's thread. */
void block_encoder_drain(struct block_encoder *encoder, struct row_batch *last);
