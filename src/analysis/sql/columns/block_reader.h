/*
 * A block reader works out formulas for the rows of one block of a source at a time. It has a list
 * of "chosen" rows, which conditions narrow, and each step is one short loop over that list.
 *
 * Where SQLite would change a value's type, as after an overflow, the reader sets `is_inexact`, and
 * its caller must leave those rows to SQLite. Each thread needs a reader of its own.
 */
#pragma once

#include "analysis/facts/store/table_cursor.h"
#include "analysis/sql/columns/formula.h"
#include "analysis/sql/columns/source.h"

/** A formula's value for each chosen row. A text ends with a NUL, and lasts as the block does. */
struct values {
	bool has_nulls; /* otherwise `nulls` is not set */
	union {
		int64_t integers[BLOCK_ROWS];
		double reals[BLOCK_ROWS];
	};
	bool nulls[BLOCK_ROWS];
};

static inline bool value_is_null(const struct values *values, size_t index)
{
	return values->has_nulls && values->nulls[index];
}

/** Texts are kept among the integers, as their addresses. */
static inline const char *value_text(int64_t value)
{
	return (const char *)(uintptr_t)value;
}

struct block_reader {
	const struct source *source;
	struct table_cursor *cursor;
	struct cell_maker maker;
	const struct index_entry *block;
	bool is_inexact;
	size_t count; /* of the chosen rows */
	uint16_t rows[BLOCK_ROWS];

	/* Private. */
	VECTOR(struct values *) stack;
	VECTOR(struct decoding *) decodings; /* by column, from 1; the first is for has_row() */
	struct arena *texts;
	struct map known_texts;
	struct text_memo *memo;
};

/** `used` is for the facts that the caller will take from the cursor. */
struct error *block_reader_new(const struct source *source, column_set used, bool comes_back,
			       struct block_reader **out);
void block_reader_free(struct block_reader *reader);
DEFINE_AUTO(block_reader_free, struct block_reader *)

/** Whether an integer is surely in some range in a block or a group, where it is not null. */
bool source_bounds(const struct source *source, const struct formula *formula,
		   const struct index_entry *entry, struct zone *out);

/** False if a formula is surely not null in a block or a group. */
bool source_may_be_null(const struct source *source, const struct formula *formula,
			const struct index_entry *entry);

/** False if the index rules out that any row of a block or group meets all the conditions. */
bool source_may_match(const struct source *source, const formula_vector *conditions,
		      const struct index_entry *entry);

/** Go to a block, and choose none of its rows. */
void block_reader_open(struct block_reader *reader, size_t block);

/** Choose all the block's rows that belong to the table, and then narrow them. */
void block_reader_choose(struct block_reader *reader, const formula_vector *conditions);

/** Keep the rows that meet a condition; or all of them, if it is inexact. */
void block_reader_narrow(struct block_reader *reader, const struct formula *condition);

/** The values are valid until the next call with the same or a lower `level`, which is from 0. */
struct values *block_reader_compute(struct block_reader *reader, const struct formula *formula,
				    size_t level);

/** Replace each text that is not null by what `map` gives, which is asked about few duplicates. */
void block_reader_map_texts(struct block_reader *reader, struct values *values,
			    int64_t (*map)(const void *context, const char *text),
			    const void *context);
