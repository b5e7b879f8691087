/*
 * LTTng's clock plug-in interface. Tracelight keeps user and kernel events on one clock, so every
 * call fails with -ENOSYS.
 */
#ifndef TRACELIGHT_LTTNG_UST_CLOCK_H
#define TRACELIGHT_LTTNG_UST_CLOCK_H

#include <errno.h>
#include <stdint.h>

#define LTTNG_UST_UUID_STR_LEN 37

#define TRACELIGHT__CLOCK_CALLBACK(what, result, parameter)                          \
	typedef result (*lttng_ust_clock_##what##_function)(parameter);              \
	static __inline__ int lttng_ust_trace_clock_set_##what##_cb(                 \
		lttng_ust_clock_##what##_function callback __attribute__((unused)))  \
	{                                                                            \
		return -ENOSYS;                                                      \
	}                                                                            \
	static __inline__ int lttng_ust_trace_clock_get_##what##_cb(                 \
		lttng_ust_clock_##what##_function *callback __attribute__((unused))) \
	{                                                                            \
		return -ENOSYS;                                                      \
	}

TRACELIGHT__CLOCK_CALLBACK(read64, uint64_t, void)
TRACELIGHT__CLOCK_CALLBACK(freq, uint64_t, void)
TRACELIGHT__CLOCK_CALLBACK(uuid, int, char *)
TRACELIGHT__CLOCK_CALLBACK(name, const char *, void)
TRACELIGHT__CLOCK_CALLBACK(description, const char *, void)

static __inline__ int lttng_ust_enable_trace_clock_override(void)
{
	return -ENOSYS;
}

#endif
