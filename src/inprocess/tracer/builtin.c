/* The events that need no provider in the program: tracef, tracelog and user_generic. */
#include "inprocess/tracer/event.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracelight/detail/slots.h>

#define BUILTIN_COUNT (TRACELIGHT_ABI_USER_THREAD_BRAND + 1)
#define DEBUG_LEVEL 14

// clang-format off
#define STRING(label) { .name = (label), .shape = TRACELIGHT_ABI_STRING, .size = 1 }
#define INTEGER(label, bytes, how) { .name = (label), .size = (bytes), .flags = (how) }
#define POINTER(label) INTEGER(label, 8, TRACELIGHT_ABI_HEX)
#define MESSAGE \
	INTEGER("_msg_length", 4, 0), \
	{ .name = "msg", .shape = TRACELIGHT_ABI_SEQUENCE, .size = 1, \
	  .flags = TRACELIGHT_ABI_TEXT | TRACELIGHT_ABI_SIGNED }
#define CLASS(...) \
	&(const struct tracelight_abi_class){ \
		.fields = (const struct tracelight_abi_field[]){ __VA_ARGS__, { 0 } } }

#define TRACELOG(number, label) \
	[TRACELIGHT_ABI_TRACELOG + (number)] = { \
		.name = "lttng_ust_tracelog:LTTNG_UST_TRACEPOINT_LOGLEVEL_" #label, \
		.level = &(const int){ number }, \
		.event_class = CLASS(INTEGER("line", 4, TRACELIGHT_ABI_SIGNED), STRING("file"), \
				     STRING("func"), MESSAGE) }
