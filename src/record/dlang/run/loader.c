#include "record/dlang/run/loader.h"

#include "base/os/clock.h"
#include "record/dlang/generate.h"
#include "record/kernel/machine.h"
#include "record/kernel/tasks.h"
#include "record/kernel/unseen_io.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define LEAST_SUBBUF_SHIFT 16 /* holds RECORD_LIMIT */
#define SUBBUF_COUNT_SHIFT 3
#define SPARE_PROBES 8192 /* for code that is loaded later */
#define SITES_PER_SPARE_PROBE 4
#define OPEN_CALL_LIMIT 32768
#define LEAST_POOL_ENTRIES 16

EMBED_BPF_OBJECT(script_runtime, RUNTIME_PATH);

static const char *const program_names[HOOK_COUNT] = {
	[HOOK_BEGIN] = "on_begin",
	[HOOK_END] = "on_end",
	[HOOK_TICK] = "on_tick",
	[HOOK_PROFILE] = "on_profile",
	[HOOK_SYSCALL_ENTRY] = "on_syscall_entry",
	[HOOK_SYSCALL_RETURN] = "on_syscall_return",
	[HOOK_TRACEPOINT] = "on_tracepoint",
	[HOOK_USER] = "on_user",
	[HOOK_CREATE] = "on_create",
	[HOOK_LWP_CREATE] = "on_lwp_create",
	[HOOK_START] = "on_start",
	[HOOK_LWP_START] = "on_lwp_start",
	[HOOK_EXEC] = "on_exec",
	[HOOK_EXEC_SUCCESS] = "on_exec_success",
	[HOOK_EXEC_FAILURE] = "on_exec_failure",
	[HOOK_LWP_EXIT] = "on_lwp_exit",
	[HOOK_EXIT] = "on_exit",
	[HOOK_SIGNAL_SEND] = "on_signal_send",
	[HOOK_SIGNAL_DISCARD] = "on_signal_discard",
	[HOOK_SIGNAL_HANDLE] = "on_signal_handle",
	[HOOK_SLEEP] = "on_sleep",
	[HOOK_PREEMPT] = "on_preempt",
	[HOOK_OFF_CPU] = "on_off_cpu",
	[HOOK_THREAD_CLOCK] = "on_thread_clock",
	[HOOK_ON_CPU] = "on_on_cpu",
	[HOOK_WAKEUP] = "on_wakeup",
	[HOOK_WAKEUP_AUDIT] = "on_wakeup_audit",
	[HOOK_NEW_PROGRAM] = "on_new_program",
	[HOOK_NEW_LIBRARY] = "on_new_library",
};

bool kernel_has_uprobe_sets(void)
{
	// They came in Linux 6.6, but until 6.10 fired only in a process's first thread.
	return kernel_is_at_least(6, 10);
}

static int map_fd(void *context, const char *name)
{
	const struct loaded_script *loaded = context;
	for (size_t i = 0; i < loaded->pools.count; i++)
		if (strcmp(loaded->script->pools.items[i].name, name) == 0)
			return loaded->pools.items[i];
	return strcmp(name, GLOBALS_MAP) == 0
		       ? loaded->globals
		       : bpf_object__find_map_fd_by_name(loaded->object, name);
}

static int link_clauses(void *context, struct bpf_program *program,
			struct bpf_prog_load_opts *options)
{
	struct loaded_script *loaded = context;
	enum hook hook = 0;
	while (strcmp(program_names[hook] ?: "", bpf_program__name(program)) != 0)
		hook++;
	const struct replacement replacements[] = {
		{ "run_clauses", &loaded->script->code[hook] },
		{ "run_error_clauses", &loaded->script->code[HOOK_ERROR] },
	};
	if (!options->func_info)
		return -EOPNOTSUPP;
	struct linked_program *linked = &loaded->linked;
	program_link(&(struct link_request){ bpf_program__insns(program),
					     bpf_program__insn_cnt(program), options->func_info,
					     options->func_info_cnt,
					     bpf_object__btf(loaded->object), replacements,
					     ARRAY_SIZE(replacements), map_fd, loaded },
		     linked);
	options->func_info = linked->functions.items;
	options->func_info_cnt = linked->functions.count;
	options->line_info = NULL;
	options->line_info_cnt = options->line_info_rec_size = 0;
	if (hook == HOOK_USER && kernel_has_uprobe_sets())
		options->expected_attach_type = ATTACH_UPROBE_SET;
	return bpf_program__set_insns(program, linked->instructions.items,
				      linked->instructions.count);
}

