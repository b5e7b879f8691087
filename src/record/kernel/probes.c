#include "record/kernel/probes.h"

#include "base/format/units.h"
#include "base/os/files.h"
#include "base/os/signals.h"
#include "base/text.h"
#include "record/kernel/machine.h"
#include "trace/coverage.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define LOG_TAIL 600
#define LATEST_LATE_CALLS 512

EMBED_BPF_OBJECT(channel_object, PROGRAMS_PATH);
EMBED_BPF_OBJECT(plain_channel_object, PLAIN_PROGRAMS_PATH);

struct mapped_array {
	void *start;
	size_t size;
};

struct probes {
	/* Copies of the one object, each with a few programs loaded. They share maps. */
	VECTOR(struct bpf_object *) objects;
	VECTOR(struct bpf_program *) programs;
	struct bpf_link *follow_fork, *follow_exec, *follow_exit;
	struct probes_file file;
	int btf_subset;
	struct kernel_settings settings;
	struct mapped_array rings, subbufs, control;
};

static const char *const shared_maps[] = {
	".bss",	   ".data.control", "counters", "exiting", "unseen_io", "late",
	"recipes", "rings",	    "scratch",	"subbufs", "tracked",	"unread",
};

/* libbpf explains failures through a global callback. */
static struct text libbpf_log;

static PRINTF_LIKE(2, 0) int keep_warning(enum libbpf_print_level level, const char *format,
					  va_list arguments)
{
	if (level == LIBBPF_WARN) {
		AUTO_FREE char *message = xvasprintf(format, arguments);
		text_printf(&libbpf_log, "%s", message);
	}
	return 0;
}

static struct error *load_error(int os_errno)
{
	struct error *err =
		error_os(os_errno, "loading BPF programs, which need Linux 6.1 or later with BTF");
	const char *log = libbpf_log.length ? libbpf_log.bytes : "";
	size_t skipped = libbpf_log.length - MIN(libbpf_log.length, LOG_TAIL);
	char *message = xasprintf("%s\n%s", err->message, log + skipped);
	free(err->message);
	err->message = message;
	return err;
}

static struct bpf_map *map_named(const struct probes *probes, const char *name)
{
	return bpf_object__find_map_by_name(probes->objects.items[0], name);
}

static size_t subbuf_stride(const struct probes *probes)
{
	return (1UL << probes->settings.subbuf_shift) + probes->file.longest_write;
}

static struct error *map_array(const struct probes *probes, const char *name,
			       struct mapped_array *out)
{
	const struct bpf_map *map = map_named(probes, name);
	size_t size = (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	if (start == MAP_FAILED)
		return error_os(errno, "mapping %s of kernel buffers", format_size(size).text);
	*out = (struct mapped_array){ start, size };
	return madvise(start, size, MADV_DONTFORK) < 0 ? error_os(errno, "marking kernel buffers")
						       : NULL;
}

/*
 * Every process pays for the kernel's call of these two programs, and that is a quarter cheaper if
 * they are sleepable, as it then takes no RCU lock. They never do sleep. Such a program may name no
 * array of perf events, even in code that the verifier drops.
 */
static int make_sleepable(struct bpf_object *object)
{
	struct bpf_program *entry = bpf_object__find_program_by_name(object, "syscall_enter");
	struct bpf_program *leave = bpf_object__find_program_by_name(object, "syscall_exit");
	struct bpf_map *counters = bpf_object__find_map_by_name(object, "counters");
	if (!entry)
		return 0;
	// clang-format off
	return bpf_program__set_flags(entry, BPF_F_SLEEPABLE)
		?: bpf_program__set_flags(leave, BPF_F_SLEEPABLE)
		?: bpf_map__set_type(counters, BPF_MAP_TYPE_ARRAY);
	// clang-format on
}

static struct error *open_object(struct probes *probes, const string_vector *names,
				 struct bpf_object **out)
{
	libbpf_log.length = 0;
	struct fd_path types = fd_path(probes->btf_subset);
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = types.text);
	*out = bpf_object__open_mem(probes->file.start, probes->file.end - probes->file.start,
				    &options);
	if (!*out)
		return load_error(errno);
	vector_push(&probes->objects, *out);

