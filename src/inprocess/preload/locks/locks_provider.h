/* The lock helper's events. Each with a duration is written when that is over. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER locks
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "inprocess/preload/locks/locks_provider.h"

#if !defined(LOCKS_PROVIDER_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define LOCKS_PROVIDER_H

#include "base/os/clock.h"
#include "trace/instruments/lock_kind.h"

#include <lttng/tracepoint.h>

// clang-format off
TRACEPOINT_ENUM(locks, kind, TP_ENUM_VALUES(
	ctf_enum_value("mutex", LOCK_MUTEX)
	ctf_enum_value("rwlock", LOCK_RWLOCK)
	ctf_enum_value("condition", LOCK_CONDITION)
	ctf_enum_value("semaphore", LOCK_SEMAPHORE)
))

TRACEPOINT_EVENT(locks, block,
	TP_ARGS(const void *, lock, enum lock_kind, kind, uint64_t, name_id, int, holder, uint64_t, stack),
	TP_FIELDS(
		ctf_integer_hex(uintptr_t, lock, (uintptr_t)lock)
		ctf_enum(locks, kind, uint32_t, kind, kind)
		ctf_integer(uint64_t, name_id, name_id)
		ctf_integer(int32_t, holder, holder)
		ctf_integer(uint64_t, stack, stack)
	))

#define STRETCH_ARGS TP_ARGS(const void *, lock, uint64_t, since_ns, uint64_t, stack)

TRACEPOINT_EVENT_CLASS(locks, stretch, STRETCH_ARGS,
	TP_FIELDS(
		ctf_integer_hex(uintptr_t, lock, (uintptr_t)lock)
		ctf_integer(uint64_t, since_ns, since_ns)
		ctf_integer(uint64_t, duration_ns, monotonic_ns() - since_ns)
		ctf_integer(uint64_t, stack, stack)
	))

TRACEPOINT_EVENT_INSTANCE(locks, stretch, wait, STRETCH_ARGS)
TRACEPOINT_EVENT_INSTANCE(locks, stretch, idle, STRETCH_ARGS)
TRACEPOINT_EVENT_INSTANCE(locks, stretch, hold, STRETCH_ARGS)
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
