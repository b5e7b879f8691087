#include "dlang/providers/process.h"
#include "dlang/run/loader.h"
#include "kernel/machine.h"
#include "kernel/syscall_table.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define UPROBE_ON_RETURN 1
#define UPROBE_SEMAPHORE_SHIFT 32

/* The kernel's own ENOTSUPP. */
#define ERRNO_BAD_INSTRUCTION 524

/* Of union bpf_attr, which Debian 12's headers have without it. */
struct uprobe_set_request {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, semaphore_offsets, cookies;
	uint32_t count, set_flags, pid, unused;
};

struct error *attach_hooks(struct loaded_script *loaded)
{
	for (enum hook hook = 0; hook < HOOK_COUNT; hook++) {
		const char *tracepoint = loaded_tracepoint(loaded, hook);
		if (!tracepoint)
			continue;
		int link = bpf_raw_tracepoint_open(tracepoint, loaded_program(loaded, hook));
		if (link < 0)
			return error_os(errno, "attaching to the tracepoint %s", tracepoint);
		vector_push(&loaded->quick_links, link);
	}
	return NULL;
}

static bool keep_link(struct loaded_script *loaded, int link)
{
	if (link >= 0)
		vector_push(&loaded->slow_links,
			    (struct attachment){ .has_perf_link = true, .perf_link = link });
	return link >= 0;
}

/* For one process or, with a `pid` of 0, for one CPU. Sets errno if it fails. */
static bool attach_event(struct loaded_script *loaded, const struct probe *probe,
			 struct perf_event_attr attributes, uint32_t cpu)
{
	attributes.size = sizeof(attributes);
	int event = probe->pid ? (int)syscall(SYS_perf_event_open, &attributes, probe->pid, -1, -1,
					      PERF_FLAG_FD_CLOEXEC)
			       : perf_event_open_on(&attributes, cpu);
	if (event < 0)
		return false;
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = probe->entry.index);
	int link = bpf_link_create(loaded_program(loaded, probe->hook), event, BPF_PERF_EVENT,
				   &options);
	close(event);
	errno = -link;
	return keep_link(loaded, link);
}

static bool attach_uprobe(struct loaded_script *loaded, const struct probe *probe, const char *path)
{
	return attach_event(loaded, probe,
			    (struct perf_event_attr){
				    .type = perf_source_type("uprobe"),
				    .config = probe->semaphore_offset << UPROBE_SEMAPHORE_SHIFT |
					      (probe->is_return ? UPROBE_ON_RETURN : 0),
				    .uprobe_path = (uintptr_t)path,
				    .probe_offset = probe->number,
			    },
			    0);
}

static bool attach_uprobe_set(struct loaded_script *loaded, struct probe *const *probes,
			      size_t count, const char *path)
{
	AUTO_FREE uint64_t *offsets = xcalloc(3 * count, sizeof(uint64_t));
	uint64_t *semaphores = offsets + count, *cookies = semaphores + count;
	for (size_t i = 0; i < count; i++) {
		offsets[i] = probes[i]->number;
		semaphores[i] = probes[i]->semaphore_offset;
		cookies[i] = probes[i]->entry.index;
	}
	struct uprobe_set_request request = {
		.program = loaded_program(loaded, HOOK_USER),
		.attach_type = ATTACH_UPROBE_SET,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)offsets,
		.semaphore_offsets = (uintptr_t)semaphores,
		.cookies = (uintptr_t)cookies,
		.count = count,
		.set_flags = probes[0]->is_return ? UPROBE_ON_RETURN : 0,
		.pid = probes[0]->pid,
	};
	return keep_link(loaded, syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request)));
}

static struct error *attach_error(const struct probe *probe)
{
	int os_errno = errno;
	return error_os(os_errno, "enabling %s", probe_full_name(probe).text);
}

static void refuse(const struct loaded_script *loaded, const struct probe *probe,
		   string_vector *refused)
{
	vector_push(refused, arena_strdup(loaded->script->arena, probe_full_name(probe).text));
}

/*
 * Linux 6.1 takes an AVX instruction for the branch that has the same opcode, and so skips it,
 * which corrupts the program. 7.3 is the first that we have seen get it right.
 */
static bool would_be_misread(const struct probe *probe)
{
	static const uint8_t branches[] = { 0x90, 0x9a, 0x9d, 0xc2, 0xc3, 0xca,
					    0xcb, 0xe8, 0xe9, 0xea, 0xeb, 0xff };
	uint8_t code[5];
	if (kernel_is_at_least(7, 3) ||
	    pread(probe->file->fd, code, sizeof(code), probe->number) != sizeof(code))
		return false;
	int prefix_size = *code == 0xc5 ? 2 : *code == 0xc4 ? 3 : *code == 0x62 ? 4 : 0;
	uint8_t opcode = code[prefix_size];
	return prefix_size && (opcode >> 4 == 7 || memchr(branches, opcode, sizeof(branches)));
}

