#include "kernel/probes.h"

#include "base/text.h"
#include "base/units.h"
#include "base/vector.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define LOG_TAIL 600

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"bpf_object_start: .incbin \"" BPF_OBJECT_PATH "\"\n"
	"bpf_object_end:\n"
	".popsection");
extern const char bpf_object_start[] __attribute__((visibility("hidden")));
extern const char bpf_object_end[] __attribute__((visibility("hidden")));

struct mapping {
	void *start;
	size_t size;
};

struct probes {
	struct bpf_object *object;
	VECTOR(struct bpf_link *) links;
	struct kernel_settings geometry;
	uint32_t cpu_count;
	struct mapping rings, subbufs;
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

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static struct error *privilege_error(void)
{
	struct error *err =
		error_new(ERROR_OS, "tracing the kernel needs CAP_BPF and CAP_PERFMON, outside any "
				    "user namespace: run it with sudo, or as root");
	err->os_errno = EPERM;
	return err;
}

static struct bpf_map *map_named(const struct probes *probes, const char *name)
{
	return bpf_object__find_map_by_name(probes->object, name);
}

static size_t subbuf_stride(const struct probes *probes)
{
	return (1UL << probes->geometry.subbuf_shift) + KERNEL_SUBBUF_SLACK;
}

static bool cpu_is_online(uint32_t cpu)
{
	AUTO_FREE char *path = xasprintf("/sys/devices/system/cpu/cpu%u/topology", cpu);
	return access(path, F_OK) == 0;
}

static struct error *map_array(const struct probes *probes, const char *name, struct mapping *out)
{
	const struct bpf_map *map = map_named(probes, name);
	size_t size = (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	if (start == MAP_FAILED)
		return error_os(errno, "mapping %s of kernel buffers", format_size(size).text);
	*out = (struct mapping){ start, size };
	return madvise(start, size, MADV_DONTFORK) < 0 ? error_os(errno, "marking kernel buffers")
						       : NULL;
}

/* Kernel memory is allocated at once, so only CPUs that are online get any. */
static struct error *load(struct probes *probes, const struct probe_settings *settings)
{
	AUTO_VECTOR VECTOR(uint32_t) online = { 0 };
	for (uint32_t cpu = 0; cpu < probes->cpu_count; cpu++)
		if (cpu_is_online(cpu))
			vector_push(&online, cpu);

	uint32_t subbuf_count = online.count << probes->geometry.count_shift;
	int status = bpf_map__set_initial_value(map_named(probes, ".rodata.settings"), &settings->geometry, sizeof(settings->geometry))
		?: bpf_map__set_initial_value(map_named(probes, ".data.syscall_rules"), settings->syscall_rules, sizeof(settings->syscall_rules))
		?: bpf_map__set_max_entries(map_named(probes, "rings"), probes->cpu_count)
		?: bpf_map__set_max_entries(map_named(probes, "subbufs"), subbuf_count)
		?: bpf_map__set_value_size(map_named(probes, "subbufs"), subbuf_stride(probes))
		?: bpf_object__load(probes->object);
	if (status == -EPERM)
		return privilege_error();
	if (status == -ENOMEM || status == -E2BIG)
		return error_os(-status, "allocating %s of kernel buffers",
				format_size(subbuf_count * subbuf_stride(probes)).text);
	if (status)
		return load_error(-status);

	TRY(map_array(probes, "rings", &probes->rings));
	TRY(map_array(probes, "subbufs", &probes->subbufs));
	for (size_t i = 0; i < online.count; i++) {
		struct kernel_ring *ring =
			(struct kernel_ring *)probes->rings.start + online.items[i];
		ring->first_subbuf = i << probes->geometry.count_shift;
		ring->has_subbufs = true;
	}
	return NULL;
}

static struct error *attach(struct probes *probes)
{
	struct bpf_program *program;
	bpf_object__for_each_program(program, probes->object) {
		const char *name = bpf_program__name(program);
		if (bpf_program__type(program) == BPF_PROG_TYPE_RAW_TRACEPOINT) {
			LIBBPF_OPTS(bpf_test_run_opts, options);
			if (bpf_prog_test_run_opts(bpf_program__fd(program), &options) < 0)
				return error_os(errno, "running the BPF program %s", name);
			continue;
		}
		struct bpf_link *link = bpf_program__attach(program);
		if (!link)
			return error_os(errno, "attaching the BPF program %s", name);
		vector_push(&probes->links, link);
	}
	return NULL;
}

struct error *probes_open(const struct probe_settings *settings, struct probes **out)
{
	if (!has_capability(CAP_SYS_ADMIN) &&
	    !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return privilege_error();
	libbpf_set_print(keep_warning);
	libbpf_log.length = 0;

	int cpu_count = libbpf_num_possible_cpus();
	if (cpu_count < 0)
		return error_os(-cpu_count, "counting CPUs");
	AUTO(probes_close) struct probes *probes = NEW(struct probes);
	probes->cpu_count = cpu_count;
	probes->geometry = settings->geometry;
	probes->object =
		bpf_object__open_mem(bpf_object_start, bpf_object_end - bpf_object_start, NULL);
	if (!probes->object)
		return load_error(errno);
	TRY(load(probes, settings));
	TRY(attach(probes));
	*out = TAKE(probes);
	return NULL;
}

void probes_detach(struct probes *probes)
{
	vector_foreach(link, &probes->links)
		bpf_link__destroy(*link);
	vector_fini(&probes->links);
}

void probes_close(struct probes *probes)
{
	probes_detach(probes);
	if (probes->rings.start)
		munmap(probes->rings.start, probes->rings.size);
	if (probes->subbufs.start)
		munmap(probes->subbufs.start, probes->subbufs.size);
	bpf_object__close(probes->object);
	free(probes);
}

uint32_t probes_cpu_count(const struct probes *probes)
{
	return probes->cpu_count;
}

struct ring_reader probes_ring_reader(const struct probes *probes, uint32_t cpu)
{
	struct kernel_ring *ring = (struct kernel_ring *)probes->rings.start + cpu;
	return (struct ring_reader){
		.ring = &ring->ring,
		.data = (uint8_t *)probes->subbufs.start +
			ring->first_subbuf * subbuf_stride(probes),
		.stride = subbuf_stride(probes),
		.subbuf_shift = probes->geometry.subbuf_shift,
		.count_shift = probes->geometry.count_shift,
		.has_nested_head = true,
	};
}

uint64_t probes_missed_runs(const struct probes *probes)
{
	uint64_t missed = 0;
	struct bpf_program *program;
	bpf_object__for_each_program(program, probes->object) {
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);
		if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
			missed += info.recursion_misses;
	}
	return missed;
}

bool probes_take_late_strings(const struct probes *probes, struct late_key key,
			      struct late_strings *out)
{
	return bpf_map_lookup_and_delete_elem(bpf_map__fd(map_named(probes, "late")), &key, out) ==
	       0;
}
