/* From a value's type to its field: TRACELIGHT__DESCRIBE_VALUE and TRACELIGHT__PUT_VALUE. */
#ifndef TRACELIGHT_DETAIL_VALUES_H
#define TRACELIGHT_DETAIL_VALUES_H
#pragma GCC system_header

#include <tracelight/detail/slots.h>

/* A kind is a shape, a size and flags, a byte each. Numbers are widened to 64 bits. */
#define TRACELIGHT__KIND(shape, size, flags) (TRACELIGHT_ABI_##shape | (size) << 8 | (flags) << 16)
#define TRACELIGHT__KIND_SIGNED TRACELIGHT__KIND(INTEGER, 8, TRACELIGHT_ABI_SIGNED)
#define TRACELIGHT__KIND_UNSIGNED TRACELIGHT__KIND(INTEGER, 8, 0)
#define TRACELIGHT__KIND_POINTER TRACELIGHT__KIND(INTEGER, 8, TRACELIGHT_ABI_HEX)
#define TRACELIGHT__KIND_FLOAT TRACELIGHT__KIND(FLOAT, 8, 0)
#define TRACELIGHT__KIND_STRING TRACELIGHT__KIND(STRING, 1, 0)

#define TRACELIGHT__DESCRIBE_VALUE(name, ...)           \
	{ #name,                                        \
	  TRACELIGHT__KIND_OF(__VA_ARGS__) & 0xff,      \
	  TRACELIGHT__KIND_OF(__VA_ARGS__) >> 8 & 0xff, \
	  TRACELIGHT__KIND_OF(__VA_ARGS__) >> 16,       \
	  0,                                            \
	  NULL },

TRACELIGHT__INLINE void tracelight__put_signed(struct tracelight__cursor *at, int64_t value)
{
	tracelight__put_integer(at, (uint64_t)value, 8);
}

TRACELIGHT__INLINE void tracelight__put_unsigned(struct tracelight__cursor *at, uint64_t value)
{
	tracelight__put_integer(at, value, 8);
}

TRACELIGHT__INLINE void tracelight__put_pointer(struct tracelight__cursor *at,
						const volatile void *value)
{
	tracelight__put_integer(at, (uintptr_t)value, 8);
}

TRACELIGHT__INLINE void tracelight__put_double(struct tracelight__cursor *at, double value)
{
	tracelight__put_float(at, value, 8);
}

#ifndef __cplusplus

/* Arithmetic turns bit fields, enumerations and small integers into types that _Generic knows. */
#define TRACELIGHT__CHOOSE(value, is_signed, is_unsigned, is_float, is_string, is_pointer) \
	_Generic(1 ? (value) : (value),                                                   \
		int : is_signed,                                                          \
		long : is_signed,                                                         \
		long long : is_signed,                                                    \
		unsigned : is_unsigned,                                                   \
		unsigned long : is_unsigned,                                              \
		unsigned long long : is_unsigned,                                         \
		float : is_float,                                                         \
		double : is_float,                                                        \
		long double : is_float,                                                   \
		char * : is_string,                                                       \
		const char * : is_string,                                                 \
		default : __builtin_choose_expr(TRACELIGHT__IS_INTEGER(value), is_signed, is_pointer))
#define TRACELIGHT__IS_INTEGER(value) (__builtin_classify_type(value) == __builtin_classify_type(0))

#define TRACELIGHT__KIND_OF(...)                                                              \
	TRACELIGHT__CHOOSE((__VA_ARGS__), TRACELIGHT__KIND_SIGNED, TRACELIGHT__KIND_UNSIGNED, \
			   TRACELIGHT__KIND_FLOAT, TRACELIGHT__KIND_STRING,                   \
			   TRACELIGHT__KIND_POINTER)
#define TRACELIGHT__PUT_VALUE(name, ...)                                                    \
	TRACELIGHT__CHOOSE((__VA_ARGS__), tracelight__put_signed, tracelight__put_unsigned, \
			   tracelight__put_double, tracelight__put_string,                  \
			   tracelight__put_pointer)                                         \
	(&tracelight__at, (__VA_ARGS__)),

#else

extern "C++" {
#include <type_traits>

template <int kind> using tracelight__kind = std::integral_constant<int, kind>;
template <bool condition, int kind>
using tracelight__kind_if = typename std::enable_if<condition, tracelight__kind<kind>>::type;

/* The result type of each overload is the kind of field that it lays out. */
#define TRACELIGHT__OVERLOAD(result, parameter, call)                                      \
	TRACELIGHT__INLINE auto tracelight__put(tracelight__cursor *at, parameter)->result \
	{                                                                                  \
		call;                                                                      \
		return {};                                                                 \
	}
#define TRACELIGHT__KIND_IF(condition, kind) \
	tracelight__kind_if<(condition), TRACELIGHT__KIND_##kind>

template <class T>
TRACELIGHT__OVERLOAD(TRACELIGHT__KIND_IF(std::is_unsigned<T>::value, UNSIGNED), T value,
		     tracelight__put_unsigned(at, value))
template <class T>
TRACELIGHT__OVERLOAD(TRACELIGHT__KIND_IF(std::is_enum<T>::value || (std::is_integral<T>::value &&
								    std::is_signed<T>::value),
					 SIGNED),
		     T value, tracelight__put_signed(at, static_cast<int64_t>(value)))
template <class T>
TRACELIGHT__OVERLOAD(TRACELIGHT__KIND_IF(std::is_floating_point<T>::value, FLOAT), T value,
		     tracelight__put_double(at, static_cast<double>(value)))
template <class T>
TRACELIGHT__OVERLOAD(TRACELIGHT__KIND_IF(sizeof(typename T::traits_type::char_type) == 1, STRING),
		     const T &value, tracelight__put_piece(at, value.data(), value.size()))
TRACELIGHT__OVERLOAD(tracelight__kind<TRACELIGHT__KIND_STRING>, const char *value,
		     tracelight__put_string(at, value))
	TRACELIGHT__OVERLOAD(tracelight__kind<TRACELIGHT__KIND_POINTER>, const volatile void *value,
			     tracelight__put_pointer(at, value))
}

#define TRACELIGHT__KIND_OF(...) decltype(tracelight__put(nullptr, (__VA_ARGS__)))::value
#define TRACELIGHT__PUT_VALUE(name, ...) (void)tracelight__put(&tracelight__at, (__VA_ARGS__)),

#endif

#endif
