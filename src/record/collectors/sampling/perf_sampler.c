#include "record/collectors/sampling/perf_sampler.h"

#include "base/format/units.h"
#include "base/os/clock.h"
#include "record/kernel/machine.h"
#include "record/kernel/perf_reader.h"
#include "record/stacks/process_maps.h"

/*
 * We ask for buffers that hold BUFFERED_NS of samples. If those that we get would hold less than
 * LEAST_BUFFERED_NS, we copy less of each stack.
 */
#define BUFFERED_NS (250 * NS_PER_MS)
#define LEAST_BUFFERED_NS (30 * NS_PER_MS)
#define SMALLEST_STACK_SIZE 4096
#define LEAST_BUFFER_SIZE (256U << 10)

/* We warn of CPU time that has no samples when it is over both of these limits. */
#define UNSAMPLED_SHARE 0.1
#define UNSAMPLED_PERIODS 100

struct perf_sampler {
	struct collector_host *host;
	struct process_maps *maps;
	struct perf_reader *reader;
	struct perf_event_attr attributes;
	uint64_t sample_count; /* with those that were lost */
	bool was_throttled, has_lost;
};

/* We sample on the clock, since virtual machines often have no counter of cycles. */
static struct perf_event_attr attributes_for(uint64_t period_ns, uint32_t stack_size)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period_ns,
		.sample_type =
			PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = ARCH_PERF_MASK,
		.sample_stack_user = stack_size,
		.exclude_idle = true,
		.exclude_callchain_user = true,
		.exclude_callchain_kernel = true,
	};
}

static bool may_sample_kernel(void)
{
	struct perf_event_attr attributes = attributes_for(NS_PER_MS, SMALLEST_STACK_SIZE);
	attributes.disabled = true;
	AUTO_CLOSE int fd = perf_event_open_for(&attributes, 0, -1);
	return fd >= 0;
}

/* The user's other recordings may have used up the memory that perf lets each user lock. */
struct error *perf_sampler_check(void)
{
	struct perf_event_attr attributes = attributes_for(NS_PER_SEC, SMALLEST_STACK_SIZE);
	attributes.exclude_kernel = true;
	AUTO(perf_reader_close) struct perf_reader *reader = NULL;
	TRY(perf_reader_open(&attributes, getpid(), LEAST_BUFFER_SIZE, &reader));
	if (perf_reader_buffer_size(reader) < LEAST_BUFFER_SIZE)
		return error_new(ERROR_FAILED, "its buffers would be too small, since %s",
				 perf_reader_shortage(reader));
	return NULL;
}

static struct error *open_reader(struct perf_sampler *sampler, pid_t pid)
{
	struct perf_event_attr *attributes = &sampler->attributes;
	uint64_t period_ns = attributes->sample_period;
	size_t wanted = LEAST_BUFFER_SIZE;
	while (wanted < BUFFERED_NS / period_ns * attributes->sample_stack_user)
		wanted *= 2;
	TRY(perf_reader_open(attributes, pid, wanted, &sampler->reader));

	size_t size = perf_reader_buffer_size(sampler->reader);
	sampler->host->allows_slow_polls = size == wanted;
	size_t fitting = MAX(size / (LEAST_BUFFERED_NS / period_ns + 1), SMALLEST_STACK_SIZE);
	if (size == wanted || fitting >= attributes->sample_stack_user)
		return NULL;
	const char *shortage = perf_reader_shortage(sampler->reader);
	attributes->sample_stack_user = fitting & ~1023U;
	perf_reader_close(TAKE(sampler->reader));
	TRY(perf_reader_open(attributes, pid, size, &sampler->reader));
	sampler->host->warn(sampler->host,
			    "clock-profiler shrank its buffers to %s and its stack copies to %s, "
			    "since %s",
			    format_size(size).text, format_size(attributes->sample_stack_user).text,
			    shortage);
	return NULL;
}

struct error *perf_sampler_start(struct collector_host *host, pid_t pid, struct perf_sampler **out)
{
	AUTO(perf_sampler_free) struct perf_sampler *sampler = NEW(struct perf_sampler);
	*sampler = (struct perf_sampler){
		.host = host,
		.maps = process_maps_new(),
		.attributes = attributes_for(host->sampling.period_ns, host->sampling.stack_size),
	};
	sampler->attributes.exclude_kernel = !may_sample_kernel();
	sampler->attributes.exclude_callchain_kernel =
		sampler->attributes.exclude_kernel || !kernel_symbol_address("_stext");
	sampler->attributes.enable_on_exec = pid && !host->pid;
	process_maps_follow(sampler->maps, pid);
	if (pid)
		process_maps_watch_misses(sampler->maps, host);
	TRY(open_reader(sampler, pid));
	*out = TAKE(sampler);
	return NULL;
}

