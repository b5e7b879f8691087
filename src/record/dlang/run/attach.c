/* Attaches a loaded script's programs to tracepoints, timers and uprobes. See loader.h. */
#include "base/os/files.h"
#include "record/dlang/returns/file_code.h"
#include "record/dlang/run/loader.h"
#include "record/kernel/events/syscall_table.h"
#include "record/kernel/machine.h"
#include "record/kernel/unseen_io.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define UPROBE_SEMAPHORE_SHIFT 32

/* The kernel's own ENOTSUPP. */
#define ERRNO_BAD_INSTRUCTION 524

/* The part of union bpf_attr for multi-uprobe links, which Debian 12's headers lack. */
struct uprobe_set_request {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, semaphore_offsets, cookies;
	uint32_t count, set_flags, pid, unused;
};

static struct error *attach_raw(struct loaded_script *loaded, const char *tracepoint, int program)
{
	int link = bpf_raw_tracepoint_open(tracepoint, program);
	if (link < 0)
		return error_os(errno, "attaching to the tracepoint %s", tracepoint);
	vector_push(&loaded->raw_links, link);
	return NULL;
}

struct error *attach_hooks(struct loaded_script *loaded)
{
	for (enum hook hook = 0; hook < HOOK_COUNT; hook++)
		if (loaded_tracepoint(loaded, hook))
			TRY(attach_raw(loaded, loaded_tracepoint(loaded, hook),
				       loaded_program(loaded, hook)));
	int link = probes_program(loaded->probes, IO_URING_PROGRAM) ? io_uring_watch(loaded->probes)
								    : -1;
	if (link >= 0)
		vector_push(&loaded->raw_links, link);
	return NULL;
}

static bool keep_link(struct loaded_script *loaded, int link)
{
	if (link >= 0)
		vector_push(&loaded->perf_links,
			    (struct attachment){ .has_perf_link = true, .perf_link = link });
	return link >= 0;
}

/* For one process or, with a `pid` of 0, for one CPU. Sets errno if it fails. */
static bool attach_event(struct loaded_script *loaded, enum hook hook, uint64_t cookie,
			 struct perf_event_attr attributes, pid_t pid, uint32_t cpu)
{
	int event = pid ? perf_event_open_for(&attributes, pid, -1)
			: perf_event_open_on(&attributes, cpu);
	if (event < 0)
		return false;
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	int link = bpf_link_create(loaded_program(loaded, hook), event, BPF_PERF_EVENT, &options);
	close(event);
	errno = -link;
	return keep_link(loaded, link);
}

static bool attach_uprobe(struct loaded_script *loaded, const struct site *site, const char *path)
{
	return attach_event(loaded, HOOK_USER, site->index,
			    (struct perf_event_attr){
				    .type = perf_source_type("uprobe"),
				    .config = site->semaphore_offset << UPROBE_SEMAPHORE_SHIFT,
				    .uprobe_path = (uintptr_t)path,
				    .probe_offset = site->offset,
			    },
			    site->pid, 0);
}

static bool attach_uprobe_set(struct loaded_script *loaded, struct site *const *sites, size_t count,
			      const char *path)
{
	AUTO_FREE uint64_t *offsets = xcalloc(3 * count, sizeof(uint64_t));
	uint64_t *semaphores = offsets + count, *cookies = semaphores + count;
	for (size_t i = 0; i < count; i++) {
		offsets[i] = sites[i]->offset;
		semaphores[i] = sites[i]->semaphore_offset;
		cookies[i] = sites[i]->index;
	}
	struct uprobe_set_request request = {
		.program = loaded_program(loaded, HOOK_USER),
		.attach_type = ATTACH_UPROBE_SET,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)offsets,
		.semaphore_offsets = (uintptr_t)semaphores,
		.cookies = (uintptr_t)cookies,
		.count = count,
		.pid = sites[0]->pid,
	};
	return keep_link(loaded, syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request)));
}

static struct error *attach_error(const struct probe *probe)
{
	int os_errno = errno;
	return error_os(os_errno, "enabling %s", probe_full_name(probe).text);
}

static void warn_unprobeable(struct loaded_script *loaded, const struct site *site)
{
	const struct script *script = loaded->script;
	const struct site_entry *entry = &site->entry;
	if (entry->probe)
		vector_push(
			&loaded->sites.warnings,
			arena_printf(script->arena,
				     "%s will not fire: the kernel cannot probe its instruction",
				     probe_full_name(script->probes.items[entry->probe - 1]).text));
	const struct probe *returning =
		entry->return_probe ? script->probes.items[entry->return_probe - 1] : site->probe;
	if (entry->exit != EXIT_NONE)
		vector_push(&loaded->sites.warnings,
			    arena_printf(script->arena,
					 "%s may miss returns: the kernel cannot probe one of them",
					 probe_full_name(returning).text));
}

static bool would_be_misread(const struct site *site)
{
	uint8_t code[INSTRUCTION_SIZE_LIMIT] = { 0 };
	return !kernel_is_at_least(7, 3) &&
	       pread(site->file->fd, code, sizeof(code), site->offset) > 0 &&
	       instruction_is_misread_by_uprobes(code);
}

