/* The allocator's events, under LTTng's names. The stack is ours, and comes last. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER lttng_ust_libc
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "inprocess/preload/heap/libc_provider.h"

#if !defined(LIBC_PROVIDER_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define LIBC_PROVIDER_H

#include <lttng/tracepoint.h>

// clang-format off
TRACEPOINT_EVENT(lttng_ust_libc, malloc, TP_ARGS(size_t, size, void *, ptr, uint64_t, stack),
	TP_FIELDS(
		ctf_integer(size_t, size, size)
		ctf_integer_hex(uintptr_t, ptr, (uintptr_t)ptr)
		ctf_integer(uint64_t, stack, stack)
	))

TRACEPOINT_EVENT(lttng_ust_libc, free, TP_ARGS(void *, ptr),
	TP_FIELDS(ctf_integer_hex(uintptr_t, ptr, (uintptr_t)ptr)))

TRACEPOINT_EVENT(lttng_ust_libc, calloc,
	TP_ARGS(size_t, nmemb, size_t, size, void *, ptr, uint64_t, stack),
	TP_FIELDS(
		ctf_integer(size_t, nmemb, nmemb)
		ctf_integer(size_t, size, size)
		ctf_integer_hex(uintptr_t, ptr, (uintptr_t)ptr)
		ctf_integer(uint64_t, stack, stack)
	))

TRACEPOINT_EVENT(lttng_ust_libc, realloc,
	TP_ARGS(uintptr_t, in_ptr, size_t, size, void *, ptr, uint64_t, stack),
	TP_FIELDS(
		ctf_integer_hex(uintptr_t, in_ptr, in_ptr)
		ctf_integer(size_t, size, size)
		ctf_integer_hex(uintptr_t, ptr, (uintptr_t)ptr)
		ctf_integer(uint64_t, stack, stack)
	))

TRACEPOINT_EVENT(lttng_ust_libc, memalign,
	TP_ARGS(size_t, alignment, size_t, size, void *, ptr, uint64_t, stack),
	TP_FIELDS(
		ctf_integer(size_t, alignment, alignment)
		ctf_integer(size_t, size, size)
		ctf_integer_hex(uintptr_t, ptr, (uintptr_t)ptr)
		ctf_integer(uint64_t, stack, stack)
	))

TRACEPOINT_EVENT(lttng_ust_libc, posix_memalign,
	TP_ARGS(void *, out_ptr, size_t, alignment, size_t, size, int, result, uint64_t, stack),
	TP_FIELDS(
		ctf_integer_hex(uintptr_t, out_ptr, (uintptr_t)out_ptr)
		ctf_integer(size_t, alignment, alignment)
		ctf_integer(size_t, size, size)
		ctf_integer(int, result, result)
		ctf_integer(uint64_t, stack, stack)
	))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
