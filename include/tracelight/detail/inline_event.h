/* Events that are declared where they are emitted, with field types taken from the values. */
#ifndef TRACELIGHT_DETAIL_INLINE_EVENT_H
#define TRACELIGHT_DETAIL_INLINE_EVENT_H
#pragma GCC system_header

#include <tracelight/detail/values.h>

/* `each (name, value)` for every field after the event's name. */
#define TRACELIGHT__EACH(each, ...) \
	TRACELIGHT__JOIN(TRACELIGHT__EACH_, TRACELIGHT__COUNT(__VA_ARGS__))(each, __VA_ARGS__)
#define TRACELIGHT__EACH_1(each, name)
#define TRACELIGHT__EACH_2(each, name, f) each f
#define TRACELIGHT__EACH_3(each, name, f, ...) each f TRACELIGHT__EACH_2(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_4(each, name, f, ...) each f TRACELIGHT__EACH_3(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_5(each, name, f, ...) each f TRACELIGHT__EACH_4(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_6(each, name, f, ...) each f TRACELIGHT__EACH_5(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_7(each, name, f, ...) each f TRACELIGHT__EACH_6(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_8(each, name, f, ...) each f TRACELIGHT__EACH_7(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_9(each, name, f, ...) each f TRACELIGHT__EACH_8(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_10(each, name, f, ...) each f TRACELIGHT__EACH_9(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_11(each, name, f, ...) each f TRACELIGHT__EACH_10(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_12(each, name, f, ...) each f TRACELIGHT__EACH_11(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_13(each, name, f, ...) each f TRACELIGHT__EACH_12(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_14(each, name, f, ...) each f TRACELIGHT__EACH_13(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_15(each, name, f, ...) each f TRACELIGHT__EACH_14(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_16(each, name, f, ...) each f TRACELIGHT__EACH_15(each, name, __VA_ARGS__)
#define TRACELIGHT__EACH_17(each, name, f, ...) each f TRACELIGHT__EACH_16(each, name, __VA_ARGS__)

/*
 * Every event is registered at load. C lists them in a section. C++ cannot, since an inline
 * function's statics may not share one, so a template makes a constructor for each.
 */
#ifdef __cplusplus
extern "C++" {
template <class Finder> static TRACELIGHT__AT_LOAD __attribute__((used)) void tracelight__load()
{
	tracelight_abi_register(Finder::find());
}
}
#define TRACELIGHT__ENLIST(event)                          \
	struct TRACELIGHT__JOIN(event, _finder) {          \
		static struct tracelight_abi_event *find() \
		{                                          \
			return &event;                     \
		}                                          \
	};                                                 \
	(void)&tracelight__load<TRACELIGHT__JOIN(event, _finder)>
#else
#if __has_attribute(retain)
#define TRACELIGHT__KEEP __attribute__((used, retain))
#else
#define TRACELIGHT__KEEP __attribute__((used))
#endif
#define TRACELIGHT__ENLIST(event)                                           \
	static struct tracelight_abi_event *TRACELIGHT__JOIN(event, _entry) \
	TRACELIGHT__KEEP                                                    \
	__attribute__((section("tracelight_events"))) = &event

extern TRACELIGHT__HIDDEN
	__attribute__((weak)) struct tracelight_abi_event *__start_tracelight_events[],
	*__stop_tracelight_events[];
TRACELIGHT__HIDDEN __attribute__((weak)) int tracelight__section_is_registered = 0;

static TRACELIGHT__AT_LOAD void tracelight__register_section(void)
{
	struct tracelight_abi_event **entry = __start_tracelight_events;
	if (!tracelight__section_is_registered++)
		for (; entry < __stop_tracelight_events; entry++)
			tracelight_abi_register(*entry);
}
#endif

/* g++ runs a template's constructor in no set order, so the event may fire first. */
#define TRACELIGHT__UNREGISTERED UINT32_MAX
static const uint32_t tracelight__unregistered __attribute__((unused)) = TRACELIGHT__UNREGISTERED;

TRACELIGHT__INLINE int tracelight__inline_event_is_on(struct tracelight_abi_event *event)
{
	uint32_t flag = TRACELIGHT__FLAG(event->enabled);
	if (__builtin_expect(flag == 0, 1))
		return 0;
	if (__builtin_expect(flag != TRACELIGHT__UNREGISTERED, 1))
		return 1;
	tracelight_abi_register(event);
	return TRACELIGHT__FLAG(event->enabled) != 0;
}

#define TRACELIGHT__DECLARE_EVENT(event, name, ...)                                         \
	TRACELIGHT__CHECK_NAME(name)                                                        \
	static const struct tracelight_abi_field TRACELIGHT__JOIN(event, _fields)[] = {     \
		TRACELIGHT__EACH(TRACELIGHT__DESCRIBE_VALUE,                                \
				 name __VA_OPT__(, ) __VA_ARGS__){ NULL, 0, 0, 0, 0, NULL } \
	};                                                                                  \
	static const struct tracelight_abi_class TRACELIGHT__JOIN(                          \
		event, _class) = { TRACELIGHT__JOIN(event, _fields), NULL, NULL };          \
	static struct tracelight_abi_event event = { &tracelight__unregistered,             \
                                                                                            \
						     "" name,                               \
						     &TRACELIGHT__JOIN(event, _class),      \
						     NULL,                                  \
						     NULL,                                  \
						     { 0 } };                               \
	TRACELIGHT__ENLIST(event)

static __attribute__((noinline, unused, no_instrument_function)) void
tracelight__emit_from_caller(struct tracelight_abi_event *event, uint64_t *slots,
			     struct tracelight_abi_piece *pieces)
{
	slots[0] = (uintptr_t)__builtin_return_address(0);
	tracelight__emit(event, TRACELIGHT__IS_FILTERED(event), slots, pieces);
}

#define TRACELIGHT__EMIT_VALUES(event, ...)                                            \
	if (tracelight__inline_event_is_on(event)) {                                   \
		TRACELIGHT__DECLARE_SLOTS(TRACELIGHT__COUNT(__VA_ARGS__));             \
		tracelight__at.word++,                                                 \
			TRACELIGHT__EACH(TRACELIGHT__PUT_VALUE, __VA_ARGS__)           \
				tracelight__emit_from_caller(event, tracelight__slots, \
							     tracelight__pieces);      \
	}

#define TRACELIGHT__INLINE_EVENT(...)                                      \
	do {                                                               \
		TRACELIGHT__DECLARE_EVENT(tracelight__event, __VA_ARGS__); \
		TRACELIGHT__EMIT_VALUES(&tracelight__event, __VA_ARGS__)   \
	} while (0)

TRACELIGHT__INLINE void tracelight__end_span(struct tracelight_abi_event **event)
{
	TRACELIGHT__EMIT_VALUES(*event, )
}

#define TRACELIGHT__SCOPED_SPAN(name, variable)                                   \
	TRACELIGHT__DECLARE_EVENT(TRACELIGHT__JOIN(variable, _end), name "_end"); \
	TRACELIGHT__INLINE_EVENT(name "_begin");                                  \
	struct tracelight_abi_event *variable                                     \
		__attribute__((unused, cleanup(tracelight__end_span))) =          \
			&TRACELIGHT__JOIN(variable, _end)

#endif
