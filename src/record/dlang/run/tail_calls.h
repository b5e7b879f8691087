/*
 * User space's part in return probes on functions that end in a tail call. bpf/sites.h explains how
 * the kernel's part finds the probe when the callee returns.
 */
#pragma once

#include "record/dlang/run/loader.h"

/** Give sites to the functions that tail calls through pointers have been seen to lead to. */
void tail_calls_follow_new(struct loaded_script *loaded);

/** Once the probes are off, add a warning for each that missed returns, with their number. */
void tail_calls_list_unseen(struct loaded_script *loaded);
