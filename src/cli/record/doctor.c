/* `tracelight doctor`: tries all that tracing needs, and says how to get what is missing. */
#include "arch/arch.h"
#include "base/format/shell.h"
#include "cli/remote/on_host.h"
#include "record/collectors/sampling/perf_sampler.h"
#include "record/kernel/counters.h"
#include "record/kernel/events/tracefs.h"
#include "record/kernel/machine.h"

#include <errno.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define INITIAL_USER_NAMESPACE 0xEFFFFFFD
#define SMALLEST_SUBBUF_SHIFT 12

struct doctor {
	struct arena *arena;
	bool can_load_bpf;
};

/* What is missing, and how to get it. Both are NULL if all is well. */
struct finding {
	const char *lack, *remedy;
};

static const struct finding needs_bpf = { .lack = "needs the same as system calls" };

static struct finding failure(struct doctor *doctor, const struct error *err)
{
	return (struct finding){ .lack = err ? arena_strdup(doctor->arena, err->message) : NULL };
}

static struct finding check_tracepoints(struct doctor *doctor)
{
	(void)doctor;
	if (access("/dev/shm", W_OK) == 0)
		return (struct finding){ 0 };
	return (struct finding){
		.lack = "sessions keep their buffers in /dev/shm, which cannot be written",
		.remedy = "sudo mount -t tmpfs -o mode=1777,nosuid,nodev tmpfs /dev/shm"
	};
}

/* Whoever can run a file with these capabilities can read all of the kernel's memory. */
static const char *capability_remedy(struct arena *arena)
{
	AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
	const char *program = path ? arena_strdup(arena, path) : "tracelight";
	const char *copy = shell_word(arena, arena_printf(arena, "%s-%u", program, getuid()));
	return arena_printf(
		arena,
		"# Use sudo, or start a shell that has just the two capabilities:\n"
		"sudo setpriv --reuid=%u --regid=%u --init-groups --inh-caps=+bpf,+perfmon "
		"--ambient-caps=+bpf,+perfmon bash\n"
		"# Or give them to a copy that only you can run:\n"
		"sudo install -o %u -m 500 %s %s && sudo setcap cap_bpf,cap_perfmon=ep %s",
		getuid(), getgid(), getuid(), shell_word(arena, program), copy, copy);
}

static struct finding check_bpf(struct doctor *doctor)
{
	struct stat user_ns;
	if (!ARCH_HAS_PROBES)
		return (struct finding){ .lack = "works only on " ARCH_NAMES_WITH_PROBES };
	if (!kernel_is_at_least(6, 1))
		return (struct finding){ .lack = "needs Linux 6.1 or later" };
	if (access("/sys/kernel/btf/vmlinux", F_OK) < 0)
		return (struct finding){
			.lack = "needs a kernel built with CONFIG_DEBUG_INFO_BTF"
		};
	if (stat("/proc/self/ns/user", &user_ns) == 0 && user_ns.st_ino != INITIAL_USER_NAMESPACE)
		return (struct finding){
			.lack = "capabilities in a user namespace do not count",
			.remedy = "# Record from outside the container, with -p or -a."
		};
	if (!may_trace_kernel())
		return (struct finding){ .lack = "needs CAP_BPF and CAP_PERFMON",
					 .remedy = capability_remedy(doctor->arena) };

	AUTO(probes_close) struct probes *probes = NULL;
	AUTO(error_free)
	struct error *err =
		probes_open(&(struct kernel_settings){ .subbuf_shift = SMALLEST_SUBBUF_SHIFT },
			    false, &(string_vector){ 0 }, &probes);
	doctor->can_load_bpf = !err;
	if (err && err->os_errno == EPERM)
		return (struct finding){ .lack = "BPF is refused in spite of the capabilities, by "
						 "seccomp, lockdown or a security module" };
	return failure(doctor, err);
}

static struct finding check_counter(struct doctor *doctor, const char *name)
{
	if (!doctor->can_load_bpf)
		return needs_bpf;
	AUTO(error_free) struct error *err = counter_check(counter_find(name));
	struct finding finding = failure(doctor, err);
	// Debian's and Ubuntu's kernels ignore CAP_PERFMON at the levels above 2.
	if (err && err->os_errno == EACCES)
		finding.remedy = "sudo sysctl kernel.perf_event_paranoid=2";
	return finding;
}

