/*
 * A formula is an expression over the columns of one stored table, which is worked out for a whole
 * block of rows at a time (block_reader.h). Unlike SQL's expressions, each has one type.
 */
#pragma once

#include "analysis/facts/store/table_format.h"
#include "analysis/sql/tables/cell.h"

enum formula_op {
	FORMULA_COLUMN,
	FORMULA_CONSTANT,

	/* The two operands of each of these have the same type, which is a number. */
	FORMULA_ADD,
	FORMULA_SUBTRACT,
	FORMULA_MULTIPLY,
	FORMULA_DIVIDE,
	FORMULA_REMAINDER, /* of integers */
	FORMULA_BIT_AND,   /* likewise */
	FORMULA_LESS,
	FORMULA_EQUAL,

	FORMULA_TO_INTEGER,
	FORMULA_TO_REAL,
	FORMULA_TO_EXACT_REAL, /* for a comparison, which must not round */

	FORMULA_IN_RANGE, /* of an integer */
	FORMULA_ADMITS,	  /* of a text */
	FORMULA_IS_NULL,
	FORMULA_AND,
	FORMULA_OR,
	FORMULA_CHOOSE, /* the second operand if the first is true, and otherwise the third */
};

struct formula {
	enum formula_op op;
	enum cell_type type;
	const struct formula *operands[3];
	union {
		int column;
		struct cell constant; /* a text ends with a NUL */
		struct zone range;    /* it is empty if its least is above its most */
		struct {
			bool (*admits)(void *context, const char *text); /* on any thread */
			void *context;
		};
	};
};

typedef VECTOR(const struct formula *) formula_vector;

/** Make one in an arena, from the rest as its initializer. */
#define FORMULA(arena, ...)                                                                \
	((const struct formula *)arena_copy(arena, &(struct formula){ .op = __VA_ARGS__ }, \
					    sizeof(struct formula)))

/** Whether both surely give the same values. */
bool formulas_are_same(const struct formula *a, const struct formula *b);

/** The columns that it reads. */
column_set formula_columns(const struct formula *formula);
column_set formulas_columns(const formula_vector *formulas);

/** The integers that compare so with a number or a null. `op` is SQLITE_INDEX_CONSTRAINT_... */
struct zone integers_that_compare(int op, struct cell number);
