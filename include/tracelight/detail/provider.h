/*
 * What a provider header's declarations turn into. There are three roles: any file may call a
 * tracepoint, one defines its site, and one (often the same) holds its class, probe and event.
 */
#ifndef TRACELIGHT_DETAIL_PROVIDER_H
#define TRACELIGHT_DETAIL_PROVIDER_H
#pragma GCC system_header

#include <dlfcn.h>
#include <tracelight/detail/arguments.h>
#include <tracelight/detail/fields.h>

/* Probes may be C while their callers are C++. */
#ifdef __cplusplus
#define TRACELIGHT__EXTERN extern "C"
#else
#define TRACELIGHT__EXTERN extern
#endif

#define TRACELIGHT__SYMBOL(what, provider, name) TRACELIGHT__SYMBOL_(what, provider, name)
#define TRACELIGHT__SYMBOL_(what, provider, name) tracelight_##what##provider##___##name
#define TRACELIGHT__EVENT_NAME(provider, name) TRACELIGHT__TEXT(provider) ":" TRACELIGHT__TEXT(name)
#define TRACELIGHT__SITE(provider, name) TRACELIGHT__SYMBOL(site_, provider, name)
#define TRACELIGHT__EVENT(provider, name) TRACELIGHT__SYMBOL(event_, provider, name)
#define TRACELIGHT__CLASS_OF(provider, name) TRACELIGHT__SYMBOL(class_, provider, name)
#define TRACELIGHT__LINK(provider, name) TRACELIGHT__SYMBOL(link_, provider, name)
#define TRACELIGHT__PROBE_TYPE(provider, name) TRACELIGHT__SYMBOL(probe_type_, provider, name)

#define TRACELIGHT__PROBE_PARAMETERS(...)                                       \
	struct tracelight_abi_event *tracelight__event __attribute__((unused)), \
		void *tracelight__caller __attribute__((unused))                \
		TRACELIGHT__PAIRS(TRACELIGHT__PARAMETER, __VA_ARGS__)

/* Calling. The unused first parameter lets every real one come after a comma. */

#define TRACELIGHT__DECLARE_CALL(provider, name, ...)                                      \
	TRACELIGHT__EXTERN TRACELIGHT__SITE_VISIBILITY struct tracelight_abi_site          \
		TRACELIGHT__SITE(provider, name);                                          \
	typedef void (*TRACELIGHT__PROBE_TYPE(provider, name))(                            \
		TRACELIGHT__PROBE_PARAMETERS(__VA_ARGS__));                                \
	TRACELIGHT__INLINE void TRACELIGHT__SYMBOL(call_, provider, name)(                 \
		int tracelight__first __attribute__((unused))                              \
		TRACELIGHT__PAIRS(TRACELIGHT__PARAMETER, __VA_ARGS__))                     \
	{                                                                                  \
		const struct tracelight_abi_site *tracelight__site =                       \
			&TRACELIGHT__SITE(provider, name);                                 \
		if (tracelight__site->probe)                                               \
			((TRACELIGHT__PROBE_TYPE(provider, name))tracelight__site->probe)( \
				tracelight__site->event,                                   \
				NULL TRACELIGHT__PAIRS(TRACELIGHT__NAME, __VA_ARGS__));    \
		TRACELIGHT__KEEP_CALLER();                                                 \
	}

/* A site whose provider the linker finds. */

#define TRACELIGHT__DEFINE_SITE(provider, name, ...)                                              \
	TRACELIGHT__EXTERN TRACELIGHT__PROVIDER_VISIBILITY struct tracelight_abi_event            \
		TRACELIGHT__EVENT(provider, name);                                                \
	__attribute__((weak)) struct tracelight_abi_site TRACELIGHT__SITE(                        \
		provider, name) = { &tracelight__off, NULL, &TRACELIGHT__EVENT(provider, name) }; \
	static TRACELIGHT__AT_LOAD void TRACELIGHT__SYMBOL(bind_, provider, name)(void)           \
	{                                                                                         \
		tracelight_abi_bind(&TRACELIGHT__SITE(provider, name));                           \
	}

