/* One object, so that every program shares the rings and the scope. */
#include "kernel/bpf/syscalls.h"

char licence_text[] SEC("license") = "Dual MIT/GPL";
