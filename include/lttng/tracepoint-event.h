/*
 * The last line of a provider header. In the file that creates the probes, it reads that header
 * twice more: for the enumerations, then for the events that may use them.
 */
#if (defined(LTTNG_UST_TRACEPOINT_CREATE_PROBES) || defined(TRACEPOINT_CREATE_PROBES)) && \
	!defined(TRACELIGHT__CREATING_PROBES)

#include <lttng/tracepoint.h>

#define TRACELIGHT__CREATING_PROBES
#pragma push_macro("LTTNG_UST_TRACEPOINT_CREATE_PROBES")
#pragma push_macro("TRACEPOINT_CREATE_PROBES")
#undef LTTNG_UST_TRACEPOINT_CREATE_PROBES
#undef TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ
#define TRACEPOINT_HEADER_MULTI_READ

#ifdef LTTNG_UST_TRACEPOINT_INCLUDE
#define TRACELIGHT__PROVIDER_HEADER LTTNG_UST_TRACEPOINT_INCLUDE
#else
#define TRACELIGHT__PROVIDER_HEADER TRACEPOINT_INCLUDE
#endif

#if defined(LTTNG_UST_TP_IP_PARAM)
#define TRACELIGHT__CALLER LTTNG_UST_TP_IP_PARAM
#elif defined(TP_IP_PARAM)
#define TRACELIGHT__CALLER TP_IP_PARAM
#else
#define TRACELIGHT__CALLER tracelight__caller ? tracelight__caller : __builtin_return_address(0)
#endif

/* A field's value is cast to its type, whatever the two are. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wcast-qual"
#pragma GCC diagnostic ignored "-Wignored-qualifiers"
#pragma GCC diagnostic ignored "-Wint-to-pointer-cast"
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wnarrowing"
#else
#pragma GCC diagnostic ignored "-Wpointer-to-int-cast"
#endif

#undef TRACELIGHT__LABELS
#undef TRACELIGHT__INSTANCE
#define TRACELIGHT__LABELS TRACELIGHT__DEFINE_LABELS
#define TRACELIGHT__INSTANCE(...)
#include TRACELIGHT__PROVIDER_HEADER

#undef TRACELIGHT__LABELS
#undef TRACELIGHT__CLASS
#undef TRACELIGHT__OPTIONAL
#undef TRACELIGHT__INSTANCE
#define TRACELIGHT__LABELS(...)
#define TRACELIGHT__CLASS TRACELIGHT__DEFINE_CLASS
#define TRACELIGHT__OPTIONAL TRACELIGHT__DEFINE_OPTIONAL
#define TRACELIGHT__INSTANCE(class_provider, class_name, provider, name, ...) \
	TRACELIGHT__DEFINE_EVENT(class_provider, class_name, provider, name)
#include TRACELIGHT__PROVIDER_HEADER // NOLINT(readability-duplicate-include)

#pragma GCC diagnostic pop

#undef TRACELIGHT__CALLER
#undef TRACELIGHT__PROVIDER_HEADER
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#undef TRACEPOINT_INCLUDE
#undef LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ
#undef TRACEPOINT_HEADER_MULTI_READ
#pragma pop_macro("LTTNG_UST_TRACEPOINT_CREATE_PROBES")
#pragma pop_macro("TRACEPOINT_CREATE_PROBES")
#undef TRACELIGHT__CREATING_PROBES
#include <tracelight/detail/role.h>

#endif