void perf_sampler_free(struct perf_sampler *sampler)
{
	auto_perf_reader_close(&sampler->reader);
	process_maps_free(sampler->maps);
	free(sampler);
}

static struct registers read_registers(struct cursor *body)
{
	static const uint16_t offsets[] = { ARCH_PERF_REGISTERS };
	struct registers registers = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		REGISTER_AT(&registers, offsets[i]) = cursor_read(body, uint64_t);
	return registers;
}

/* 0 for a thread in the kernel that has no user stack: the kernel's own, or one in exec or exit. */
static uint64_t user_stack_of(struct perf_sampler *sampler, struct perf_record *record,
			      bool is_in_kernel)
{
	struct cursor *body = &record->body;
	uint64_t abi = cursor_read(body, uint64_t);
	struct registers registers = read_registers(body);
	struct stack_copy copy = { .registers = &registers };
	uint64_t room = cursor_read(body, uint64_t);
	copy.bytes = cursor_take(body, room);
	copy.size = cursor_read(body, uint64_t);
	copy.size = abi == PERF_SAMPLE_REGS_ABI_64 ? MIN(copy.size, room) : 0;
	if (is_in_kernel && !copy.size)
		return 0;
	return stack_store_add_copy(sampler->host->stacks,
				    process_maps_space(sampler->maps, record->pid, record->time_ns),
				    record->time_ns, &copy);
}

static void take_sample(struct perf_sampler *sampler, struct perf_record *record)
{
	struct collector_host *host = sampler->host;
	bool is_in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
	uint64_t depth = cursor_read(&record->body, uint64_t);
	const uint64_t *chain = cursor_take(&record->body, depth * sizeof(*chain));
	uint64_t stack = user_stack_of(sampler, record, is_in_kernel);
	// A chain begins with PERF_CONTEXT_KERNEL.
	if (is_in_kernel)
		stack = stack_store_add_kernel(host->stacks, stack, chain + 1,
					       depth ? depth - 1 : 0);
	struct collected_origin origin = { .time_ns = record->time_ns,
					   .cpu = record->cpu,
					   .pid = record->pid,
					   .tid = record->tid };
	process_maps_identify(sampler->maps, &origin);
	host->emit(host, 0, &origin,
		   (struct collected_value[]){ { .number = stack },
					       { .number = sampler->attributes.sample_period } });
	sampler->sample_count++;
}

static void lose(struct perf_sampler *sampler, uint32_t cpu, uint64_t count)
{
	sampler->host->lose(sampler->host, cpu, count);
	sampler->sample_count += count;
	sampler->has_lost |= count > 0;
}

void perf_sampler_poll(struct perf_sampler *sampler)
{
	uint64_t now_ns = monotonic_ns();
	process_maps_poll(sampler->maps);
	for (struct perf_record record; perf_reader_next(sampler->reader, now_ns, &record);) {
		if (record.type == PERF_RECORD_SAMPLE)
			take_sample(sampler, &record);
		else if (record.type == PERF_RECORD_LOST)
			lose(sampler, record.cpu, cursor_read(&record.body, uint64_t));
		else if (record.type == PERF_RECORD_THROTTLE)
			sampler->was_throttled = true;
	}
}

static void warn_of_unsampled_time(const struct perf_sampler *sampler, uint64_t used_ns)
{
	uint64_t period_ns = sampler->attributes.sample_period;
	uint64_t missed_ns = used_ns - MIN(used_ns, sampler->sample_count * period_ns);
	if (missed_ns > UNSAMPLED_PERIODS * period_ns &&
	    (double)missed_ns > UNSAMPLED_SHARE * (double)used_ns)
		sampler->host->warn(
			sampler->host, "clock-profiler has no samples for %s of %s of CPU time: %s",
			format_duration(missed_ns).text, format_duration(used_ns).text,
			sampler->attributes.exclude_kernel
				? "sampling inside the kernel needs root or CAP_PERFMON"
				: "it misses what each thread does after its last whole period");
}

void perf_sampler_stop(struct perf_sampler *sampler)
{
	struct collector_host *host = sampler->host;
	perf_reader_stop(sampler->reader);
	perf_sampler_poll(sampler);
	struct perf_totals totals = perf_reader_totals(sampler->reader);
	lose(sampler, 0, totals.unreported_lost);
	process_maps_report_misses(sampler->maps);
	if (perf_reader_lacks_cpus(sampler->reader))
		host->miss(host, 0, NULL, "it has no samples from CPUs that came online meanwhile");
	if (sampler->has_lost)
		host->warn(
			host,
			"clock-profiler's buffers overflowed; lower --sample-rate or --stack-size");
	if (sampler->was_throttled)
		host->warn(host,
			   "the kernel throttled clock-profiler, so some samples are missing, "
			   "uncounted; lower --sample-rate");
	else if (!host->is_whole_system) // for which the count includes idle time
		warn_of_unsampled_time(sampler, totals.count);
}
