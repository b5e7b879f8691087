#include "analysis/sql/columns/formula.h"

#include <math.h>
#include <sqlite3.h>

bool formulas_are_same(const struct formula *a, const struct formula *b)
{
	if (a == b || !a || !b || a->op != b->op || a->type != b->type)
		return a == b;
	for (size_t i = 0; i < ARRAY_SIZE(a->operands); i++)
		if (!formulas_are_same(a->operands[i], b->operands[i]))
			return false;
	switch (a->op) {
	case FORMULA_COLUMN:
		return a->column == b->column;
	case FORMULA_CONSTANT:
		return a->constant.type == b->constant.type &&
		       a->constant.integer == b->constant.integer;
	case FORMULA_IN_RANGE:
		return a->range.least == b->range.least && a->range.most == b->range.most;
	case FORMULA_ADMITS:
		return a->admits == b->admits && a->context == b->context;
	default:
		return true;
	}
}

column_set formula_columns(const struct formula *formula)
{
	column_set columns = formula->op == FORMULA_COLUMN ? column_bit(formula->column) : 0;
	for (size_t i = 0; i < ARRAY_SIZE(formula->operands) && formula->operands[i]; i++)
		columns |= formula_columns(formula->operands[i]);
	return columns;
}

column_set formulas_columns(const formula_vector *formulas)
{
	column_set columns = 0;
	vector_foreach(formula, formulas)
		columns |= formula_columns(*formula);
	return columns;
}

struct zone integers_that_compare(int op, struct cell number)
{
	const struct zone none = { INT64_MAX, INT64_MIN };
	if (number.type == CELL_NULL)
		return none;
	// These are the nearest integers at or below it, and at or above it.
	__int128 below = number.integer, above = below, least = INT64_MIN, most = INT64_MAX;
	if (number.type == CELL_REAL) {
		double real = fmax(fmin(number.real, 0x1p64), -0x1p64);
		below = (__int128)floor(real);
		above = (__int128)ceil(real);
	}
	if (op != SQLITE_INDEX_CONSTRAINT_LT && op != SQLITE_INDEX_CONSTRAINT_LE)
		least = MAX(least, op == SQLITE_INDEX_CONSTRAINT_GT ? below + 1 : above);
	if (op != SQLITE_INDEX_CONSTRAINT_GT && op != SQLITE_INDEX_CONSTRAINT_GE)
		most = MIN(most, op == SQLITE_INDEX_CONSTRAINT_LT ? above - 1 : below);
	return least <= most ? (struct zone){ (int64_t)least, (int64_t)most } : none;
}
