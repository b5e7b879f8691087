#include "record/dlang/type.h"

#define INTEGER(name, bytes, has_sign)                                                             \
	{                                                                                          \
		TYPE_INTEGER, name, .size = (bytes), .alignment = (bytes), .is_signed = (has_sign) \
	}
#define POINTER(name, to)                                                      \
	{                                                                      \
		TYPE_POINTER, name, .size = 8, .alignment = 8, .element = (to) \
	}

/* Keeps the names of types such as `int ********` short. */
#define NAME_SHOWN 60

const struct type type_void = { TYPE_VOID, .name = "void" };
const struct type type_string = { TYPE_STRING, .name = "string" };
const struct type type_char = INTEGER("char", 1, true);
const struct type type_short = INTEGER("short", 2, true);
const struct type type_int = INTEGER("int", 4, true);
const struct type type_long = INTEGER("long", 8, true);
const struct type type_uchar = INTEGER("unsigned char", 1, false);
const struct type type_ushort = INTEGER("unsigned short", 2, false);
const struct type type_uint = INTEGER("unsigned int", 4, false);
const struct type type_ulong = INTEGER("unsigned long", 8, false);
const struct type type_void_pointer = POINTER("void *", &type_void);

const struct type *type_integer(uint32_t size, bool is_signed)
{
	static const struct type *const types[][2] = {
		{ &type_uchar, &type_char },
		{ &type_ushort, &type_short },
		{ &type_uint, &type_int },
		{ &type_ulong, &type_long },
	};
	return types[__builtin_ctz(size)][is_signed];
}

const struct type *type_pointer_to(struct arena *arena, const struct type *element)
{
	struct type pointer =
		POINTER(arena_printf(arena, "%.*s *", NAME_SHOWN, element->name), element);
	return arena_copy(arena, &pointer, sizeof(pointer));
}

const struct type *type_promoted(const struct type *type)
{
	return type->kind != TYPE_INTEGER   ? &type_ulong
	       : type->size < type_int.size ? &type_int
					    : type;
}

const struct type *type_common(const struct type *left, const struct type *right)
{
	left = type_promoted(left);
	right = type_promoted(right);
	if (left->size != right->size)
		return left->size > right->size ? left : right;
	return left->is_signed ? right : left;
}

uint64_t type_wrap(const struct type *type, uint64_t number)
{
	int spare_bits = type->kind == TYPE_INTEGER ? 64 - 8 * type->size : 0;
	number <<= spare_bits;
	return type->is_signed ? (uint64_t)((int64_t)number >> spare_bits) : number >> spare_bits;
}
