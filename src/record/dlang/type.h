/* D's types. Integers and pointers are held in 64 bits, extended as their type says. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

enum type_kind {
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_POINTER,
	TYPE_STRING,
	/* The value of one of these three is its address. */
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_VIEW, /* of a kernel object, as with psinfo_t: its members are computed */
	/* These can only be printed, or be an aggregation's key. */
	TYPE_STACK,
	TYPE_SYMBOL,
};

enum symbol_style {
	SYMBOL_EXACT, /* module`function+offset */
	SYMBOL_FUNCTION,
	SYMBOL_MODULE,
};

struct member {
	const char *name;
	const struct type *type;
	uint32_t offset; /* in a view, an enum detail */
	/* Of a view's string: the runtime's function, and what part of that path is wanted. */
	const char *reader;
	uint32_t capacity; /* 0 for strsize */
	enum {
		WHOLE_TEXT,
		LAST_NAME,
		FOLDER_NAME
	} part;
};

struct type {
	enum type_kind kind;
	const char *name;
	uint32_t size; /* 0 if incomplete */
	uint32_t alignment;
	bool is_signed;
	bool is_user; /* of a stack or a symbol */
	enum symbol_style style;
	const struct type *element;   /* of a pointer or an array */
	const struct member *members; /* ending with one that has no name */
};

extern const struct type type_void, type_string, type_void_pointer;
extern const struct type type_char, type_short, type_int, type_long;
extern const struct type type_uchar, type_ushort, type_uint, type_ulong;

const struct type *type_integer(uint32_t size, bool is_signed);
const struct type *type_pointer_to(struct arena *arena, const struct type *element);

/** C's promotion of one integer, and its usual conversion of two. */
const struct type *type_promoted(const struct type *type);
const struct type *type_common(const struct type *left, const struct type *right);

/** The number as the type holds it. */
uint64_t type_wrap(const struct type *type, uint64_t number);

static inline bool type_is_scalar(const struct type *type)
{
	return type->kind == TYPE_INTEGER || type->kind == TYPE_POINTER;
}

static inline bool type_has_elements(const struct type *type)
{
	return type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY;
}

/** A string, or characters in memory, which pass for one. */
static inline bool type_is_text(const struct type *type)
{
	return type->kind == TYPE_STRING ||
	       (type_has_elements(type) && type->element == &type_char);
}

/** A view, or a pointer to one. */
static inline bool is_view(const struct type *type)
{
	return (type->kind == TYPE_POINTER ? type->element : type)->kind == TYPE_VIEW;
}
