/* The printf form of the user trace calls of LTTng 0.x. */
#ifndef TRACELIGHT_LTT_FACILITY_CUSTOM_USER_GENERIC_H
#define TRACELIGHT_LTT_FACILITY_CUSTOM_USER_GENERIC_H
#pragma GCC system_header

#include <ltt/ltt-facility-user_generic.h>

#define trace_user_generic_slow_printf(...)                                     \
	__extension__({                                                         \
		if (TRACELIGHT__LTT_IS_ON(TRACELIGHT_ABI_USER_PRINTF))          \
			tracelight_abi_printf((int)TRACELIGHT_ABI_USER_PRINTF + \
						      TRACELIGHT__LTT_WAIT,     \
					      NULL, 0, NULL, __VA_ARGS__);      \
		0;                                                              \
	})

#endif
