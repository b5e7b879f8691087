#include "analysis/sql/columns/block_reader.h"

#include "analysis/sql/columns/stored_values.h"

#include <math.h>

#define MEMO_BITS 11
#define EXACT_IN_DOUBLE (1LL << 53)

/* What one call of block_reader_map_texts() has found, by the texts' addresses. */
struct text_memo {
	uint64_t call;
	struct {
		int64_t text, result;
		uint64_t call;
	} slots[1 << MEMO_BITS];
};

/* Run a statement for the place `i` of each chosen row. */
#define FOR_ROWS(reader) \
	_Pragma("GCC unroll 4") for (size_t i = 0, count_ = (reader)->count; i < count_; i++)

struct error *block_reader_new(const struct source *source, column_set used, bool comes_back,
			       struct block_reader **out)
{
	const struct table_filter filter = { .members = source_members(source, used),
					     .comes_back = comes_back,
					     .final_threads = source->final_threads };
	struct table_cursor *cursor;
	TRY(table_cursor_new(source->set, source->stored, &filter, &cursor));
	struct block_reader *reader = *out = NEW(struct block_reader);
	reader->source = source;
	reader->cursor = cursor;
	reader->maker.set = source->set;
	reader->texts = arena_new();
	return NULL;
}

void block_reader_free(struct block_reader *reader)
{
	table_cursor_free(reader->cursor);
	cell_maker_fini(&reader->maker);
	vector_free_items(&reader->stack);
	vector_free_items(&reader->decodings);
	map_fini(&reader->known_texts);
	arena_free(reader->texts);
	free(reader->memo);
	free(reader);
}

static struct values *values_at(struct block_reader *reader, size_t level)
{
	struct values **place = vector_slot(&reader->stack, level);
	return *place = *place ?: NEW(struct values);
}

void block_reader_map_texts(struct block_reader *reader, struct values *values,
			    int64_t (*map)(const void *context, const char *text),
			    const void *context)
{
	struct text_memo *memo = reader->memo = reader->memo ?: NEW(struct text_memo);
	uint64_t call = ++memo->call;
	for (size_t i = 0, count = reader->count; i < count; i++) {
		int64_t text = values->integers[i] & -(int64_t)!value_is_null(values, i);
		__auto_type slot = &memo->slots[text * 0x9e3779b97f4a7c15 >> (64 - MEMO_BITS)];
		if (unlikely(slot->text != text || slot->call != call)) {
			slot->text = text;
			slot->call = call;
			slot->result = text ? map(context, value_text(text)) : 0;
		}
		values->integers[i] = slot->result;
	}
}

static int64_t admit(const void *formula, const char *text)
{
	const struct formula *test = formula;
	return test->admits(test->context, text);
}

static void spell_out_nulls(const struct block_reader *reader, struct values *values)
{
	if (!values->has_nulls)
		memset(values->nulls, 0, reader->count);
	values->has_nulls = true;
}

/* These give whether SQLite's result would differ. Their operands are of no account where null. */
static bool combine_integers(const struct block_reader *reader, enum formula_op op,
			     struct values *left, const struct values *right)
{
	int64_t *a = left->integers;
	const int64_t *b = right->integers;
	bool overflows = false;
	if (op == FORMULA_ADD) {
		FOR_ROWS(reader)
			overflows |= __builtin_add_overflow(a[i], b[i], &a[i]);
	} else if (op == FORMULA_SUBTRACT) {
		FOR_ROWS(reader)
			overflows |= __builtin_sub_overflow(a[i], b[i], &a[i]);
	} else if (op == FORMULA_MULTIPLY) {
		FOR_ROWS(reader)
			overflows |= __builtin_mul_overflow(a[i], b[i], &a[i]);
	} else if (op == FORMULA_BIT_AND) {
		FOR_ROWS(reader)
			a[i] &= b[i];
	} else if (op == FORMULA_LESS) {
		FOR_ROWS(reader)
			a[i] = a[i] < b[i];
	} else if (op == FORMULA_EQUAL) {
		FOR_ROWS(reader)
			a[i] = a[i] == b[i];
	} else {
		FOR_ROWS(reader) {
			if (unlikely(!b[i])) {
				spell_out_nulls(reader, left);
				left->nulls[i] = true;
			} else if (unlikely(a[i] == INT64_MIN)) {
				overflows = true;
			} else {
				a[i] = op == FORMULA_DIVIDE ? a[i] / b[i] : a[i] % b[i];
			}
		}
	}
	return overflows;
}

