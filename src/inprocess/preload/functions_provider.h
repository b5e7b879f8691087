/* The events of `record --functions`, under LTTng's names. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER lttng_ust_cyg_profile
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "inprocess/preload/functions_provider.h"

#if !defined(FUNCTIONS_PROVIDER_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define FUNCTIONS_PROVIDER_H

#include <lttng/tracepoint.h>

// clang-format off
TRACEPOINT_EVENT_CLASS(lttng_ust_cyg_profile, call, TP_ARGS(void *, function, void *, call_site),
	TP_FIELDS(
		ctf_integer_hex(uintptr_t, addr, (uintptr_t)function)
		ctf_integer_hex(uintptr_t, call_site, (uintptr_t)call_site)
	))

TRACEPOINT_EVENT_INSTANCE(lttng_ust_cyg_profile, call, func_entry, TP_ARGS(void *, function, void *, call_site))
TRACEPOINT_LOGLEVEL(lttng_ust_cyg_profile, func_entry, TRACE_DEBUG_FUNCTION)

TRACEPOINT_EVENT_INSTANCE(lttng_ust_cyg_profile, call, func_exit, TP_ARGS(void *, function, void *, call_site))
TRACEPOINT_LOGLEVEL(lttng_ust_cyg_profile, func_exit, TRACE_DEBUG_FUNCTION)
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
