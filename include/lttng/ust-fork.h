/* Tracelight notices a fork by itself. The other calls refresh the id and namespace contexts. */
#ifndef TRACELIGHT_LTTNG_UST_FORK_H
#define TRACELIGHT_LTTNG_UST_FORK_H

#include <signal.h>
#include <tracelight/detail/abi.h>

#define lttng_ust_before_fork(saved_signals) ((void)(saved_signals))
#define lttng_ust_after_fork_parent(saved_signals) ((void)(saved_signals))
#define lttng_ust_after_fork_child(saved_signals) ((void)(saved_signals))

#define lttng_ust_after_setns tracelight_abi_identity_changed
#define lttng_ust_after_unshare tracelight_abi_identity_changed
#define lttng_ust_after_setuid tracelight_abi_identity_changed
#define lttng_ust_after_setgid tracelight_abi_identity_changed
#define lttng_ust_after_seteuid tracelight_abi_identity_changed
#define lttng_ust_after_setegid tracelight_abi_identity_changed
#define lttng_ust_after_setreuid tracelight_abi_identity_changed
#define lttng_ust_after_setregid tracelight_abi_identity_changed
#define lttng_ust_after_setresuid tracelight_abi_identity_changed
#define lttng_ust_after_setresgid tracelight_abi_identity_changed

#endif