/* A site whose provider, and the library itself, may be absent. */

TRACELIGHT__INLINE void tracelight__add_link(struct tracelight_abi_link *link)
{
	static void (*add_link)(struct tracelight_abi_link *);
	static int has_looked;
	if (!has_looked++) {
		void *library = dlopen(TRACELIGHT_ABI_SONAME, RTLD_NOW);
		void *function = library ? dlsym(library, "tracelight_abi_add_link") : NULL;
		if (!function)
			dlerror();
		memcpy(&add_link, &function, sizeof(function));
	}
	if (add_link)
		add_link(link);
}

#define TRACELIGHT__DEFINE_LINKED_SITE(provider, name, ...)                                       \
	static struct tracelight_abi_link TRACELIGHT__LINK(provider, name) = {                    \
		&TRACELIGHT__SITE(provider, name),                                                \
		TRACELIGHT__EVENT_NAME(provider, name),                                           \
		TRACELIGHT__TEXT(TRACELIGHT__PAIRS(TRACELIGHT__TYPE, __VA_ARGS__)),               \
		NULL,                                                                             \
		NULL,                                                                             \
		NULL,                                                                             \
		{ 0 }                                                                             \
	};                                                                                        \
	static __attribute__((no_instrument_function)) void TRACELIGHT__SYMBOL(                   \
		relay_, provider, name)(TRACELIGHT__PROBE_PARAMETERS(__VA_ARGS__))                \
	{                                                                                         \
		struct tracelight_abi_link *tracelight__link = &TRACELIGHT__LINK(provider, name); \
		void *tracelight__ticket;                                                         \
		if (!tracelight__link->enter)                                                     \
			return;                                                                   \
		tracelight__event =                                                               \
			tracelight__link->enter(tracelight__link, &tracelight__ticket);           \
		if (tracelight__event)                                                            \
			((TRACELIGHT__PROBE_TYPE(provider,                                        \
						 name))tracelight__event->event_class->probe)(    \
				tracelight__event, __builtin_return_address(0) TRACELIGHT__PAIRS( \
							   TRACELIGHT__NAME, __VA_ARGS__));       \
		tracelight__link->leave(tracelight__ticket);                                      \
	}                                                                                         \
	__attribute__((weak)) struct tracelight_abi_site TRACELIGHT__SITE(provider, name) = {     \
		&tracelight__off,                                                                 \
		(tracelight_abi_probe)TRACELIGHT__SYMBOL(relay_, provider, name), NULL            \
	};                                                                                        \
	static TRACELIGHT__AT_LOAD void TRACELIGHT__SYMBOL(add_link_, provider, name)(void)       \
	{                                                                                         \
		tracelight__add_link(&TRACELIGHT__LINK(provider, name));                          \
	}                                                                                         \
	static TRACELIGHT__AT_UNLOAD void TRACELIGHT__SYMBOL(remove_link_, provider, name)(void)  \
	{                                                                                         \
		if (TRACELIGHT__LINK(provider, name).remove)                                      \
			TRACELIGHT__LINK(provider, name)                                          \
				.remove(&TRACELIGHT__LINK(provider, name));                       \
	}

/* The provider. */

#define TRACELIGHT__DEFINE_LABELS(provider, name, ...)                                         \
	static const struct tracelight_abi_label TRACELIGHT__SYMBOL(labels_, provider, name)[] \
		__attribute__((unused)) = { __VA_ARGS__{ NULL, 0, 0, 0 } };

#define TRACELIGHT__DECLARE_CLASS(provider, name)                                            \
	TRACELIGHT__EXTERN TRACELIGHT__PROVIDER_VISIBILITY const struct tracelight_abi_class \
		TRACELIGHT__CLASS_OF(provider, name);

