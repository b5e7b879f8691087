/* Valid as C and as C++. */
#include <lttng/tracef.h>
#include <lttng/tracelog.h>
#include <lttng/ust-fork.h>

#include "every_field.h"

static __attribute__((format(printf, 1, 2))) void log_twice(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	lttng_ust_vtracef(format, arguments);
	va_end(arguments);
	va_start(arguments, format);
	lttng_ust_vtracelog(LTTNG_UST_TRACEPOINT_LOGLEVEL_ERR, format, arguments);
	va_end(arguments);
}

int main(void)
{
	static const int numbers[] = { 0, 3, 4, 15, 21, -2, 300, INT32_MIN };
	static const long longs[] = { 1, -2, INT64_MAX };
	static const uint16_t shorts[] = { 0x0100, 0x1234, 0xffff };
	static const char cut_short[12] = "cut\0hidden";
	for (size_t i = 0; i < CAA_ARRAY_SIZE(numbers); i++)
		tracepoint(every, scalars, numbers[i], 0x01020304, numbers[i] / 3.0, i % 2,
			   i ? "\"<b>\"\t=1+1 \x1b \xf0\x9f\x99\x82" : NULL);
	tracepoint(every, arrays, longs, shorts, "0123456789abc", 0);
	tracepoint(every, arrays, longs, shorts, "0123456789abc", 7);
	tracepoint(every, arrays, longs, shorts, cut_short, 10);

	tracepoint(every, no_arguments);
	lttng_ust_tracepoint(every, void_arguments);
	if (caa_likely(tracepoint_enabled(every, legacy_instance)))
		do_tracepoint(every, legacy_instance, 1, 2);
	if (lttng_ust_tracepoint_enabled(every, new_instance))
		lttng_ust_do_tracepoint(every, new_instance, 3, 4);
	lttng_ust_after_setuid();
	lttng_ust_tracepoint(every, ten, 1, 2, 3, 4, 5, 6, 7, 8, 0.5f, UINT64_MAX);

	tracef("no arguments");
	// One format's messages grow and shrink across the sizes at which their buffer changes.
	static const int widths[] = { 1000, 1000, 2002, 2003, 9000, 600, 508, 509, 6, 1000 };
	for (size_t i = 0; i < sizeof(widths) / sizeof(*widths); i++)
		lttng_ust_tracef("%d %*s", 42, widths[i], "padded");
	tracelog(LTTNG_UST_TRACEPOINT_LOGLEVEL_INFO, "legacy %s", "name");
	lttng_ust_tracelog(LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_UNIT, "new level");
	log_twice("%s %d", "list", 7);
	return 0;
}