	struct bpf_program *program;
	bpf_object__for_each_program(program, *out)
		bpf_program__set_autoload(program, false);
	vector_foreach(name, names)
		bpf_program__set_autoload(bpf_object__find_program_by_name(*out, *name), true);
	int status =
		bpf_map__set_initial_value(bpf_object__find_map_by_name(*out, ".rodata.settings"),
					   &probes->settings, sizeof(probes->settings));
	if (!status && !probes->settings.counter_count && kernel_has_sleepable_tracepoints())
		status = make_sleepable(*out);
	return status ? load_error(-status) : NULL;
}

static int load_object(const struct probes *probes, struct bpf_object *object,
		       const struct kernel_types *types)
{
	return parallel_load(object, &(struct load_request){ types, probes->file.link,
							     probes->file.context, &libbpf_log });
}

static void note_programs(struct probes *probes, const struct bpf_object *object)
{
	struct bpf_program *program;
	bpf_object__for_each_program(program, object)
		if (bpf_program__autoload(program))
			vector_push(&probes->programs, program);
}

struct error *probes_load(struct probes *probes, const string_vector *names)
{
	AUTO_VECTOR string_vector missing = { 0 };
	vector_foreach(name, names)
		if (!probes_program(probes, *name))
			vector_push(&missing, *name);
	if (!missing.count)
		return NULL;

	AUTO(kernel_types_close) struct kernel_types *types = NULL;
	TRY(kernel_types_open(&types));
	struct bpf_object *object;
	TRY(open_object(probes, &missing, &object));
	int status = 0;
	for (size_t i = 0; i < ARRAY_SIZE(shared_maps) && !status; i++)
		status = bpf_map__reuse_fd(bpf_object__find_map_by_name(object, shared_maps[i]),
					   probes_map_fd(probes, shared_maps[i]));
	status = status ?: load_object(probes, object, types);
	if (status)
		return load_error(-status);
	note_programs(probes, object);
	return NULL;
}

/* Nothing fetches the late strings of overwritten records, so the oldest must be evicted. */
static int keep_latest_strings(struct bpf_map *late)
{
	return bpf_map__set_type(late, BPF_MAP_TYPE_LRU_HASH) ?: bpf_map__set_map_flags(late, 0) ?: bpf_map__set_max_entries(late, LATEST_LATE_CALLS);
}

int make_map_early(struct bpf_map *map)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(map));
	AUTO_CLOSE int fd =
		bpf_map_create(bpf_map__type(map), bpf_map__name(map), bpf_map__key_size(map),
			       bpf_map__value_size(map), bpf_map__max_entries(map), &options);
	return fd < 0 ? fd : bpf_map__reuse_fd(map, fd);
}

/* The kernel zeroes the sub-buffers as it allocates them, so a thread asks for them early on. */
struct allocation {
	pthread_t thread;
	bool has_thread;
	VECTOR(uint32_t) cpus; /* only those that are online get any */
	uint32_t count, stride;
	int fd; /* or a negative errno */
};

static void *allocate(void *context)
{
	struct allocation *allocation = context;
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	allocation->fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "subbufs", sizeof(uint32_t),
					allocation->stride, allocation->count, &options);
	return NULL;
}

static void allocation_start(struct allocation *allocation, const struct probes *probes)
{
	for (uint32_t cpu = 0; cpu < probes->settings.cpu_count; cpu++)
		if (cpu_is_online(cpu))
			vector_push(&allocation->cpus, cpu);
	allocation->count = allocation->cpus.count << probes->settings.count_shift;
	allocation->stride = subbuf_stride(probes);
	allocation->has_thread =
		thread_start_without_signals(&allocation->thread, allocate, allocation) == 0;
	if (!allocation->has_thread)
		allocate(allocation);
}

static int allocation_wait(struct allocation *allocation)
{
	if (allocation->has_thread)
		pthread_join(allocation->thread, NULL);
	allocation->has_thread = false;
	return allocation->fd;
}

static void allocation_fini(struct allocation *allocation)
{
	auto_close(&(int){ allocation_wait(allocation) });
	vector_fini(&allocation->cpus);
}