static uint32_t entries_in(uint64_t size, uint32_t entry_size)
{
	return MAX(size / (entry_size + HASH_ENTRY_OVERHEAD), LEAST_POOL_ENTRIES);
}

/* All memory is there from the start, since a probe may fire where none can be allocated. */
static struct error *make_storage(struct loaded_script *loaded)
{
	const struct script *script = loaded->script;
	loaded->globals = bpf_map_create(BPF_MAP_TYPE_ARRAY, GLOBALS_MAP, sizeof(uint32_t),
					 script->globals_size + sizeof(uint64_t), 1, NULL);
	if (loaded->globals < 0)
		return errno == EPERM ? privilege_error()
				      : error_os(errno, "allocating the script's variables");
	vector_foreach(pool, &script->pools) {
		uint64_t size = pool->is_for_aggregations ? script->options.aggsize
							  : script->options.dynvarsize;
		int fd = bpf_map_create(BPF_MAP_TYPE_HASH, pool->name, pool->key_size,
					pool->value_size,
					entries_in(size, pool->key_size + pool->value_size), NULL);
		if (fd < 0)
			return error_os(errno, "allocating %s",
					pool->is_for_aggregations ? "aggsize" : "dynvarsize");
		vector_push(&loaded->pools, fd);
	}
	return NULL;
}

static bool probes_reads_or_writes(const struct script *script)
{
	vector_foreach(probe, &script->probes) {
		const struct probe_names *names = &(*probe)->entry.names;
		if (strcmp(names->provider, "syscall") == 0 &&
		    (strcmp(names->function, "read") == 0 || strcmp(names->function, "write") == 0))
			return true;
	}
	return false;
}

static struct error *prepare(void *context, struct bpf_object *object)
{
	struct loaded_script *loaded = context;
	const struct script *script = loaded->script;
	loaded->object = object;
	loaded->cpu_count = libbpf_num_possible_cpus();
	uint32_t home_count = loaded->cpu_count;
	while (home_count > 1 && !cpu_is_online(home_count - 1))
		home_count--;
	loaded->workspace_count = (home_count - 1) * WORKSPACES_PER_CPU + WORKSPACE_TRIES;
	loaded->probe_capacity =
		1 + script->probes.count + (script_probes_processes(script) ? SPARE_PROBES : 0);
	site_table_update(&loaded->sites);
	loaded->site_capacity =
		1 + loaded->sites.count +
		(script_probes_processes(script) ? SITES_PER_SPARE_PROBE * SPARE_PROBES : 0);
	TRY(make_storage(loaded));
	for (enum hook hook = 0; hook < HOOK_COUNT; hook++)
		if (program_names[hook] && script->hooks & HOOK_BIT(hook))
			bpf_program__set_autoload(
				bpf_object__find_program_by_name(object, program_names[hook]),
				true);
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, IO_URING_PROGRAM),
				  probes_reads_or_writes(script));
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, "audit_tracepoint"),
				  script->hooks & HOOK_BIT(HOOK_TRACEPOINT) &&
					  !kernel_counts_skipped_runs());

	struct script_constants constants = {
		.strsize = script->options.strsize,
		.counts_call_depth = script->counts_call_depth,
		.probes_io = probes_reads_or_writes(script),
		.home_count = home_count,
		.wall_clock_offset_ns = clock_ns(CLOCK_REALTIME) - monotonic_ns(),
	};
	struct bpf_map *workspaces = bpf_object__find_map_by_name(object, "workspaces");
	uint32_t thread_count = entries_in(script->options.dynvarsize, 3 * sizeof(uint64_t));
	// clang-format off
	int status = bpf_map__set_max_entries(workspaces, loaded->workspace_count)
		?: bpf_map__set_value_size(workspaces, script->workspace_size)
		?: bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "probes"), loaded->probe_capacity)
		?: bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "sites"), loaded->site_capacity)
		?: bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "open_calls"), script_probes_processes(script) ? OPEN_CALL_LIMIT : 1)
		?: bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "thread_clocks"), script->hooks & HOOK_BIT(HOOK_THREAD_CLOCK) ? thread_count : 1)
		?: bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "wakeups_owed"), script->hooks & HOOK_BIT(HOOK_WAKEUP) ? thread_count : 1)
		?: bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "kept_chunks"), script_takes_stacks(script) ? home_count * KEPT_CHUNKS : 1)
		?: bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata.script"), &constants, sizeof(constants));
	// clang-format on
	if (status)
		return error_os(-status, "sizing the script's maps");

	// Generated code refers to these two maps, and is linked while the object is being loaded.
	// Until that is over, libbpf 1.4 and later give no descriptor for a map that they created.
	status = make_map_early(bpf_object__find_map_by_name(object, "probes"))
			 ?: make_map_early(bpf_object__find_map_by_name(object, ".data.script"));
	return status ? error_os(-status, "allocating the script's maps") : NULL;
}

