/* A stored table is one kind's facts, opened for reading. Any number of cursors can share it. */
#pragma once

#include "analysis/facts/store/objects.h"
#include "analysis/model/threads/thread_record.h"

struct stored_class {
	const char *trace_path;
	uint64_t stream_class_id, id;
	const struct ctf_event_class *class; /* NULL until stored_table_find_classes() */
};

struct stored_table {
	struct table_layout layout;
	uint64_t row_count;
	index_entry_vector groups, blocks; /* the blocks are the last, which are in no group */

	int fd;
	char *contents;
	const char *summary; /* what follows the writer's part of the contents */
	VECTOR(uint64_t) record_pages;
	VECTOR(struct thread_record) last_records;
	string_vector host_names;
	VECTOR(struct stored_class) classes;
	bool has_found_classes;
	struct objects objects;
};

/** It takes over the descriptor, and the contents, which begin as table_writer_describe() says. */
NEVER_NULL struct stored_table *stored_table_new(const struct fact_schema *schema, int fd,
						 char *contents, struct shared_stacks *stacks);
void stored_table_free(struct stored_table *table);
DEFINE_AUTO(stored_table_free, struct stored_table *)

/** Look up the classes of its payloads, which must be done before any is read. */
void stored_table_find_classes(struct stored_table *table, const struct ctf_reader *reader);

static inline uint64_t stored_table_record_count(const struct stored_table *table)
{
	return table->record_pages.count * PAGE_RECORDS + table->last_records.count;
}

static inline size_t stored_table_block_count(const struct stored_table *table)
{
	return table->groups.count * GROUP_BLOCKS + table->blocks.count;
}

/** The entry of the group that begins with this block, or NULL if none does. */
static inline const struct index_entry *stored_table_group_at(const struct stored_table *table,
							      size_t block)
{
	return block % GROUP_BLOCKS == 0 && block / GROUP_BLOCKS < table->groups.count
		       ? &table->groups.items[block / GROUP_BLOCKS]
		       : NULL;
}

/** Returns an errno, or 0. */
int stored_table_read(const struct stored_table *table, uint64_t offset, void *bytes, size_t size);
