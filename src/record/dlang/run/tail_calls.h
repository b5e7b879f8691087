/* The reader's part in return probes whose functions end in a tail call. See bpf/sites.h. */
#pragma once

#include "record/dlang/run/loader.h"

/** Give sites to the functions that tail calls through pointers have been seen to lead to. */
void tail_calls_follow_new(struct loaded_script *loaded);

/** Once the probes are off: add a doubt for each that has missed returns, with their number. */
void tail_calls_list_unseen(struct loaded_script *loaded);