static struct finding check_software_counters(struct doctor *doctor)
{
	return check_counter(doctor, "perf:cpu:page-faults");
}

static struct finding check_hardware_counters(struct doctor *doctor)
{
	return check_counter(doctor, "perf:cpu:instructions");
}

/* Attaching to these, and to probes, opens a perf event, as a counter does. */
static struct finding check_tracefs(struct doctor *doctor)
{
	struct finding finding = check_software_counters(doctor);
	AUTO_CLOSE int tracefs = -1;
	AUTO(error_free) struct error *err = finding.lack ? NULL : tracefs_open(&tracefs);
	if (!err)
		return finding;
	struct statfs place;
	bool is_mounted =
		statfs("/sys/kernel/tracing", &place) == 0 && place.f_type == TRACEFS_MAGIC;
	return (struct finding){
		.lack = "needs to read tracefs, or CAP_SYS_ADMIN to mount its own",
		.remedy = arena_printf(
			doctor->arena, "sudo mount %sgid=%u,mode=750 /sys/kernel/tracing",
			is_mounted ? "-o remount," : "-t tracefs tracefs -o ", getgid()),
	};
}

static struct finding check_probes(struct doctor *doctor, const char *kind)
{
	int type = perf_source_type(kind);
	if (type < 0)
		return (struct finding){ .lack = arena_printf(doctor->arena,
							      "this kernel was built without %ss",
							      kind) };
	struct finding finding = check_software_counters(doctor);
	if (finding.lack)
		return finding;
	// This names no place, but the kernel looks at who is asking first.
	AUTO_CLOSE int fd = perf_event_open_on(&(struct perf_event_attr){ .type = type }, 0);
	if (fd < 0 && errno == EACCES)
		return (struct finding){ .lack = "this kernel wants CAP_SYS_ADMIN for them",
					 .remedy = "# Use sudo." };
	return finding;
}

static struct finding check_uprobes(struct doctor *doctor)
{
	return check_probes(doctor, "uprobe");
}

static struct finding check_kprobes(struct doctor *doctor)
{
	return check_probes(doctor, "kprobe");
}

static struct finding check_sampling(struct doctor *doctor)
{
	AUTO(error_free) struct error *err = perf_sampler_check();
	if (!err)
		return (struct finding){ 0 };
	struct finding finding = {
		.lack = arena_printf(doctor->arena, "%s; commands are sampled by a timer instead",
				     err->message)
	};
	if (err->os_errno == EACCES)
		finding.remedy = "sudo sysctl kernel.perf_event_paranoid=2";
	return finding;
}

static const struct {
	const char *subject;
	struct finding (*run)(struct doctor *doctor);
} checks[] = {
	{ "tracepoints in programs", check_tracepoints },
	{ "CPU samples by perf events", check_sampling },
	{ "system calls and scheduling", check_bpf },
	{ "other kernel tracepoints", check_tracefs },
	{ "uprobes and USDT probes", check_uprobes },
	{ "kprobes", check_kprobes },
	{ "software counters", check_software_counters },
	{ "hardware counters", check_hardware_counters },
};

static struct error *run(struct command_line *line)
{
	const char *host = NULL;
	TRY(take_host_option(line, &host));
	if (host)
		return run_on_host(host, line, NULL);
	TRY(options_parse(line, NULL));
	if (line->operand_count)
		return error_new(ERROR_USAGE, "doctor takes no arguments");

	struct arena *arena = line->arena;
	struct doctor doctor = { .arena = arena };
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct finding finding = checks[i].run(&doctor);
		printf("%-4s %s%s%s\n", finding.lack ? "no" : "yes", checks[i].subject,
		       finding.lack ? ": " : "", finding.lack ?: "");
		for (char *rest = finding.remedy ? arena_strdup(arena, finding.remedy) : NULL;
		     rest;)
			printf("       %s\n", strsep(&rest, "\n"));
	}
	return NULL;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Say what can be traced here, and how to allow the rest",
	.usage = "[--host HOST]",
	.about =
		"Say what this machine lets this user trace, and give the commands that allow the rest.",
	.examples = "tracelight doctor --host board",
	.options = host_option,
	.run = run,
};
