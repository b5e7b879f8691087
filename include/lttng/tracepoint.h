/* LTTng-UST's tracepoint API, for programs rebuilt against Tracelight. */
#ifndef TRACELIGHT_LTTNG_TRACEPOINT_H
#define TRACELIGHT_LTTNG_TRACEPOINT_H
#pragma GCC system_header

/* LTTng's header brings all of these in, and programs rely on that. */
#include <dlfcn.h>
#include <lttng/ust-urcu.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#include <lttng/tracepoint-fields.h>
#include <lttng/ust-version.h>
#include <tracelight/detail/provider.h>

#ifndef LTTNG_UST_COMPAT_API_VERSION
#define LTTNG_UST_COMPAT_API_VERSION 0
#endif
#define LTTNG_UST_COMPAT_API(version) (LTTNG_UST_COMPAT_API_VERSION <= (version))
#if LTTNG_UST_COMPAT_API(0)
#include <lttng/tracepoint-legacy.h>
#endif

enum {
	LTTNG_UST_TRACEPOINT_LOGLEVEL_EMERG,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_ALERT,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_CRIT,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_ERR,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_WARNING,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_NOTICE,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_INFO,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_SYSTEM,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_PROGRAM,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_PROCESS,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_MODULE,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_UNIT,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_FUNCTION,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_LINE,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG
};

#define lttng_ust_tracepoint_enabled(provider, name) \
	TRACELIGHT__IS_ON(TRACELIGHT__SITE(provider, name).enabled)
#define lttng_ust_do_tracepoint(provider, name, ...) \
	TRACELIGHT__SYMBOL(call_, provider, name)(TRACELIGHT__AFTER_ZERO(__VA_ARGS__))
#define lttng_ust_tracepoint(provider, name, ...)                             \
	do {                                                                  \
		if (lttng_ust_tracepoint_enabled(provider, name))             \
			lttng_ust_do_tracepoint(provider, name, __VA_ARGS__); \
	} while (0)
#define TRACELIGHT__AFTER_ZERO(...) 0 __VA_OPT__(, ) __VA_ARGS__

#define LTTNG_UST_TP_ARGS(...) __VA_ARGS__
#define LTTNG_UST_TP_FIELDS(...) __VA_ARGS__
#define LTTNG_UST_TP_ENUM_VALUES(...) __VA_ARGS__

#define LTTNG_UST_TRACEPOINT_EVENT(provider, name, arguments, fields) \
	TRACELIGHT__CLASS(provider, name, fields, arguments)          \
	TRACELIGHT__INSTANCE(provider, name, provider, name, arguments)
#define LTTNG_UST_TRACEPOINT_EVENT_CLASS(provider, name, arguments, fields) \
	TRACELIGHT__CLASS(provider, name, fields, arguments)
#define LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(class_provider, class_name, provider, name, arguments) \
	TRACELIGHT__INSTANCE(class_provider, class_name, provider, name, arguments)
#define LTTNG_UST_TRACEPOINT_ENUM(provider, name, values) TRACELIGHT__LABELS(provider, name, values)
#define LTTNG_UST_TRACEPOINT_LOGLEVEL(provider, name, level) \
	TRACELIGHT__OPTIONAL(const int, TRACELIGHT__SYMBOL(level_, provider, name), level)
#define LTTNG_UST_TRACEPOINT_MODEL_EMF_URI(provider, name, uri) \
	TRACELIGHT__OPTIONAL(const char *const, TRACELIGHT__SYMBOL(uri_, provider, name), uri)

#endif

/* Outside the guard, since a file may take on a role between two provider headers. */
#ifndef TRACELIGHT__CREATING_PROBES
#include <tracelight/detail/role.h>
#endif
