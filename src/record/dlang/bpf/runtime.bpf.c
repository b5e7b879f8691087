/* All that a script needs in the kernel, but for its clauses. It has the rings and scope of a
 * channel. */
#define IDENTITY_LIMIT IDENTITY_USUAL

#include "record/dlang/bpf/hooks.h"
#include "record/kernel/bpf/tasks.h"

char licence_text[] SEC("license") = "Dual MIT/GPL";
