#include "record/kernel/machine.h"

#include "arch/arch.h"
#include "base/os/paths.h"
#include "base/os/signals.h"
#include "record/kernel/load/kernel_types.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

/* In the preempt count, as include/linux/preempt.h has them. */
#define HARDIRQ_AND_NMI 0x00ff0000
#define MOVED_HARDIRQ_AND_NMI 0x7f000000

bool is_privilege_assumed;

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

bool may_trace_kernel(void)
{
	return ARCH_HAS_PROBES && (is_privilege_assumed || has_capability(CAP_SYS_ADMIN) ||
				   (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)));
}

struct error *privilege_error(void)
{
	if (!ARCH_HAS_PROBES)
		return error_new(ERROR_OS,
				 "the kernel can be traced only on " ARCH_NAMES_WITH_PROBES);
	struct error *err =
		error_new(ERROR_OS, "tracing the kernel needs CAP_BPF and CAP_PERFMON, outside any "
				    "user namespace: run it with sudo, or see 'tracelight doctor'");
	err->os_errno = EPERM;
	return err;
}

bool kernel_is_at_least(int major, int minor)
{
	struct utsname system;
	uname(&system);
	char *rest;
	long our_major = strtol(system.release, &rest, 10);
	return our_major > major || (our_major == major && strtol(rest + 1, NULL, 10) >= minor);
}

bool cpu_is_online(uint32_t cpu)
{
	return path_exists("/sys/devices/system/cpu/cpu%u/topology", cpu) ||
	       !path_exists("/sys/devices/system/cpu");
}

int perf_source_type(const char *name)
{
	AUTO_FREE char *path = xasprintf("/sys/bus/event_source/devices/%s/type", name);
	AUTO(fclose) FILE *file = fopen(path, "re");
	char line[16];
	return file && fgets(line, sizeof(line), file) ? (int)strtol(line, NULL, 10) : -1;
}

int perf_event_open_for(struct perf_event_attr *attributes, pid_t thread, uint32_t cpu)
{
	attributes->size = sizeof(*attributes);
	return syscall(SYS_perf_event_open, attributes, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* The kernel stays ready for a second after the last such event is closed. */
static void *open_first_perf_event(void *unused)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .disabled = true,
					      .exclude_kernel = true };
	auto_close(&(int){ perf_event_open_for(&attributes, 0, -1) });
	return unused;
}

void perf_prepare(void)
{
	pthread_t thread;
	if (thread_start_without_signals(&thread, open_first_perf_event, NULL) == 0)
		pthread_detach(thread);
}

uint64_t kernel_symbol_address(const char *name)
{
	AUTO(fclose) FILE *symbols = fopen("/proc/kallsyms", "re");
	AUTO_FREE char *ending = xasprintf(" %s\n", name);
	for (char line[256]; symbols && fgets(line, sizeof(line), symbols);)
		if (strstr(line, ending))
			return strtoull(line, NULL, 16);
	return 0;
}

struct preempt_count_layout preempt_count_layout_in(const struct kernel_types *types)
{
	int64_t queue = kernel_types_per_cpu_offset(types, "runqueues");
	// From Linux 6.2 to 6.14 it is the second member of a structure, after a pointer.
	int64_t hot = kernel_types_per_cpu_offset(types, "pcpu_hot");
	int64_t count = hot < 0 ? kernel_types_per_cpu_offset(types, "__preempt_count")
				: hot + (int64_t)sizeof(void *);
	if (queue < 0 || count < 0 || !kernel_types_has_member(types, "sched_entity", "cfs_rq"))
		return (struct preempt_count_layout){ 0 };
	// This came with a count of how often interrupts are disabled, which took the third byte.
	bool has_moved = kernel_types_per_cpu_offset(types, "local_interrupt_disable_state") >= 0;
	return (struct preempt_count_layout){ (int32_t)(count - queue),
					      SERVING_SOFTIRQ | (has_moved ? MOVED_HARDIRQ_AND_NMI
									   : HARDIRQ_AND_NMI) };
}

bool proc_is_ours(void)
{
	char self[16] = { 0 };
	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

uint32_t own_pid_namespace(void)
{
	return path_status("/proc/self/ns/pid").st_ino;
}
