/* The enable check and the laying out of fields, shared by every family of macros. */
#ifndef TRACELIGHT_DETAIL_SLOTS_H
#define TRACELIGHT_DETAIL_SLOTS_H
#pragma GCC system_header

#include <string.h>
#include <tracelight/detail/abi.h>

#define TRACELIGHT__INLINE \
	static __inline__ __attribute__((always_inline, unused, no_instrument_function))
#define TRACELIGHT__HIDDEN __attribute__((visibility("hidden")))

/* Before and after the program's own constructors and destructors, so that those can trace. */
#define TRACELIGHT__AT_LOAD __attribute__((constructor(101), no_instrument_function))
#define TRACELIGHT__AT_UNLOAD __attribute__((destructor(101), no_instrument_function))

#define TRACELIGHT__JOIN(a, b) TRACELIGHT__JOIN_(a, b)
#define TRACELIGHT__JOIN_(a, b) a##b
#define TRACELIGHT__TEXT(...) TRACELIGHT__TEXT_(__VA_ARGS__)
#define TRACELIGHT__TEXT_(...) #__VA_ARGS__

/* How many arguments there are, from 1 to 32. None counts as 1. */
#define TRACELIGHT__COUNT(...)                                                                  \
	TRACELIGHT__COUNT_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, \
			   18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define TRACELIGHT__COUNT_(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, \
			   a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30,  \
			   a31, a32, count, ...)                                                  \
	count

#ifdef __cplusplus
#define TRACELIGHT__STATIC_ASSERT static_assert
#else
#define TRACELIGHT__STATIC_ASSERT __extension__ _Static_assert
#endif
#define TRACELIGHT__CHECK_NAME(name) \
	TRACELIGHT__STATIC_ASSERT(sizeof(name) <= 256, "an event's name has at most 255 bytes");

/* Where `enabled` points until the library has seen an event. */
static const uint32_t tracelight__off __attribute__((unused)) = 0;

#define TRACELIGHT__FLAG(enabled) \
	__atomic_load_n(__atomic_load_n(&(enabled), __ATOMIC_RELAXED), __ATOMIC_RELAXED)
#define TRACELIGHT__IS_ON(enabled) __builtin_expect(TRACELIGHT__FLAG(enabled) != 0, 0)

/* Keeps the call before it from becoming a jump, which would hide the caller's address. */
#define TRACELIGHT__KEEP_CALLER() __asm__ __volatile__("")

#define TRACELIGHT__BUILTIN(builtin, call)                                 \
	do {                                                               \
		if (TRACELIGHT__IS_ON(tracelight_abi_builtins[builtin])) { \
			call;                                              \
			TRACELIGHT__KEEP_CALLER();                         \
		}                                                          \
	} while (0)

/*
 * The compiler sees through the cursor, and is left with plain stores. They are of whole words, as
 * the library's loads are: a load that spans two recent stores would stall.
 */
struct tracelight__cursor {
	uint64_t *word;
	uint64_t bits; /* what *word holds so far */
	unsigned used; /* bytes of it */
	struct tracelight_abi_piece *piece;
};

/* Room for the caller and `count` fields, of which a sequence takes the most: 12 bytes. */
#define TRACELIGHT__DECLARE_SLOTS(count)                                                     \
	uint64_t tracelight__slots[1 + (12 * (count) + 7 + TRACELIGHT_ABI_SLOTS_SLACK) / 8]; \
	struct tracelight_abi_piece tracelight__pieces[(count) + 1];                         \
	struct tracelight__cursor tracelight__at = { tracelight__slots, 0, 0, tracelight__pieces }

#define TRACELIGHT__IS_FILTERED(event) \
	__builtin_expect((TRACELIGHT__FLAG((event)->enabled) & TRACELIGHT_ABI_FILTERED) != 0, 0)

TRACELIGHT__INLINE void tracelight__emit(struct tracelight_abi_event *event, int is_filtered,
					 void *slots, struct tracelight_abi_piece *pieces)
{
	/* Hides from the compiler that parts of the buffers are rightly left unset. */
	__asm__("" : "+r"(slots), "+r"(pieces));
	if (is_filtered)
		tracelight_abi_emit_filtered(event, slots, pieces);
	else
		tracelight_abi_emit(event, slots, pieces);
}

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Tracelight supports only little-endian processors"
#endif

TRACELIGHT__INLINE void tracelight__put_integer(struct tracelight__cursor *at, uint64_t value,
						size_t size)
{
	if (size < 8)
		value &= ((uint64_t)1 << 8 * size) - 1;
	*at->word = at->bits |= value << 8 * at->used;
	if (at->used + size >= 8) {
		at->bits = at->used ? value >> (64 - 8 * at->used) : 0;
		at->word++;
		if (at->used + size > 8)
			*at->word = at->bits;
	}
	at->used = (unsigned)(at->used + size) % 8;
}

TRACELIGHT__INLINE void tracelight__put_float(struct tracelight__cursor *at, double value,
					      size_t size)
{
	float single = (float)value;
	uint32_t single_bits;
	uint64_t bits;
	__builtin_memcpy(&single_bits, &single, sizeof(single));
	__builtin_memcpy(&bits, &value, sizeof(value));
	tracelight__put_integer(at, size == 4 ? single_bits : bits, size == 4 ? 4 : 8);
}

TRACELIGHT__INLINE void tracelight__put_piece(struct tracelight__cursor *at, const void *bytes,
					      size_t size)
{
	tracelight__put_integer(at, size, sizeof(uint32_t));
	at->piece->bytes = bytes;
	at->piece->size = size;
	at->piece++;
}

TRACELIGHT__INLINE void tracelight__put_string(struct tracelight__cursor *at, const char *string)
{
	const char *text = string ? string : "(null)";
	tracelight__put_piece(at, text, __builtin_strlen(text));
}

TRACELIGHT__INLINE void tracelight__put_array(struct tracelight__cursor *at, const void *elements,
					      uint64_t count, size_t element_size, int flags)
{
	/* Too many for any buffer: the library counts the event as lost without reading it. */
	size_t size = count > UINT32_MAX ? UINT32_MAX : (size_t)count * element_size;
	if (flags & TRACELIGHT_ABI_TEXT && size && size != UINT32_MAX) {
		const char *end = (const char *)memchr(elements, 0, size);
		size = end ? (size_t)(end - (const char *)elements) : size;
	}
	tracelight__put_piece(at, elements, size);
}

TRACELIGHT__INLINE void tracelight__put_sequence(struct tracelight__cursor *at,
						 const void *elements, uint64_t count,
						 size_t count_size, size_t element_size, int flags)
{
	tracelight__put_integer(at, count, count_size);
	tracelight__put_array(at, elements, count, element_size, flags);
}

#endif