static struct error *make_maps(struct probes *probes, struct bpf_object *object,
			       const struct kernel_types *types, struct allocation *subbufs)
{
	const struct kernel_settings *settings = &probes->settings;
	// clang-format off
	int status = bpf_map__set_max_entries(map_named(probes, "rings"), settings->cpu_count)
		?: bpf_map__set_max_entries(map_named(probes, "counters"), settings->cpu_count * COUNTER_LIMIT)
		?: (settings->overwrites ? keep_latest_strings(map_named(probes, "late")) : 0)
		?: make_map_early(map_named(probes, ".bss")) // or libbpf would copy 4 MiB of zeros into it
		?: (allocation_wait(subbufs) < 0 ? subbufs->fd : 0)
		?: bpf_map__reuse_fd(map_named(probes, "subbufs"), subbufs->fd)
		?: load_object(probes, object, types);
	// clang-format on
	if (status == -EPERM)
		return privilege_error();
	// The verifier gives these too, and then has a log.
	if ((status == -ENOMEM || status == -E2BIG) &&
	    !strstr(libbpf_log.bytes ?: "", "LOAD LOG") &&
	    !strstr(libbpf_log.bytes ?: "", VERIFIER_REFUSED))
		return error_os(-status, "allocating %s of kernel buffers",
				format_size(subbufs->count * subbuf_stride(probes)).text);
	if (status)
		return load_error(-status);
	note_programs(probes, object);

	TRY(map_array(probes, "rings", &probes->rings));
	TRY(map_array(probes, "subbufs", &probes->subbufs));
	TRY(map_array(probes, ".data.control", &probes->control));
	for (size_t i = 0; i < subbufs->cpus.count; i++) {
		struct kernel_ring *ring = probes_ring(probes, subbufs->cpus.items[i]);
		ring->first_subbuf = i << settings->count_shift;
		ring->has_subbufs = true;
	}
	return NULL;
}

struct error *probes_attach(const struct probes *probes, const char *name, struct bpf_link **out)
{
	*out = bpf_program__attach(probes_program(probes, name));
	return *out ? NULL : error_os(errno, "attaching the BPF program %s", name);
}

struct error *probes_open(const struct kernel_settings *settings, bool is_plain,
			  const string_vector *programs, struct probes **out)
{
	struct probes_file file = { .start = is_plain ? plain_channel_object : channel_object,
				    .end = is_plain ? plain_channel_object_end : channel_object_end,
				    .longest_write = KERNEL_SUBBUF_SLACK,
				    .programs = *programs,
				    .audited_program = "any_tracepoint" };
	return probes_open_object(settings, &file, out);
}

struct error *probes_open_object(const struct kernel_settings *settings,
				 const struct probes_file *file, struct probes **out)
{
	if (!may_trace_kernel())
		return privilege_error();
	libbpf_set_print(keep_warning);
	parallel_load_register();
	int cpu_count = libbpf_num_possible_cpus();
	if (cpu_count < 0)
		return error_os(-cpu_count, "counting CPUs");

	AUTO(probes_close) struct probes *probes = NEW(struct probes);
	probes->btf_subset = memfd_create("kernel types", MFD_CLOEXEC);
	if (probes->btf_subset < 0)
		return error_os(errno, "making room for the kernel's types");
	probes->file = *file;
	probes->file.programs = (string_vector){ 0 };
	probes->settings = *settings;
	probes->settings.cpu_count = cpu_count;
	probes->settings.audits_tracepoints = !kernel_counts_skipped_runs();
	AUTO_FINI(allocation) subbufs = { 0 };
	allocation_start(&subbufs, probes);
	AUTO(kernel_types_close) struct kernel_types *types = NULL;
	TRY(kernel_types_open(&types));
	probes->settings.preempt_count = preempt_count_layout_in(types);

	AUTO_VECTOR string_vector names = { 0 };
	strings_add(&names, "identify_recorder", "follow_fork", "follow_exec", "follow_exit");
	vector_append(&names, file->programs.items, file->programs.count);
	struct bpf_object *object;
	TRY(open_object(probes, &names, &object));
	TRY(kernel_types_write_subset(types, bpf_object__btf(object), probes->btf_subset));
	if (file->prepare)
		TRY(file->prepare(file->context, object));
	TRY(make_maps(probes, object, types, &subbufs));

	LIBBPF_OPTS(bpf_test_run_opts, options);
	if (bpf_prog_test_run_opts(bpf_program__fd(probes_program(probes, names.items[0])),
				   &options) < 0)
		return error_os(errno, "running the BPF program %s", names.items[0]);
	TRY(probes_attach(probes, "follow_fork", &probes->follow_fork));
	TRY(probes_attach(probes, "follow_exec", &probes->follow_exec));
	TRY(probes_attach(probes, "follow_exit", &probes->follow_exit));
	*out = TAKE(probes);
	return NULL;
}

