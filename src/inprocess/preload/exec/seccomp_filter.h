/* Interprets a seccomp filter, to learn whether it allows a system call without making the call. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

/** False too if the answer depends on more than the call's number and the architecture. */
bool seccomp_filter_allows(const struct sock_fprog *filter, int number);
