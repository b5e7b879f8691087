/*
 * Numbers and texts are read as they are stored. Anything else is stored as a "code", such as the
 * number of a thread. The first row with each code is made into a fact, and its cell is remembered.
 */
#include "analysis/sql/columns/stored_values.h"

#define LEAST_CODE_SLOTS 4096
#define MOST_CODE_SLOTS 65536
#define MOST_TEXT_BYTES (2 << 20)

struct decoded {
	int64_t code, value;
	bool is_set, is_null;
};

struct decoding {
	size_t mask;
	bool has_nulls;
	struct decoded slots[];
};

static size_t run_of(const struct table_layout *layout, struct member member)
{
	size_t run = 1;
	while (layout->runs[run].member.offset != member.offset)
		run++;
	return run;
}

/* Whether the stored numbers are the values. Where time stepped back, a duration is shown as 0. */
static bool is_plain(const struct source *source, const struct fact_column *column,
		     const struct index_entry *entry)
{
	int64_t span;
	if (column->type != TYPE_END)
		return column->type == TYPE_NUMBER || column->type == TYPE_BEGIN;
	return entry->zones[source->stored->layout.end_run].least >= 0 &&
	       !__builtin_sub_overflow(entry->times.most, entry->times.least, &span);
}

static bool is_column(const struct formula *formula, int column)
{
	return formula->op == FORMULA_COLUMN && formula->column == column;
}

bool source_bounds(const struct source *source, const struct formula *formula,
		   const struct index_entry *entry, struct zone *out)
{
	if (formula->op == FORMULA_ADD &&
	    is_column(formula->operands[0], source->table->time_column) &&
	    source->table->duration_column &&
	    is_column(formula->operands[1], source->table->duration_column)) {
		*out = entry->times;
		return is_plain(source, source_column(source, source->table->duration_column),
				entry);
	}
	if (formula->op != FORMULA_COLUMN || formula->type != CELL_INTEGER)
		return false;
	const struct fact_column *column = source_column(source, formula->column);
	*out = entry->zones[run_of(&source->stored->layout, column->member)];
	return is_plain(source, column, entry);
}

static bool may_mark_nulls(const struct source *source, struct member member, bool is_null_if_set,
			   const struct index_entry *entry)
{
	if (!member.size)
		return false;
	struct zone zone = entry->zones[run_of(&source->stored->layout, member)];
	return is_null_if_set ? zone.least || zone.most : zone.least <= 0;
}

bool source_may_be_null(const struct source *source, const struct formula *formula,
			const struct index_entry *entry)
{
	if (formula->op != FORMULA_COLUMN)
		return true;
	const struct fact_column *stored = source_column(source, formula->column);
	return !is_plain(source, stored, entry) ||
	       may_mark_nulls(source, stored->null_if, true, entry) ||
	       may_mark_nulls(source, stored->null_unless, false, entry);
}

static void read_member(struct block_reader *reader, struct member member, int64_t *out)
{
	table_cursor_read_run(reader->cursor, run_of(&reader->source->stored->layout, member),
			      reader->rows, reader->count, out);
}

static void mark_nulls(struct block_reader *reader, struct member member, bool is_null_if_set,
		       struct values *out, struct values *spare)
{
	if (!may_mark_nulls(reader->source, member, is_null_if_set, reader->block))
		return;
	read_member(reader, member, spare->integers);
	if (!out->has_nulls)
		memset(out->nulls, 0, reader->count);
	for (size_t i = 0, count = reader->count; i < count; i++)
		out->nulls[i] |= (spare->integers[i] != 0) == is_null_if_set;
	out->has_nulls = true;
}

static const char *keep_text(struct block_reader *reader, struct cell cell)
{
	char *text = map_get(&reader->known_texts, cell.text, cell.length);
	if (!text) {
		text = arena_strndup(reader->texts, cell.text, cell.length);
		map_put(&reader->known_texts, cell.text, cell.length, text);
	}
	return text;
}

/* NO_COLUMN stands for the row's membership. */
static COLD struct decoded decode_row(struct block_reader *reader, int column, size_t index)
{
	const struct source *source = reader->source;
	const struct fact_table *table = source->table->facts;
	member_mask members =
		column == NO_COLUMN ? table->tested : column_members(source_column(source, column));
	const void *fact =
		table_cursor_read_facts(reader->cursor, &reader->rows[index], 1, members).facts;
	struct cell cell = column == NO_COLUMN ? integer_cell(table->has_row(fact))
					       : source_cell(source, &reader->maker, column, fact);
	return (struct decoded){
		.value = cell.type == CELL_TEXT ? (int64_t)(uintptr_t)keep_text(reader, cell)
						: cell.integer,
		.is_set = true,
		.is_null = cell.type == CELL_NULL,
	};
}

