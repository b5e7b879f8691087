/* One object, so that every program shares the rings and the scope. Each is loaded when needed. */
#include "kernel/bpf/dynamic_probes.h"
#include "kernel/bpf/interrupts.h"
#include "kernel/bpf/page_faults.h"
#include "kernel/bpf/scheduler.h"
#include "kernel/bpf/syscalls.h"
#include "kernel/bpf/tasks.h"
#include "kernel/bpf/tracepoints.h"

char licence_text[] SEC("license") = "Dual MIT/GPL";
