/*
 * The microstates instrument. With the privilege, the model works them out from the kernel's
 * events. Either way this samples /proc, for the timeline and for a recording without those events.
 */
#include "base/id_map.h"
#include "base/os/clock.h"
#include "record/collectors/sampling/thread_status.h"
#include "record/kernel/machine.h"
#include "record/kernel/proc.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define READ_INTERVAL_NS (8 * NS_PER_MS)
#define PERIOD_NS (50 * NS_PER_MS)
#define IDLE_PERIOD_NS NS_PER_SEC

/* With many threads, we read them less often, so as to take only 1 part in this of the time. */
#define COST_DIVISOR 20

#define KERNEL_THREADS_PID 2

enum {
	FIELD_SINCE,
	FIELD_PERIOD,
	FIRST_SHARE_FIELD,
	FIELD_COUNT = FIRST_SHARE_FIELD + MICROSTATE_COUNT,
};

struct watched_thread {
	struct thread_status now;
	uint64_t read_ns;

	/* The period that has yet to be written. */
	struct thread_status start;
	uint64_t since_ns;
	uint32_t blocked_counts[MICROSTATE_COUNT]; /* how often we found it blocked in each */
};

struct sampler {
	struct collector_host *host;
	pid_t root;
	struct id_map threads;
	uint64_t read_ns, next_read_ns;
	long newest_pid;
	bool is_stopping;
};

static void write_sample(const struct sampler *sampler, struct watched_thread *thread,
			 const struct collected_value *values)
{
	thread->now.origin.time_ns = monotonic_ns();
	sampler->host->emit(sampler->host, 0, &thread->now.origin, values);
}

static void divide_running(const struct watched_thread *thread, double *time_ns)
{
	double user = (double)(thread->now.user_ticks - thread->start.user_ticks);
	double system = (double)(thread->now.system_ticks - thread->start.system_ticks);
	if (user + system == 0) {
		system = (double)thread->now.system_ticks;
		user = system ? (double)thread->now.user_ticks : 1;
	}
	double run_ns = (double)(thread->now.run_ns - thread->start.run_ns);
	time_ns[MICROSTATE_USER] = run_ns * user / (user + system);
	time_ns[MICROSTATE_SYSTEM] = run_ns * system / (user + system);
	time_ns[MICROSTATE_CPU_WAIT] = (double)(thread->now.wait_ns - thread->start.wait_ns);
}

static uint64_t active_ns(const struct thread_status *from, const struct thread_status *to)
{
	return to->run_ns - from->run_ns + to->wait_ns - from->wait_ns;
}

/*
 * The time that the thread neither ran nor waited for a CPU is shared among the states in which we
 * found it blocked. If we never did, that time may only be the lag of the scheduler's counts. It is
 * then carried into the next period, until it is too long to be lag.
 */
static void write_period(struct sampler *sampler, struct watched_thread *thread)
{
	uint64_t whole_ns = thread->read_ns - thread->since_ns;
	uint64_t busy_ns = active_ns(&thread->start, &thread->now);
	uint64_t rest_ns = whole_ns - MIN(busy_ns, whole_ns);
	uint32_t blocked_total = 0;
	for (int state = 0; state < MICROSTATE_COUNT; state++)
		blocked_total += thread->blocked_counts[state];
	if (!blocked_total && busy_ns && rest_ns > PERIOD_NS)
		blocked_total = thread->blocked_counts[thread->now.blocked_in] = 1;
	rest_ns = blocked_total ? rest_ns : 0;
	if (!busy_ns && !rest_ns)
		return;

	double time_ns[MICROSTATE_COUNT] = { 0 };
	for (int state = 0; blocked_total && state < MICROSTATE_COUNT; state++)
		time_ns[state] = (double)rest_ns * thread->blocked_counts[state] / blocked_total;
	divide_running(thread, time_ns);
	uint64_t period_ns = MIN(busy_ns + rest_ns, whole_ns);
	struct collected_value values[FIELD_COUNT] = {
		[FIELD_SINCE].number = thread->since_ns,
		[FIELD_PERIOD].number = period_ns,
	};
	for (int state = 0; state < MICROSTATE_COUNT; state++)
		values[FIRST_SHARE_FIELD + state].real =
			100 * time_ns[state] / (double)(busy_ns + rest_ns);
	write_sample(sampler, thread, values);

	thread->since_ns += period_ns;
	thread->start = thread->now;
	memset(thread->blocked_counts, 0, sizeof(thread->blocked_counts));
}

static bool has_been_idle(const struct watched_thread *thread)
{
	return thread->now.is_blocked && !active_ns(&thread->start, &thread->now);
}

/* False if the thread is gone. If its counts went back, another thread has taken its id. */
static bool read_thread(struct sampler *sampler, struct watched_thread *thread, uint64_t now_ns)
{
	struct thread_status status = thread->now;
	if (!thread_status_read_times(&status) || status.run_ns < thread->now.run_ns ||
	    status.wait_ns < thread->now.wait_ns)
		return false;
	bool has_run = !status.is_blocked || active_ns(&thread->now, &status);
	if (has_run && !thread_status_read_state(&status))
		return false;
	if (has_run && has_been_idle(thread))
		write_period(sampler, thread);
	thread->now = status;
	thread->read_ns = now_ns;
	thread->blocked_counts[status.blocked_in] += status.is_blocked;
	if (now_ns - thread->since_ns >= (has_been_idle(thread) ? IDLE_PERIOD_NS : PERIOD_NS))
		write_period(sampler, thread);
	return true;
}