static struct decoding *decoding_of(struct block_reader *reader, int column)
{
	struct decoding **place = vector_slot(&reader->decodings, column + 1);
	if (*place)
		return *place;
	size_t slots = LEAST_CODE_SLOTS;
	while (slots < MOST_CODE_SLOTS && slots < stored_table_record_count(reader->source->stored))
		slots *= 2;
	*place = xcalloc(1, sizeof(**place) + slots * sizeof(struct decoded));
	(*place)->mask = slots - 1;
	return *place;
}

/* Replace the first `count` codes by their values. */
static void decode(struct block_reader *reader, int column, size_t count, struct values *out)
{
	struct decoding *decoding = decoding_of(reader, column);
	for (size_t i = 0, mask = decoding->mask; i < count; i++) {
		int64_t code = out->integers[i];
		struct decoded *slot = &decoding->slots[code & mask];
		if (unlikely(slot->code != code || !slot->is_set)) {
			*slot = decode_row(reader, column, i);
			slot->code = code;
			decoding->has_nulls |= slot->is_null;
		}
		out->integers[i] = slot->value;
		out->nulls[i] = slot->is_null;
	}
	out->has_nulls = decoding->has_nulls;
}

static void read_texts(struct block_reader *reader, struct values *out)
{
	// In a table of facts, an empty text is null.
	const char *texts = table_cursor_texts(reader->cursor);
	bool is_empty_null = reader->source->table->facts;
	for (size_t i = 0, count = reader->count; i < count; i++) {
		const char *text = out->integers[i] ? texts + out->integers[i] - 1 : "";
		out->nulls[i] = is_empty_null & !*text;
		out->integers[i] = (int64_t)(uintptr_t)text;
	}
	out->has_nulls = is_empty_null;
}

static void read_odd_durations(struct block_reader *reader, struct values *out,
			       struct values *begins)
{
	read_member(reader, reader->source->schema->columns->member, begins->integers);
	for (size_t i = 0; i < reader->count; i++) {
		uint64_t end_ns = (uint64_t)begins->integers[i] + (uint64_t)out->integers[i];
		out->integers[i] = (int64_t)elapsed_ns(begins->integers[i], (int64_t)end_ns);
	}
}

void read_column(struct block_reader *reader, int column, struct values *out, struct values *spare)
{
	const struct fact_column *stored = source_column(reader->source, column);
	read_member(reader, stored->member, out->integers);
	out->has_nulls = false;
	// All results that are no error have the same cell, and would crowd the others out.
	for (size_t i = 0; stored->type == TYPE_ERROR && i < reader->count; i++)
		out->integers[i] = is_error_result(out->integers[i]) ? out->integers[i] : 0;
	if (stored->type == TYPE_TEXT)
		read_texts(reader, out);
	else if (stored->type == TYPE_END && !is_plain(reader->source, stored, reader->block))
		read_odd_durations(reader, out, spare);
	else if (!is_plain(reader->source, stored, reader->block))
		decode(reader, column, reader->count, out);
	mark_nulls(reader, stored->null_if, true, out, spare);
	mark_nulls(reader, stored->null_unless, false, out, spare);
}

/* A table tests one or two members, each of which is stored in 32 bits or fewer. */
bool read_membership(struct block_reader *reader, struct values *out, struct values *spare)
{
	const struct fact_table *table = reader->source->table->facts;
	const struct table_layout *layout = &reader->source->stored->layout;
	if (!table || !table->has_row || !reader->count)
		return false;
	size_t runs[2], run_count = 0;
	bool varies = false;
	for (size_t run = 1; run < layout->run_count && run_count < ARRAY_SIZE(runs); run++) {
		if (table->tested & member_bit(layout->runs[run].member)) {
			runs[run_count++] = run;
			varies |= zone_width(reader->block->zones[run]) != 0;
		}
	}
	size_t count = varies ? reader->count : 1;
	for (size_t i = 0; i < run_count; i++)
		table_cursor_read_run(reader->cursor, runs[i], reader->rows, count,
				      (i ? spare : out)->integers);
	for (size_t i = 0; run_count > 1 && i < count; i++)
		out->integers[i] ^= (int64_t)((uint64_t)spare->integers[i] << 32);
	decode(reader, NO_COLUMN, count, out);
	if (!varies && !out->integers[0])
		reader->count = 0;
	return varies;
}

void trim_decodings(struct block_reader *reader)
{
	if (arena_used(reader->texts) < MOST_TEXT_BYTES)
		return;
	vector_free_items(&reader->decodings);
	map_fini(&reader->known_texts);
	arena_free(reader->texts);
	reader->texts = arena_new();
}
