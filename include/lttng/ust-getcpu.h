/* LTTng's CPU number plug-in interface. Tracelight has the number from the kernel, so it fails. */
#ifndef TRACELIGHT_LTTNG_UST_GETCPU_H
#define TRACELIGHT_LTTNG_UST_GETCPU_H

#include <errno.h>

static __inline__ int lttng_ust_getcpu_override(int (*callback)(void) __attribute__((unused)))
{
	return -ENOSYS;
}

#endif
