/* Running a seccomp filter ahead of the kernel. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

/** False too if the answer depends on more than the call's number and the architecture. */
bool seccomp_filter_allows(const struct sock_fprog *filter, int number);