static bool combine_reals(const struct block_reader *reader, enum formula_op op,
			  struct values *left, const struct values *right)
{
	bool is_odd = false;
	FOR_ROWS(reader) {
		double a = left->reals[i], b = right->reals[i];
		if (op == FORMULA_LESS || op == FORMULA_EQUAL) {
			left->integers[i] = op == FORMULA_LESS ? a < b : a == b;
		} else if (op == FORMULA_DIVIDE && unlikely(b == 0)) {
			spell_out_nulls(reader, left);
			left->nulls[i] = true;
		} else {
			left->reals[i] = op == FORMULA_DIVIDE	  ? a / b
					 : op == FORMULA_MULTIPLY ? a * b
					 : op == FORMULA_ADD	  ? a + b
								  : a - b;
			is_odd |= isnan(left->reals[i]);
		}
	}
	return is_odd;
}

static void combine(struct block_reader *reader, enum formula_op op, enum cell_type type,
		    struct values *left, const struct values *right)
{
	if (right->has_nulls) {
		spell_out_nulls(reader, left);
		FOR_ROWS(reader)
			left->nulls[i] |= right->nulls[i];
	}
	reader->is_inexact |= type == CELL_REAL ? combine_reals(reader, op, left, right)
						: combine_integers(reader, op, left, right);
}

/* One true operand decides an OR, and one false one an AND, even if the other is null. */
static void combine_truths(const struct block_reader *reader, bool decisive, struct values *left,
			   struct values *right)
{
	bool has_nulls = left->has_nulls || right->has_nulls;
	spell_out_nulls(reader, left);
	spell_out_nulls(reader, right);
	FOR_ROWS(reader) {
		bool is_decided = (((left->integers[i] != 0) == decisive) & !left->nulls[i]) |
				  (((right->integers[i] != 0) == decisive) & !right->nulls[i]);
		left->integers[i] = is_decided == decisive;
		left->nulls[i] = (left->nulls[i] | right->nulls[i]) & !is_decided;
	}
	left->has_nulls = has_nulls;
}

static void choose(const struct block_reader *reader, struct values *test, struct values *yes,
		   struct values *no)
{
	bool has_nulls = yes->has_nulls || no->has_nulls;
	spell_out_nulls(reader, test);
	spell_out_nulls(reader, yes);
	spell_out_nulls(reader, no);
	FOR_ROWS(reader) {
		const struct values *chosen =
			((test->integers[i] != 0) & !test->nulls[i]) ? yes : no;
		test->integers[i] = chosen->integers[i];
		test->nulls[i] = chosen->nulls[i];
	}
	test->has_nulls = has_nulls;
}

static void convert(struct block_reader *reader, enum formula_op op, struct values *values)
{
	bool is_odd = false;
	FOR_ROWS(reader) {
		if (op == FORMULA_TO_INTEGER) {
			bool fits = fabs(values->reals[i]) < 0x1p63;
			values->integers[i] = fits ? (int64_t)values->reals[i] : 0;
			is_odd |= !fits;
		} else {
			int64_t integer = values->integers[i];
			is_odd |= (integer > EXACT_IN_DOUBLE) | (integer < -EXACT_IN_DOUBLE);
			values->reals[i] = (double)integer;
		}
	}
	reader->is_inexact |= is_odd && op != FORMULA_TO_REAL;
}

static void test_range(const struct block_reader *reader, struct zone range, struct values *values)
{
	FOR_ROWS(reader)
		values->integers[i] =
			(values->integers[i] >= range.least) & (values->integers[i] <= range.most);
}

static void fill(const struct block_reader *reader, struct cell constant, struct values *out)
{
	FOR_ROWS(reader)
		out->integers[i] = constant.integer;
	out->has_nulls = constant.type == CELL_NULL;
	if (out->has_nulls)
		memset(out->nulls, true, reader->count);
}

