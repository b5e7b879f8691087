/*
 * This object file has all that a script needs in the kernel, except its clauses. It uses the same
 * rings and scope as a kernel channel.
 */
#define IDENTITY_LIMIT IDENTITY_USUAL
#define HAS_COUNTERS false
#define HAS_TRACKERS false

#include "record/dlang/bpf/hooks.h"
#include "record/kernel/bpf/tasks.h"

char licence_text[] SEC("license") = "Dual MIT/GPL";
