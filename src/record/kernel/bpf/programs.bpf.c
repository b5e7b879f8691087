/* One object, so that every program shares the rings and the scope. Each is loaded when needed. */
#include "record/kernel/bpf/dynamic_probes.h"
#include "record/kernel/bpf/interrupts.h"
#include "record/kernel/bpf/page_faults.h"
#include "record/kernel/bpf/scheduler.h"
#include "record/kernel/bpf/syscalls.h"
#include "record/kernel/bpf/tasks.h"
#include "record/kernel/bpf/tracepoints.h"

char licence_text[] SEC("license") = "Dual MIT/GPL";