/* The recorder's own helper processes are its only children whose exit sends no signal. */
static bool is_part_of_recorder(const struct collected_origin *thread)
{
	return !thread->pid_namespace && waitid(P_PID, thread->pid, &(siginfo_t){ 0 },
						WEXITED | WNOHANG | WNOWAIT | __WCLONE) == 0;
}

static void watch(struct sampler *sampler, pid_t tid, uint64_t now_ns)
{
	struct thread_status status;
	if (!thread_status_init(&status, tid) || is_part_of_recorder(&status.origin) ||
	    !thread_status_read_times(&status) || !thread_status_read_state(&status))
		return;
	struct watched_thread *thread = NEW(struct watched_thread);
	*thread = (struct watched_thread){
		.now = status, .start = status, .read_ns = now_ns, .since_ns = now_ns
	};
	// A thread that began after the last reading has all of its time in the recording.
	uint64_t age_ns = status.run_ns + status.wait_ns;
	if (sampler->read_ns && age_ns <= now_ns - sampler->read_ns) {
		thread->start = (struct thread_status){ 0 };
		thread->since_ns -= age_ns;
	}
	id_map_put(&sampler->threads, tid, thread);
}

/* The id that the kernel gave out last, which changes when there is any new thread. */
static long newest_pid(void)
{
	AUTO(fclose) FILE *file = fopen("/proc/loadavg", "re");
	long pid;
	return file && fscanf(file, "%*s %*s %*s %*s %ld", &pid) == 1 ? pid : 0;
}

static void find_threads(struct sampler *sampler, uint64_t now_ns)
{
	AUTO_VECTOR pid_vector tids = { 0 };
	proc_list_tree(sampler->root, &tids);
	if (sampler->host->is_whole_system)
		proc_list_tree(KERNEL_THREADS_PID, &tids);
	vector_foreach(tid, &tids)
		// Signal 0 only asks whether the thread is our own.
		if (!id_map_get(&sampler->threads, *tid) && tgkill(getpid(), *tid, 0) != 0)
			watch(sampler, *tid, now_ns);
}

/* The timeline draws each value until the next, so a last sample with no shares ends the plot. */
static void end_watch(struct sampler *sampler, struct watched_thread *thread)
{
	write_period(sampler, thread);
	struct collected_value values[FIELD_COUNT] = { [FIELD_SINCE].number = thread->since_ns };
	write_sample(sampler, thread, values);
	free(thread);
}

static void poll_threads(void *state)
{
	struct sampler *sampler = state;
	uint64_t now_ns = monotonic_ns();
	if (now_ns < sampler->next_read_ns && !sampler->is_stopping)
		return;
	uint64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	AUTO_VECTOR pid_vector gone = { 0 };
	id_map_foreach(slot, &sampler->threads) {
		if (!read_thread(sampler, slot->value, now_ns) || sampler->is_stopping) {
			end_watch(sampler, slot->value);
			vector_push(&gone, (pid_t)slot->id);
		}
	}
	vector_foreach(tid, &gone)
		id_map_put(&sampler->threads, *tid, NULL);

	long newest = newest_pid();
	if (!newest || newest != sampler->newest_pid || gone.count)
		find_threads(sampler, now_ns);
	sampler->newest_pid = newest;
	sampler->read_ns = now_ns;
	sampler->next_read_ns =
		now_ns + MAX(READ_INTERVAL_NS,
			     COST_DIVISOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns));
}

static bool has_sample_packet(const struct dtracelet *instrument)
{
	bool is_alike = instrument->packet_count && instrument->packets->field_count == FIELD_COUNT;
	for (int i = 0; is_alike && i < FIELD_COUNT; i++)
		is_alike = instrument->packets->fields[i].type ==
			   (i < FIRST_SHARE_FIELD ? FIELD_UINT64 : FIELD_DOUBLE);
	return is_alike;
}

static struct error *open_sampler(struct collector_host *host, void **state)
{
	if (!has_sample_packet(host->instrument))
		return error_new(ERROR_FAILED,
				 "%s needs the <profpckt> of the built-in microstates.xml, first",
				 host->instrument->id);
	struct sampler *sampler = *state = NEW(struct sampler);
	sampler->host = host;
	// The command's orphans become our own children.
	sampler->root = host->is_whole_system ? 1 : host->pid ?: getpid();
	if (!may_trace_kernel())
		host->warn(host, "microstates are coarse: without CAP_BPF and CAP_PERFMON they are "
				 "sampled from /proc, about every 10 ms");
	return NULL;
}

static void stop(void *sampler)
{
	((struct sampler *)sampler)->is_stopping = true;
}

static void close_sampler(void *state)
{
	struct sampler *sampler = state;
	id_map_free_values(&sampler->threads);
	free(sampler);
}

static struct error *check(void)
{
	if (!proc_is_ours())
		return error_new(ERROR_FAILED, "/proc is not that of this pid namespace");
	if (access("/proc/self/schedstat", R_OK) < 0)
		return error_new(ERROR_FAILED, "this kernel was built without CONFIG_SCHED_INFO");
	return NULL;
}

const struct collector microstates_collector = {
	.name = "microstates",
	.check = check,
	.kernel_events = (const char *const[]){ "sched_switch", "sched_waking", "sched_wakeup_new",
						"sched_process_fork", "sched_process_exec",
						"sched_process_exit", "software:*", NULL },
	.syscalls = (const char *const[]){ "*", NULL },
	.collection = &(const struct collection_operations){ .open = open_sampler,
							     .poll = poll_threads,
							     .stop = stop,
							     .close = close_sampler },
};
