#include "record/kernel/counters.h"

#include "record/kernel/machine.h"

#include <bpf/bpf.h>
#include <ctype.h>
#include <errno.h>
#include <linux/perf_event.h>

// clang-format off
#define COUNTER(name, type, config) { "perf_cpu_" name, type, config }, { "perf_" name, type, config }
#define HARDWARE(name, config) COUNTER(name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config)
#define SOFTWARE(name, config) COUNTER(name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config)
#define CACHE_USE(name, cache, operation, result) \
	COUNTER(name, PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | \
		PERF_COUNT_HW_CACHE_OP_##operation << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16)
#define CACHE(name, cache) \
	CACHE_USE(name "_loads", cache, READ, ACCESS), CACHE_USE(name "_load_misses", cache, READ, MISS), \
	CACHE_USE(name "_stores", cache, WRITE, ACCESS), CACHE_USE(name "_store_misses", cache, WRITE, MISS), \
	CACHE_USE(name "_prefetches", cache, PREFETCH, ACCESS), CACHE_USE(name "_prefetch_misses", cache, PREFETCH, MISS)
// clang-format on

static const struct counter counters[] = {
	HARDWARE("cycles", CPU_CYCLES),
	HARDWARE("cpu_cycles", CPU_CYCLES),
	HARDWARE("instructions", INSTRUCTIONS),
	HARDWARE("cache_references", CACHE_REFERENCES),
	HARDWARE("cache_misses", CACHE_MISSES),
	HARDWARE("branches", BRANCH_INSTRUCTIONS),
	HARDWARE("branch_instructions", BRANCH_INSTRUCTIONS),
	HARDWARE("branch_misses", BRANCH_MISSES),
	HARDWARE("bus_cycles", BUS_CYCLES),
	HARDWARE("stalled_cycles_frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("idle_cycles_frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("stalled_cycles_backend", STALLED_CYCLES_BACKEND),
	HARDWARE("idle_cycles_backend", STALLED_CYCLES_BACKEND),
	CACHE("L1_dcache", L1D),
	CACHE("L1_icache", L1I),
	CACHE("LLC", LL),
	CACHE("dTLB", DTLB),
	CACHE("iTLB", ITLB),
	CACHE("branch", BPU),
	SOFTWARE("cpu_clock", CPU_CLOCK),
	SOFTWARE("task_clock", TASK_CLOCK),
	SOFTWARE("page_fault", PAGE_FAULTS),
	SOFTWARE("page_faults", PAGE_FAULTS),
	SOFTWARE("faults", PAGE_FAULTS),
	SOFTWARE("major_faults", PAGE_FAULTS_MAJ),
	SOFTWARE("minor_faults", PAGE_FAULTS_MIN),
	SOFTWARE("context_switches", CONTEXT_SWITCHES),
	SOFTWARE("cs", CONTEXT_SWITCHES),
	SOFTWARE("cpu_migrations", CPU_MIGRATIONS),
	SOFTWARE("migrations", CPU_MIGRATIONS),
	SOFTWARE("alignment_faults", ALIGNMENT_FAULTS),
	SOFTWARE("emulation_faults", EMULATION_FAULTS),
};

const struct counter *counter_find(const char *name)
{
	AUTO_FREE char *field_name = xstrdup(name);
	for (char *at = field_name; *at; at++)
		*at = isalnum((unsigned char)*at) ? *at : '_';
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		if (strcasecmp(counters[i].field_name, field_name) == 0)
			return &counters[i];
	return NULL;
}

/* Pinned, so that it never shares a register and counts only part of the time. */
static struct error *open_on(const struct counter *counter, uint32_t cpu, int *fd)
{
	struct perf_event_attr attributes = { .type = counter->type,
					      .config = counter->config,
					      .pinned = true };
	*fd = perf_event_open_on(&attributes, cpu);
	if (*fd < 0 && (errno == ENOENT || errno == EOPNOTSUPP || errno == EINVAL))
		return error_new(ERROR_FAILED, "this machine has no counter for %s",
				 counter->field_name);
	if (*fd < 0)
		return error_os(errno, "opening the counter for %s", counter->field_name);
	uint64_t value;
	if (read(*fd, &value, sizeof(value)) != sizeof(value))
		return error_new(ERROR_FAILED, "CPU %u has no register free for %s", cpu,
				 counter->field_name);
	return NULL;
}

struct error *counter_check(const struct counter *counter)
{
	AUTO_CLOSE int fd = -1;
	return open_on(counter, 0, &fd);
}

struct error *counter_start(const struct counter *counter, struct probes *probes, uint32_t index)
{
	uint32_t cpu_count = probes_settings(probes)->cpu_count;
	for (uint32_t cpu = 0; cpu < cpu_count; cpu++) {
		if (!probes_ring(probes, cpu)->has_subbufs)
			continue;
		AUTO_CLOSE int fd = -1;
		TRY(open_on(counter, cpu, &fd));
		uint32_t key = index * cpu_count + cpu;
		if (bpf_map_update_elem(probes_map_fd(probes, "counters"), &key, &fd, BPF_ANY) < 0)
			return error_os(errno, "handing %s to BPF", counter->field_name);
	}
	return NULL;
}