/* They are in one file and process, and all entries or all returns. */
static struct error *attach_uprobes(struct loaded_script *loaded, struct probe *const *probes,
				    size_t count, string_vector *refused)
{
	struct file_path path = file_path(probes[0]->file);
	bool has_sets = kernel_has_uprobe_sets();
	if (has_sets || count == 1) {
		if ((has_sets ? attach_uprobe_set(loaded, probes, count, path.text)
			      : attach_uprobe(loaded, *probes, path.text)) ||
		    errno == ESRCH)
			return NULL;
		if (errno != ERRNO_BAD_INSTRUCTION && errno != EOPNOTSUPP && errno != ENOEXEC)
			return attach_error(*probes);
	}
	if (count > 1)
		return attach_uprobes(loaded, probes, count / 2, refused)
			       ?: attach_uprobes(loaded, probes + count / 2, count - count / 2,
						 refused);
	refuse(loaded, *probes, refused);
	return NULL;
}

static int by_set(const void *left, const void *right)
{
	const struct probe *a = *(struct probe *const *)left, *b = *(struct probe *const *)right;
	return a->file->fd - b->file->fd ?: a->pid - b->pid ?: a->is_return - b->is_return;
}

static struct error *attach_timer(struct loaded_script *loaded, const struct probe *probe)
{
	struct perf_event_attr timer = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = probe->number };
	for (uint32_t cpu = 0; cpu < loaded->cpu_count; cpu++)
		if (cpu_is_online(cpu) && !attach_event(loaded, probe, timer, cpu))
			return attach_error(probe);
	return NULL;
}

static struct error *enable(struct loaded_script *loaded, const struct probe *probe)
{
	volatile struct script_state *state = loaded->state;
	uint32_t index = probe->entry.index;
	if (index >= loaded->probe_capacity)
		return error_new(ERROR_FAILED, "there is no room for %s and later probes",
				 probe_full_name(probe).text);
	if (bpf_map_update_elem(probes_map_fd(loaded->probes, "probes"), &index, &probe->entry,
				BPF_ANY) < 0)
		return attach_error(probe);
	state->hook_probes[probe->hook] = index;
	if (probe->hook == HOOK_SYSCALL_ENTRY || probe->hook == HOOK_SYSCALL_RETURN) {
		volatile uint32_t *table =
			state->syscall_probes[probe->hook == HOOK_SYSCALL_RETURN];
		table[probe->number] = index;
		for (uint32_t slot = 0;
		     probe->number == SYSCALL_UNKNOWN && slot < SYSCALL_NAMED_LIMIT; slot++)
			if (!syscall_name(slot))
				table[slot] = index;
	}
	// A disabled event runs the program all the same, on every CPU.
	struct perf_event_attr tracepoint = { .type = PERF_TYPE_TRACEPOINT,
					      .config = probe->number,
					      .disabled = true };
	if (probe->hook == HOOK_TRACEPOINT && !attach_event(loaded, probe, tracepoint, 0))
		return attach_error(probe);
	return probe->hook == HOOK_PROFILE ? attach_timer(loaded, probe) : NULL;
}

/* Most probes take a descriptor each. */
static void allow_descriptors(size_t count)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && count > limit.rlim_cur / 2)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

struct error *attach_probes(struct loaded_script *loaded, string_vector *refused)
{
	const struct script *script = loaded->script;
	AUTO_VECTOR VECTOR(struct probe *) in_processes = { 0 };
	allow_descriptors(script->probes.count + loaded->cpu_count);
	size_t first = loaded->enabled_count;
	loaded->enabled_count = script->probes.count;
	for (size_t i = first; i < script->probes.count; i++) {
		struct probe *probe = script->probes.items[i];
		TRY(enable(loaded, probe));
		if (probe->file && would_be_misread(probe))
			refuse(loaded, probe, refused);
		else if (probe->file)
			vector_push(&in_processes, probe);
	}
	vector_sort(&in_processes, by_set);
	for (size_t start = 0, end = 1; start < in_processes.count; end++) {
		if (end < in_processes.count &&
		    by_set(in_processes.items + start, in_processes.items + end) == 0)
			continue;
		TRY(attach_uprobes(loaded, in_processes.items + start, end - start, refused));
		start = end;
	}
	return NULL;
}