static struct error *share(const struct loaded_script *loaded, const char *map, size_t size,
			   struct shared_memory *out)
{
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			   probes_map_fd(loaded->probes, map), 0);
	if (start == MAP_FAILED)
		return error_os(errno, "mapping the script's memory");
	*out = (struct shared_memory){ start, size };
	return NULL;
}

struct error *script_load(struct script *script, pid_t tree, struct loaded_script *loaded)
{
	*loaded = (struct loaded_script){ .script = script, .globals = -1, .sites.script = script };
	struct kernel_settings settings = { .subbuf_shift = LEAST_SUBBUF_SHIFT,
					    .count_shift = SUBBUF_COUNT_SHIFT,
					    .traces_all = !tree };
	// Under bufpolicy=ring, bufsize is how much the reader keeps.
	uint64_t ring_size =
		script->options.keeps_latest ? options_default().bufsize : script->options.bufsize;
	while (1ULL << (settings.subbuf_shift + settings.count_shift) < ring_size)
		settings.subbuf_shift++;
	TRY(probes_open_object(
		&settings,
		&(struct probes_file){
			.start = script_runtime,
			.end = script_runtime_end,
			.longest_write = sizeof(struct record) + RECORD_LIMIT,
			.programs = { (const char *[]){ ADOPT_PROGRAM }, tree != 0, 0 },
			.prepare = prepare,
			.link = link_clauses,
			.context = loaded,
			.audited_program = program_names[HOOK_TRACEPOINT] },
		&loaded->probes));
	probes_control(loaded->probes)->identity_size = IDENTITY_USUAL;
	TRY(share(loaded, ".data.script", sizeof(struct script_state), &loaded->state_memory));
	TRY(share(loaded, "workspaces", (size_t)loaded->workspace_count * script->workspace_size,
		  &loaded->workspaces));
	loaded->state = loaded->state_memory.start;
	return tree ? tasks_adopt(loaded->probes, tree) : NULL;
}

void loaded_script_fini(struct loaded_script *loaded)
{
	if (!loaded->script)
		return;
	if (loaded->state_memory.start)
		munmap(loaded->state_memory.start, loaded->state_memory.size);
	if (loaded->workspaces.start)
		munmap(loaded->workspaces.start, loaded->workspaces.size);
	// Taking the first of several programs off a tracepoint would make the kernel wait.
	while (loaded->raw_links.count)
		close(loaded->raw_links.items[--loaded->raw_links.count]);
	attachments_close(loaded->perf_links.items, loaded->perf_links.count);
	vector_foreach(fd, &loaded->pools)
		close(*fd);
	auto_close(&loaded->globals);
	auto_probes_close(&loaded->probes);
	linked_program_fini(&loaded->linked);
	site_table_fini(&loaded->sites);
	vector_fini(&loaded->pools);
	vector_fini(&loaded->raw_links);
	vector_fini(&loaded->perf_links);
}

int loaded_program(const struct loaded_script *loaded, enum hook hook)
{
	return bpf_program__fd(probes_program(loaded->probes, program_names[hook]));
}

const char *loaded_tracepoint(const struct loaded_script *loaded, enum hook hook)
{
	const struct bpf_program *program =
		program_names[hook] ? probes_program(loaded->probes, program_names[hook]) : NULL;
	const char *slash = program ? strchr(bpf_program__section_name(program), '/') : NULL;
	return slash ? slash + 1 : NULL;
}

void loaded_fire(const struct loaded_script *loaded, enum hook hook, uint64_t probe)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &probe, .ctx_size_in = sizeof(probe));
	if (loaded->script->hooks & HOOK_BIT(hook))
		bpf_prog_test_run_opts(loaded_program(loaded, hook), &options);
}
