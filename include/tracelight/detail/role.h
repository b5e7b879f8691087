/*
 * Chooses what a provider header's declarations turn into the first time that it is read, by the
 * role (see provider.h) that the including file has asked for. It is included many times.
 */
#pragma GCC system_header

#undef TRACELIGHT__SITE_VISIBILITY
#ifdef LTTNG_UST_TRACEPOINT_HIDDEN_DEFINITION
#define TRACELIGHT__SITE_VISIBILITY TRACELIGHT__HIDDEN
#else
#define TRACELIGHT__SITE_VISIBILITY TRACELIGHT_ABI_PUBLIC
#endif

#undef TRACELIGHT__PROVIDER_VISIBILITY
#ifdef LTTNG_UST_TRACEPOINT_PROVIDER_HIDDEN_DEFINITION
#define TRACELIGHT__PROVIDER_VISIBILITY TRACELIGHT__HIDDEN
#else
#define TRACELIGHT__PROVIDER_VISIBILITY TRACELIGHT_ABI_PUBLIC
#endif

#undef TRACELIGHT__ROLE
#if !defined(LTTNG_UST_TRACEPOINT_DEFINE) && !defined(TRACEPOINT_DEFINE)
#define TRACELIGHT__ROLE(...)
#elif defined(LTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE) || \
	defined(TRACEPOINT_PROBE_DYNAMIC_LINKAGE)
#define TRACELIGHT__ROLE TRACELIGHT__DEFINE_LINKED_SITE
#else
#define TRACELIGHT__ROLE TRACELIGHT__DEFINE_SITE
#endif

#undef TRACELIGHT__LABELS
#undef TRACELIGHT__CLASS
#undef TRACELIGHT__OPTIONAL
#undef TRACELIGHT__INSTANCE
#define TRACELIGHT__LABELS(...)
#define TRACELIGHT__CLASS(...)
#define TRACELIGHT__OPTIONAL(...)
#define TRACELIGHT__INSTANCE(class_provider, class_name, provider, name, ...) \
	TRACELIGHT__DECLARE_CALL(provider, name, __VA_ARGS__)                 \
	TRACELIGHT__ROLE(provider, name, __VA_ARGS__)
