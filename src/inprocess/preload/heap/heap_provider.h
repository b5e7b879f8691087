/* The heap helper's events that LTTng has no name for. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER heap
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "inprocess/preload/heap/heap_provider.h"

#if !defined(HEAP_PROVIDER_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define HEAP_PROVIDER_H

#include <lttng/tracepoint.h>

// clang-format off
TRACEPOINT_EVENT(heap, usage, TP_ARGS(uint64_t, in_use_bytes, uint64_t, data_segment_bytes),
	TP_FIELDS(
		ctf_integer(uint64_t, in_use_bytes, in_use_bytes)
		ctf_integer(uint64_t, data_segment_bytes, data_segment_bytes)
	))

TRACEPOINT_EVENT(heap, child_killed, TP_ARGS(int, pid),
	TP_FIELDS(
		ctf_integer(int, pid, pid)
	))

TRACEPOINT_EVENT(heap, mmap, TP_ARGS(size_t, size, void *, ptr, uint64_t, stack),
	TP_FIELDS(
		ctf_integer(size_t, size, size)
		ctf_integer_hex(uintptr_t, ptr, (uintptr_t)ptr)
		ctf_integer(uint64_t, stack, stack)
	))

TRACEPOINT_EVENT(heap, munmap, TP_ARGS(size_t, size, void *, ptr),
	TP_FIELDS(
		ctf_integer(size_t, size, size)
		ctf_integer_hex(uintptr_t, ptr, (uintptr_t)ptr)
	))

TRACEPOINT_EVENT(heap, mremap,
	TP_ARGS(void *, in_ptr, size_t, in_size, size_t, size, void *, ptr, uint64_t, stack),
	TP_FIELDS(
		ctf_integer_hex(uintptr_t, in_ptr, (uintptr_t)in_ptr)
		ctf_integer(size_t, in_size, in_size)
		ctf_integer(size_t, size, size)
		ctf_integer_hex(uintptr_t, ptr, (uintptr_t)ptr)
		ctf_integer(uint64_t, stack, stack)
	))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