#define TRACELIGHT__DEFINE_CLASS(provider, name, fields, ...)                                      \
	static const struct tracelight_abi_field TRACELIGHT__SYMBOL(fields_, provider, name)[] = { \
		TRACELIGHT__DESCRIBE(fields){ NULL, 0, 0, 0, 0, NULL }                             \
	};                                                                                         \
	static __attribute__((noinline, no_instrument_function)) void TRACELIGHT__SYMBOL(          \
		probe_, provider, name)(TRACELIGHT__PROBE_PARAMETERS(__VA_ARGS__))                 \
	{                                                                                          \
		TRACELIGHT__DECLARE_SLOTS(TRACELIGHT__TALLY(fields));                              \
		int tracelight__round = 0;                                                         \
		tracelight__put_integer(&tracelight__at, (uintptr_t)(TRACELIGHT__CALLER), 8),      \
			TRACELIGHT__PUT(fields)(                                                   \
				TRACELIGHT__IS_FILTERED(tracelight__event)                         \
					? (tracelight__round = TRACELIGHT_ABI_UNWRITTEN,           \
					   TRACELIGHT__PUT(fields)(void) 0)                        \
					: (void)0),                                                \
			tracelight__emit(tracelight__event, tracelight__round, tracelight__slots,  \
					 tracelight__pieces);                                      \
	}                                                                                          \
	TRACELIGHT__EXTERN TRACELIGHT__PROVIDER_VISIBILITY __attribute__((weak))                   \
	const struct tracelight_abi_class TRACELIGHT__CLASS_OF(provider, name);                    \
	const struct tracelight_abi_class TRACELIGHT__CLASS_OF(provider, name) = {                 \
		TRACELIGHT__SYMBOL(fields_, provider, name),                                       \
		(tracelight_abi_probe)TRACELIGHT__SYMBOL(probe_, provider, name),                  \
		TRACELIGHT__TEXT(TRACELIGHT__PAIRS(TRACELIGHT__TYPE, __VA_ARGS__))                 \
	};

/* A level and a URI are written after their event, or not at all; a weak symbol covers both. */
#define TRACELIGHT__DECLARE_OPTIONAL(type, symbol) \
	TRACELIGHT__EXTERN TRACELIGHT__HIDDEN __attribute__((weak)) type symbol;
#define TRACELIGHT__DEFINE_OPTIONAL(type, symbol, value) \
	TRACELIGHT__DECLARE_OPTIONAL(type, symbol) type symbol = value;

#define TRACELIGHT__DEFINE_EVENT(class_provider, class_name, provider, name)                      \
	TRACELIGHT__DECLARE_CLASS(class_provider, class_name)                                     \
	TRACELIGHT__DECLARE_OPTIONAL(const int, TRACELIGHT__SYMBOL(level_, provider, name))       \
	TRACELIGHT__DECLARE_OPTIONAL(const char *const, TRACELIGHT__SYMBOL(uri_, provider, name)) \
	TRACELIGHT__EXTERN TRACELIGHT__PROVIDER_VISIBILITY struct tracelight_abi_event            \
		TRACELIGHT__EVENT(provider, name);                                                \
	__attribute__((weak)) struct tracelight_abi_event TRACELIGHT__EVENT(                      \
		provider, name) = { &tracelight__off,                                             \
				    TRACELIGHT__EVENT_NAME(provider, name),                       \
				    &TRACELIGHT__CLASS_OF(class_provider, class_name),            \
				    &TRACELIGHT__SYMBOL(level_, provider, name),                  \
				    &TRACELIGHT__SYMBOL(uri_, provider, name),                    \
				    { 0 } };                                                      \
	TRACELIGHT__CHECK_NAME(TRACELIGHT__EVENT_NAME(provider, name))                            \
	static TRACELIGHT__AT_LOAD void TRACELIGHT__SYMBOL(provide_, provider, name)(void)        \
	{                                                                                         \
		tracelight_abi_provide(&TRACELIGHT__EVENT(provider, name));                       \
	}                                                                                         \
	static TRACELIGHT__AT_UNLOAD void TRACELIGHT__SYMBOL(withdraw_, provider, name)(void)     \
	{                                                                                         \
		tracelight_abi_withdraw(&TRACELIGHT__EVENT(provider, name));                      \
	}

#endif
