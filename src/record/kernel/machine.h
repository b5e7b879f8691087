/* Finds out which features the running kernel has, and which of them this process may use. */
#pragma once

#include "base/error.h"
#include "record/kernel/shared.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct kernel_types;
struct perf_event_attr;

bool has_capability(int capability);

/** Set in a process that only offers tracing, and has a privileged program carry it out. */
extern bool is_privilege_assumed;

/** Whether this process has the capabilities. They count for nothing in a user namespace. */
bool may_trace_kernel(void);

/** ERROR_OS with EPERM, saying what is needed. */
struct error *privilege_error(void);

bool kernel_is_at_least(int major, int minor);

/** Whether it counts the runs that it skips of programs on classic tracepoints and kprobes. */
static inline bool kernel_counts_skipped_runs(void)
{
	return kernel_is_at_least(6, 7);
}

/** Whether the programs on system calls may be sleepable. */
static inline bool kernel_has_sleepable_tracepoints(void)
{
	return kernel_is_at_least(7, 3);
}

/** If /sys is not mounted, every CPU counts as online. */
bool cpu_is_online(uint32_t cpu);

/** The perf event type of "kprobe" or "uprobe"; -1 if the kernel has none. */
int perf_source_type(const char *name);

/** Returns a descriptor, or -1 with errno set. */
int perf_event_open_for(struct perf_event_attr *attributes, pid_t thread, uint32_t cpu);

/**
 * Opening the machine's first perf event for a thread takes 10 to 30 ms, as the kernel waits for
 * every CPU to notice. This has it wait in the background, for one that is to be opened soon.
 */
void perf_prepare(void);

/** For all processes. */
static inline int perf_event_open_on(struct perf_event_attr *attributes, uint32_t cpu)
{
	return perf_event_open_for(attributes, -1, cpu);
}

/** 0 if the kernel has no such symbol, or hides its address. */
uint64_t kernel_symbol_address(const char *name);

/** Where the kernel with these types keeps its preempt count. */
struct preempt_count_layout preempt_count_layout_in(const struct kernel_types *types);

/** In a pid namespace without its own /proc, the ids there name other processes. */
bool proc_is_ours(void);

/** The inode of this process's pid namespace, or 0 if /proc does not say. */
uint32_t own_pid_namespace(void);