void probes_close(struct probes *probes)
{
	bpf_link__destroy(probes->follow_fork);
	bpf_link__destroy(probes->follow_exec);
	bpf_link__destroy(probes->follow_exit);
	const struct mapped_array arrays[] = { probes->rings, probes->subbufs, probes->control };
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
		if (arrays[i].start)
			munmap(arrays[i].start, arrays[i].size);
	vector_foreach(object, &probes->objects)
		bpf_object__close(*object);
	vector_fini(&probes->objects);
	vector_fini(&probes->programs);
	auto_close(&probes->btf_subset);
	free(probes);
}

struct bpf_program *probes_program(const struct probes *probes, const char *name)
{
	vector_foreach(program, &probes->programs)
		if (strcmp(bpf_program__name(*program), name) == 0)
			return *program;
	return NULL;
}

int probes_map_fd(const struct probes *probes, const char *name)
{
	return bpf_map__fd(map_named(probes, name));
}

const struct kernel_settings *probes_settings(const struct probes *probes)
{
	return &probes->settings;
}

struct kernel_control *probes_control(const struct probes *probes)
{
	return probes->control.start;
}

struct kernel_ring *probes_ring(const struct probes *probes, uint32_t cpu)
{
	return (struct kernel_ring *)probes->rings.start + cpu;
}

struct ring_reader probes_ring_reader(const struct probes *probes, uint32_t cpu)
{
	struct kernel_ring *ring = probes_ring(probes, cpu);
	return (struct ring_reader){
		.ring = &ring->ring,
		.data = (uint8_t *)probes->subbufs.start +
			ring->first_subbuf * subbuf_stride(probes),
		.stride = subbuf_stride(probes),
		.subbuf_shift = probes->settings.subbuf_shift,
		.count_shift = probes->settings.count_shift,
		.has_nested_head = true,
	};
}

static uint64_t missed_runs_of(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);
	bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
	return info.recursion_misses;
}

bool probes_may_have_lost_track(const struct probes *probes)
{
	return !probes->settings.traces_all &&
	       (missed_runs_of(probes_program(probes, "follow_fork")) ||
		missed_runs_of(probes_program(probes, "follow_exec")));
}

uint64_t probes_missed_runs(const struct probes *probes)
{
	const struct bpf_program *audited =
		probes->settings.audits_tracepoints
			? probes_program(probes, probes->file.audited_program)
			: NULL;
	uint64_t missed = 0;
	vector_foreach(program, &probes->programs)
		missed += *program == audited ? 0 : missed_runs_of(*program);
	// A skipped audit counts as a loss only if its unmatched run has since hidden a skipped
	// one.
	for (uint32_t cpu = 0; audited && cpu < probes->settings.cpu_count; cpu++) {
		uint64_t left_over = __atomic_load_n(&probes_ring(probes, cpu)->unaudited_runs,
						     __ATOMIC_RELAXED);
		missed -= MIN(missed, left_over);
	}
	return missed;
}

char *probes_missed_switches(const struct probes *probes)
{
	uint64_t missed = 0;
	for (uint32_t cpu = 0; cpu < probes->settings.cpu_count; cpu++)
		missed += __atomic_load_n(&probes_ring(probes, cpu)->missed_switches,
					  __ATOMIC_RELAXED);
	return missed ? xasprintf(LEFT_OUT_BY_KERNEL "%s context switch%s",
				  format_count(missed).text, missed == 1 ? "" : "es")
		      : NULL;
}

bool probes_take_late_strings(const struct probes *probes, struct late_key key,
			      struct late_strings *out)
{
	int late = probes_map_fd(probes, "late");
	return probes->settings.overwrites ? bpf_map_lookup_elem(late, &key, out) == 0
					   : bpf_map_lookup_and_delete_elem(late, &key, out) == 0;
}