struct values *block_reader_compute(struct block_reader *reader, const struct formula *formula,
				    size_t level)
{
	struct values *out = values_at(reader, level), *operands[3] = { out, out, out };
	enum cell_type operand_type = CELL_NULL;
	for (size_t i = 0; i < ARRAY_SIZE(operands) && formula->operands[i]; i++) {
		operands[i] = block_reader_compute(reader, formula->operands[i], level + i);
		operand_type = formula->operands[i]->type;
	}
	switch (formula->op) {
	case FORMULA_COLUMN:
		read_column(reader, formula->column, out, values_at(reader, level + 1));
		break;
	case FORMULA_CONSTANT:
		fill(reader, formula->constant, out);
		break;
	case FORMULA_TO_INTEGER:
	case FORMULA_TO_REAL:
	case FORMULA_TO_EXACT_REAL:
		convert(reader, formula->op, out);
		break;
	case FORMULA_IN_RANGE:
		test_range(reader, formula->range, out);
		break;
	case FORMULA_ADMITS:
		block_reader_map_texts(reader, out, admit, formula);
		break;
	case FORMULA_IS_NULL:
		FOR_ROWS(reader)
			out->integers[i] = value_is_null(out, i);
		out->has_nulls = false;
		break;
	case FORMULA_AND:
	case FORMULA_OR:
		combine_truths(reader, formula->op == FORMULA_OR, out, operands[1]);
		break;
	case FORMULA_CHOOSE:
		choose(reader, out, operands[1], operands[2]);
		break;
	default:
		combine(reader, formula->op, operand_type, out, operands[1]);
	}
	return out;
}

static void keep_true(struct block_reader *reader, const struct values *truths)
{
	size_t kept = 0;
	FOR_ROWS(reader) {
		reader->rows[kept] = reader->rows[i];
		kept += (truths->integers[i] != 0) & !value_is_null(truths, i);
	}
	reader->count = kept;
}

void block_reader_narrow(struct block_reader *reader, const struct formula *condition)
{
	if (!reader->count)
		return;
	bool was_inexact = reader->is_inexact;
	reader->is_inexact = false;
	const struct values *truths = block_reader_compute(reader, condition, 0);
	if (!reader->is_inexact)
		keep_true(reader, truths);
	reader->is_inexact |= was_inexact;
}

static bool may_be_true(const struct source *source, const struct formula *condition,
			const struct index_entry *entry)
{
	const struct formula *const *operands = condition->operands;
	struct zone zone;
	if (condition->op == FORMULA_AND)
		return may_be_true(source, operands[0], entry) &&
		       may_be_true(source, operands[1], entry);
	if (condition->op == FORMULA_OR)
		return may_be_true(source, operands[0], entry) ||
		       may_be_true(source, operands[1], entry);
	if (condition->op == FORMULA_IS_NULL)
		return source_may_be_null(source, operands[0], entry);
	return condition->op != FORMULA_IN_RANGE ||
	       !source_bounds(source, operands[0], entry, &zone) ||
	       MAX(zone.least, condition->range.least) <= MIN(zone.most, condition->range.most);
}

bool source_may_match(const struct source *source, const formula_vector *conditions,
		      const struct index_entry *entry)
{
	vector_foreach(condition, conditions)
		if (!may_be_true(source, *condition, entry))
			return false;
	return true;
}

void block_reader_open(struct block_reader *reader, size_t block)
{
	trim_decodings(reader);
	reader->block = table_cursor_open_block(reader->cursor, block);
	reader->count = 0;
}

void block_reader_choose(struct block_reader *reader, const formula_vector *conditions)
{
	reader->count = reader->block->count;
	for (int row = 0; row < BLOCK_ROWS; row++)
		reader->rows[row] = row;
	vector_foreach(condition, conditions)
		block_reader_narrow(reader, *condition);
	if (read_membership(reader, values_at(reader, 0), values_at(reader, 1)))
		keep_true(reader, values_at(reader, 0));
}
