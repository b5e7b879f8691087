/* The liburcu macros that programs get from LTTng's headers, with or without liburcu installed. */
#ifndef TRACELIGHT_LTTNG_UST_URCU_H
#define TRACELIGHT_LTTNG_UST_URCU_H
#pragma GCC system_header

#if __has_include(<urcu/system.h>)
#include <urcu/compiler.h>
#include <urcu/system.h>
#else
#include <stddef.h>

#define caa_likely(condition) __builtin_expect((condition) ? 1 : 0, 1)
#define caa_unlikely(condition) __builtin_expect((condition) ? 1 : 0, 0)
#define caa_min(a, b) ((b) < (a) ? (b) : (a))
#define caa_max(a, b) ((b) > (a) ? (b) : (a))
#define caa_container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define CAA_ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define CAA_BITS_PER_LONG (__SIZEOF_LONG__ * 8)
#define cmm_barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define CMM_ACCESS_ONCE(variable) (*(volatile __typeof__(variable) *)&(variable))
#define CMM_LOAD_SHARED(variable) CMM_ACCESS_ONCE(variable)
#define CMM_STORE_SHARED(variable, value) (CMM_ACCESS_ONCE(variable) = (value))
#endif

#endif
