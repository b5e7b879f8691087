/*
 * A join index finds the rows that may have some key and lie in some range, for a table that is
 * scanned again and again. It has a "segment" for each group of blocks, which is built only once
 * scanning that group has cost as much. The oldest segments move to a temporary file.
 */
#pragma once

#include "analysis/sql/columns/block_reader.h"

/** Nothing that these point to may change while the index lives. */
struct join_shape {
	const formula_vector *conditions; /* that all rows must meet */
	const formula_vector *keys;	  /* integers or texts */
	const struct formula *ranged;	  /* an integer; may be NULL */
	const struct formula *duration;	  /* may be set if that is the time, for `least_end` */
};

struct join_lookup {
	uint64_t hash;
	struct zone range;
	int64_t least_end;
};

/** The numbers of some rows: a block's number in its group times BLOCK_ROWS, plus a row's. */
typedef VECTOR(uint32_t) place_vector;

struct join_index;

/** All that share `bytes_left` keep about so much in memory together. */
NEVER_NULL struct join_index *join_index_new(const struct source *source, struct join_shape shape,
					     int64_t *bytes_left);
void join_index_free(struct join_index *index);
DEFINE_AUTO(join_index_free, struct join_index *)

/** Mix each key's value, in order, into a hash that begins as 0. */
uint64_t join_hash_add(uint64_t hash, struct cell key);

/** Say that a block has been scanned. */
void join_index_charge(struct join_index *index, size_t block);

/** Whether to search a group through the index. */
bool join_index_covers(const struct join_index *index, size_t group);

/** List those rows in ascending order. It may use the reader to build the segment. */
struct error *join_index_find(struct join_index *index, struct block_reader *reader, size_t group,
			      struct join_lookup lookup, place_vector *out);