#define USER(index, label, ...) \
	[TRACELIGHT_ABI_USER_##index] = { .name = "user_generic:" label, .event_class = CLASS(__VA_ARGS__) }

static struct tracelight_abi_event events[BUILTIN_COUNT] = {
	TRACELOG(0, EMERG), TRACELOG(1, ALERT), TRACELOG(2, CRIT), TRACELOG(3, ERR),
	TRACELOG(4, WARNING), TRACELOG(5, NOTICE), TRACELOG(6, INFO), TRACELOG(7, DEBUG_SYSTEM),
	TRACELOG(8, DEBUG_PROGRAM), TRACELOG(9, DEBUG_PROCESS), TRACELOG(10, DEBUG_MODULE),
	TRACELOG(11, DEBUG_UNIT), TRACELOG(12, DEBUG_FUNCTION), TRACELOG(13, DEBUG_LINE),
	TRACELOG(14, DEBUG),
	[TRACELIGHT_ABI_TRACEF] = { .name = "lttng_ust_tracef:event",
				    .level = &(const int){ DEBUG_LEVEL },
				    .event_class = CLASS(MESSAGE) },
	USER(STRING, "string", STRING("data")),
	USER(STRING_POINTER, "string_pointer", STRING("string"), POINTER("pointer")),
	USER(PRINTF, "slow_printf", STRING("string")),
	USER(FUNCTION_ENTRY, "function_entry", POINTER("this_fn"), POINTER("call_site")),
	USER(FUNCTION_EXIT, "function_exit", POINTER("this_fn"), POINTER("call_site")),
	USER(THREAD_BRAND, "thread_brand", STRING("name")),
};
// clang-format on

const uint32_t *tracelight_abi_builtins[TRACELIGHT_ABI_BUILTIN_LIMIT] = {
	[0 ... TRACELIGHT_ABI_BUILTIN_LIMIT - 1] = &flag_off
};

static TRACELIGHT__AT_LOAD void register_builtins(void)
{
	tracelight_abi_libraries_changed();
	int saved_errno = library_enter();
	for (int i = 0; i < BUILTIN_COUNT; i++) {
		event_register(&events[i]);
		tracelight_abi_builtins[i] = events[i].enabled;
	}
	library_leave(saved_errno);
}

static void emit(int builtin, void *slots, struct tracelight_abi_piece *pieces)
{
	struct tracelight_abi_event *event = &events[builtin & ~TRACELIGHT_ABI_WAIT];
	if (builtin & TRACELIGHT_ABI_WAIT || !slots)
		event_emit(event, &(struct event_values){ .slots = slots,
							  .pieces = pieces,
							  .waits = builtin & TRACELIGHT_ABI_WAIT });
	else
		tracelight__emit(event, TRACELIGHT__IS_FILTERED(event), slots, pieces);
}

void tracelight_abi_emit_builtin(int builtin, const void *first, const void *second)
{
	TRACELIGHT__DECLARE_SLOTS(2);
	tracelight__put_integer(&tracelight__at, (uintptr_t)__builtin_return_address(0), 8);
	if (events[builtin & ~TRACELIGHT_ABI_WAIT].event_class->fields[0].shape ==
	    TRACELIGHT_ABI_STRING)
		tracelight__put_string(&tracelight__at, first);
	else
		tracelight__put_integer(&tracelight__at, (uintptr_t)first, 8);
	tracelight__put_integer(&tracelight__at, (uintptr_t)second, 8);
	emit(builtin, tracelight__slots, tracelight__pieces);
}

struct origin {
	const void *caller;
	const char *file;
	int line;
	const char *function;
};

static void emit_message(int builtin, const struct origin *origin, const char *text, size_t length)
{
	int index = builtin & ~TRACELIGHT_ABI_WAIT;
	TRACELIGHT__DECLARE_SLOTS(4);
	tracelight__put_integer(&tracelight__at, (uintptr_t)origin->caller, 8);
	if (index < TRACELIGHT_ABI_TRACEF) {
		tracelight__put_integer(&tracelight__at, origin->line, 4);
		tracelight__put_string(&tracelight__at, origin->file);
		tracelight__put_string(&tracelight__at, origin->function);
	}
	if (index != TRACELIGHT_ABI_USER_PRINTF)
		tracelight__put_integer(&tracelight__at, length, 4);
	tracelight__put_piece(&tracelight__at, text, length);
	emit(builtin, tracelight__slots, tracelight__pieces);
}

#define SHORT_MESSAGE 512

/*
 * Formats whose last message was too long for the stack, and the room to try for the next. Before
 * glibc 2.37, vsnprintf() is very slow over the bytes that do not fit. Threads may race here, since
 * any size gives the right text.
 */
static struct long_format {
	const char *format;
	size_t room;
} long_formats[31];

static size_t room_for(const struct long_format *last, const char *format)
{
	size_t room = __atomic_load_n(&last->room, __ATOMIC_RELAXED);
	return room && __atomic_load_n(&last->format, __ATOMIC_RELAXED) == format ? room
										  : SHORT_MESSAGE;
}

static void note_length(struct long_format *last, const char *format, int length)
{
	__atomic_store_n(&last->format, format, __ATOMIC_RELAXED);
	__atomic_store_n(&last->room, length < SHORT_MESSAGE ? 0 : 2 * (size_t)length,
			 __ATOMIC_RELAXED);
}

static PRINTF_LIKE(3, 0) void emit_formatted(int builtin, const struct origin *origin,
					     const char *format, va_list arguments)
{
	int saved_errno = errno;
	struct long_format *last = &long_formats[(uintptr_t)format % ARRAY_SIZE(long_formats)];
	size_t room = room_for(last, format);
	char short_text[SHORT_MESSAGE], *long_text = room > SHORT_MESSAGE ? malloc(room) : NULL;
	size_t size = long_text ? room : SHORT_MESSAGE;
	va_list again;
	va_copy(again, arguments);
	errno = saved_errno; // for %m
	int length = vsnprintf(long_text ?: short_text, size, format, arguments);
	bool overflows = length >= 0 && (size_t)length >= size;
	if (overflows) {
		free(long_text);
		errno = saved_errno;
		length = vasprintf(&long_text, format, again);
		long_text = length < 0 ? NULL : long_text;
	}
	va_end(again);
	if (overflows || (room > SHORT_MESSAGE && length < SHORT_MESSAGE))
		note_length(last, format, length);

	if (length < 0)
		emit(builtin, NULL, NULL);
	else
		emit_message(builtin, origin, long_text ?: short_text, length);
	free(long_text);
	errno = saved_errno;
}

void tracelight_abi_vprintf(int builtin, const char *file, int line, const char *function,
			    const char *format, va_list arguments)
{
	struct origin origin = { __builtin_return_address(0), file, line, function };
	emit_formatted(builtin, &origin, format, arguments);
}

void tracelight_abi_printf(int builtin, const char *file, int line, const char *function,
			   const char *format, ...)
{
	struct origin origin = { __builtin_return_address(0), file, line, function };
	va_list arguments;
	va_start(arguments, format);
	emit_formatted(builtin, &origin, format, arguments);
	va_end(arguments);
}