/* The sites are in one file and process. If the kernel refuses one, we find it by halving. */
static struct error *attach_uprobes(struct loaded_script *loaded, struct site *const *sites,
				    size_t count)
{
	struct fd_path path = fd_path(sites[0]->file->fd);
	bool has_sets = kernel_has_uprobe_sets();
	if (has_sets || count == 1) {
		if ((has_sets ? attach_uprobe_set(loaded, sites, count, path.text)
			      : attach_uprobe(loaded, *sites, path.text)) ||
		    errno == ESRCH)
			return NULL;
		if (errno != ERRNO_BAD_INSTRUCTION && errno != EOPNOTSUPP && errno != ENOEXEC)
			return attach_error(sites[0]->probe);
	}
	if (count > 1)
		return attach_uprobes(loaded, sites, count / 2)
			       ?: attach_uprobes(loaded, sites + count / 2, count - count / 2);
	warn_unprobeable(loaded, *sites);
	return NULL;
}

static int by_set(const void *left, const void *right)
{
	const struct site *a = *(struct site *const *)left, *b = *(struct site *const *)right;
	return a->file->fd - b->file->fd ?: a->pid - b->pid;
}

static struct error *attach_timer(struct loaded_script *loaded, const struct probe *probe)
{
	struct perf_event_attr timer = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = probe->number };
	for (uint32_t cpu = 0; cpu < loaded->cpu_count; cpu++)
		if (cpu_is_online(cpu) &&
		    !attach_event(loaded, probe->hook, probe->entry.index, timer, 0, cpu))
			return attach_error(probe);
	return NULL;
}

static struct error *attach_tracepoint(struct loaded_script *loaded, const struct probe *probe)
{
	// A disabled event runs the program all the same, on every CPU.
	struct perf_event_attr tracepoint = { .type = PERF_TYPE_TRACEPOINT,
					      .config = probe->number,
					      .disabled = true };
	if (!attach_event(loaded, probe->hook, probe->entry.index, tracepoint, 0, 0))
		return attach_error(probe);
	// An event that a user has made in tracefs has no raw tracepoint.
	const struct bpf_program *audit = probes_program(loaded->probes, "audit_tracepoint");
	AUTO(error_free)
	struct error *err =
		audit ? attach_raw(loaded, probe->entry.names.name, bpf_program__fd(audit)) : NULL;
	if (err)
		vector_push(&loaded->sites.warnings,
			    arena_printf(loaded->script->arena, "drops may go uncounted: %s",
					 err->message));
	return NULL;
}

static struct error *no_room(const struct probe *probe)
{
	return error_new(ERROR_FAILED, "there is no room for %s and later probes",
			 probe_full_name(probe).text);
}

static struct error *enable(struct loaded_script *loaded, const struct probe *probe)
{
	volatile struct script_state *state = loaded->state;
	uint32_t index = probe->entry.index;
	if (index >= loaded->probe_capacity)
		return no_room(probe);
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
	if (probe->hook == HOOK_TRACEPOINT)
		return attach_tracepoint(loaded, probe);
	return probe->hook == HOOK_PROFILE ? attach_timer(loaded, probe) : NULL;
}

/* Most probes take a descriptor each. */
static void allow_descriptors(size_t count)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && count > limit.rlim_cur / 2)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

/* A site that has its breakpoint already needs only its entry in the map. */
static struct error *describe_sites(struct loaded_script *loaded, site_vector *unattached)
{
	AUTO_VECTOR site_vector changed = loaded->sites.changed;
	loaded->sites.changed = (site_vector){ 0 };
	vector_foreach(each, &changed) {
		struct site *site = *each;
		if (site->index >= loaded->site_capacity)
			return no_room(site->probe);
		if (bpf_map_update_elem(probes_map_fd(loaded->probes, "sites"), &site->index,
					&site->entry, BPF_ANY) < 0)
			return attach_error(site->probe);
		if (!site->is_attached && would_be_misread(site))
			warn_unprobeable(loaded, site);
		else if (!site->is_attached)
			vector_push(unattached, site);
		site->is_changed = false;
		site->is_attached = true;
	}
	return NULL;
}

struct error *attach_probes(struct loaded_script *loaded)
{
	const struct script *script = loaded->script;
	site_table_update(&loaded->sites);
	allow_descriptors(script->probes.count + loaded->sites.count + loaded->cpu_count);
	size_t first = loaded->enabled_count;
	loaded->enabled_count = script->probes.count;
	for (size_t i = first; i < script->probes.count; i++)
		TRY(enable(loaded, script->probes.items[i]));

	AUTO_VECTOR site_vector sites = { 0 };
	TRY(describe_sites(loaded, &sites));
	vector_sort(&sites, by_set);
	for (size_t start = 0, end = 1; start < sites.count; end++) {
		if (end < sites.count && by_set(sites.items + start, sites.items + end) == 0)
			continue;
		TRY(attach_uprobes(loaded, sites.items + start, end - start));
		start = end;
	}
	return NULL;
}
