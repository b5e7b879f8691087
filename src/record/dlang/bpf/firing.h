/*
 * Runs a probe's clauses. run_clauses() and run_error_clauses() are stubs, which the loader
 * replaces with generated code.
 */
#pragma once

#include "record/dlang/bpf/memory.h"
#include "record/dlang/bpf/stacks.h"
#include "record/dlang/bpf/threads.h"

/* A value that the compiler knows nothing of, so it must keep every call and argument. */
#define ANY                                              \
	({                                               \
		uint64_t any_;                           \
		asm volatile("" : "=r"(any_)::"memory"); \
		any_;                                    \
	})
#define ANYWHERE ((void *)ANY)

/* This stub calls all that generated code may call, so that libbpf links it in. */
static __noinline int run_error_clauses(void *context, struct workspace *work)
{
	asm volatile("" ::"r"(context), "r"(work) : "memory");
	return copy_in(ANYWHERE, ANYWHERE, ANY, ANY, ANY) +
	       sum_message_lengths(ANYWHERE, ANYWHERE, ANY, ANY) +
	       copy_in_string(ANYWHERE, ANYWHERE, ANY, ANY) + count_drop(ANY) +
	       descends_from(ANYWHERE, ANY) + detail_of(ANYWHERE, ANY, ANY) + end_epoch(ANYWHERE) +
	       file_of(ANYWHERE, ANY) + file_path(ANYWHERE, ANYWHERE, ANY) +
	       file_system(ANYWHERE, ANYWHERE, ANY) + find_bucket(ANY, ANY, ANY, ANY) +
	       firing_time(ANYWHERE) + keep_greatest(ANYWHERE, ANY) +
	       path_part(ANYWHERE, ANYWHERE, ANYWHERE, ANY) +
	       read_argument(ANYWHERE, ANYWHERE, ANYWHERE) +
	       read_number(ANYWHERE, ANYWHERE, ANY, ANY) +
	       read_string(ANYWHERE, ANYWHERE, ANY, ANY) +
	       read_user_register(ANYWHERE, ANYWHERE, ANY) + record_fault(ANYWHERE, ANY, ANY) +
	       record_kernel_stack(ANYWHERE, ANYWHERE, ANYWHERE) +
	       record_string(ANYWHERE, ANYWHERE, ANYWHERE) + record_submit(ANYWHERE, ANY, ANY) +
	       record_user_stack(ANYWHERE, ANYWHERE) + request_exit(ANYWHERE, ANY) +
	       string_character(ANYWHERE, ANY) + string_compare(ANYWHERE, ANYWHERE) +
	       string_find(ANYWHERE, ANYWHERE, ANYWHERE, ANY) +
	       string_join(ANYWHERE, ANYWHERE, ANYWHERE) + string_length(ANYWHERE) +
	       string_lower(ANYWHERE, ANYWHERE) + string_of_number(ANYWHERE, ANY) +
	       string_part(ANYWHERE, ANYWHERE, ANY, ANY) + string_upper(ANYWHERE, ANYWHERE) +
	       string_token(ANYWHERE, ANYWHERE, ANYWHERE, ANYWHERE) +
	       task_arguments(ANYWHERE, ANYWHERE, ANY) + task_class(ANYWHERE, ANYWHERE, ANY) +
	       task_folder(ANYWHERE, ANYWHERE, ANY) + task_name(ANYWHERE, ANYWHERE, ANY) +
	       process_name(ANYWHERE, ANYWHERE, ANY) + send_signal(ANYWHERE, ANY) +
	       thread_time(ANYWHERE) + wall_time(ANYWHERE) +
	       write_number(ANYWHERE, ANYWHERE, ANY, ANY);
}

static __noinline int run_clauses(void *context, struct workspace *work,
				  const struct probe_entry *probe)
{
	asm volatile("" ::"r"(probe) : "memory");
	return run_error_clauses(context, work) + 1;
}

struct firing {
	void *context;
	struct workspace *work;
	const struct probe_entry *probe;
};

/** If true, fill in the arguments and call firing_run(). */
static __always_inline bool firing_begin(struct firing *firing, void *context, uint32_t probe)
{
	if (!probe || !(firing->probe = bpf_map_lookup_elem(&probes, &probe)))
		return false;
	uint32_t cpu = bpf_get_smp_processor_id();
	firing->context = context;
	firing->work = workspace_claim(cpu);
	if (firing->work)
		workspace_reset(firing->work, context, cpu);
	return firing->work;
}

static __always_inline int firing_run(const struct firing *firing)
{
	run_clauses(firing->context, firing->work, firing->probe);
	workspace_release(firing->work);
	return 0;
}

static __always_inline int fire(void *context, uint32_t probe, uint64_t first, uint64_t second,
				uint64_t third)
{
	struct firing firing;
	if (!firing_begin(&firing, context, probe))
		return 0;
	firing.work->arguments[0] = first;
	firing.work->arguments[1] = second;
	firing.work->arguments[2] = third;
	return firing_run(&firing);
}

static __always_inline bool current_in_scope(void)
{
	return in_scope(bpf_get_current_task_btf());
}

/* The argument of a raw tracepoint is a plain number. Scripts use no trackers. */
static __always_inline bool other_in_scope(const struct task_struct *task)
{
	return is_traced(BPF_CORE_READ(task, tgid)) && control.is_active;
}
