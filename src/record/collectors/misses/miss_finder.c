#include "record/collectors/misses/miss_finder.h"

#include "base/id_map.h"
#include "base/os/clock.h"
#include "inprocess/ring/slots/slots.h"
#include "record/collectors/misses/miss_reasons.h"
#include "record/collectors/misses/process_status.h"
#include "record/collectors/shared_file.h"
#include "record/kernel/machine.h"
#include "record/kernel/proc.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#define PROCESS_LIMIT (1 << 18)
#define SCAN_INTERVAL_NS (20 * NS_PER_MS)
#define SCAN_TIME_SHARE 100 /* scans take at most 1 part in this of the time */

/*
 * How long we wait for the helper to start in a program. If we know that it cannot, we wait only
 * the short time, in case the exec fails.
 */
#define START_TIMEOUT_NS (10 * NS_PER_SEC)
#define SHORT_TIMEOUT_NS NS_PER_SEC

/* A process may go without samples for this long, or else for a quarter of its CPU time. */
#define UNSAMPLED_LIMIT_NS (100 * NS_PER_MS)

/* A program that a process runs or is about to run, in which the helper has not started yet. */
struct pending_program {
	char *program; /* NULL if there is none */
	struct diagnosis diagnosis;
	uint64_t since_ns;
	uint64_t order; /* a start note with this order or a later one clears it */
	bool is_from_note;
};

struct process {
	int32_t own_pid;	      /* as it sees itself */
	uint32_t pid_namespace;	      /* 0 if unknown */
	pid_t pid;		      /* as we see it; 0 if unknown */
	struct process *same_own_pid; /* the next with that id, in another namespace */

	char *program;	/* the last that the helper started in; or NULL */
	uint64_t inode; /* of the last program that we examined */
	uint64_t start_order, seen_ns, start_time;
	struct pending_program pending;
	bool is_examined, is_reported;
	uint32_t scan_count;
	uint64_t cpu_ns, sampled_ns;
};

struct miss_finder {
	struct collector_host *host;
	struct miss_finder_settings settings;
	struct shared_file file;
	struct exec_log *log;
	uint32_t pid_namespace;
	struct id_map by_own_pid;
	struct id_map by_pid; /* those that a scan has found */
	/* Our descendants from before the command started, as when a shell has exec'd us. */
	struct id_map unrelated;
	struct id_map allocators; /* a reason or "", by a program's inode */
	uint64_t read_order;	  /* the log's counter, before it was last read */
	uint64_t next_scan_ns;
	bool has_command, is_stopping, has_lost_notes;
};

struct error *miss_finder_open(struct collector_host *host, struct miss_finder_settings settings,
			       struct miss_finder **out)
{
	AUTO(miss_finder_close) struct miss_finder *finder = NEW(struct miss_finder);
	*finder = (struct miss_finder){ .host = host,
					.settings = settings,
					.pid_namespace = own_pid_namespace() };
	AUTO_FREE char *variable = xasprintf(EXEC_LOG_VARIABLE "%s", settings.helper);
	TRY(shared_file_create(variable, sizeof(*finder->log), sizeof(*finder->log),
			       &finder->file));
	finder->log = finder->file.bytes;
	finder->log->sandboxes.recorder_filter_count = seccomp_filter_count();
	for (int slot = 0; slot < EXEC_NOTE_COUNT; slot++)
		finder->log->states[slot] = SLOT_FREE;
	*out = TAKE(finder);
	return NULL;
}

static void process_free(struct process *process)
{
	free(process->program);
	free(process->pending.program);
	free(process);
}

void miss_finder_close(struct miss_finder *finder)
{
	id_map_foreach(slot, &finder->by_own_pid) {
		for (struct process *next = slot->value, *process; (process = next);) {
			next = process->same_own_pid;
			process_free(process);
		}
	}
	id_map_fini(&finder->by_own_pid);
	id_map_fini(&finder->by_pid);
	id_map_fini(&finder->unrelated);
	id_map_fini(&finder->allocators);
	shared_file_close(&finder->file);
	free(finder);
}

/*
 * Finds or adds the process, and returns NULL if there are too many. A namespace of 0 matches any,
 * since a process with no /proc cannot tell its own.
 */
static struct process *process_for(struct miss_finder *finder, int32_t own_pid,
				   uint32_t pid_namespace)
{
	struct process *first = id_map_get(&finder->by_own_pid, (uint32_t)own_pid),
		       *process = first;
	int passed = 0;
	for (; process && pid_namespace && process->pid_namespace &&
	       process->pid_namespace != pid_namespace;
	     passed++)
		process = process->same_own_pid;
	if (!process) {
		if (own_pid <= 0 || finder->by_own_pid.count == PROCESS_LIMIT ||
		    passed == EXEC_NOTE_COUNT)
			return NULL;
		process = NEW(struct process);
		*process = (struct process){ .own_pid = own_pid,
					     .pid_namespace = pid_namespace,
					     .same_own_pid = first };
		id_map_put(&finder->by_own_pid, (uint32_t)own_pid, process);
	}
	if (!process->pid && pid_namespace == finder->pid_namespace)
		process->pid = own_pid;
	process->seen_ns = monotonic_ns();
	return process;
}

static void report_miss(struct miss_finder *finder, struct process *process, const char *program,
			const char *reason)
{
	finder->host->miss(finder->host, process->pid ?: process->own_pid, program, "%s", reason);
	process->is_reported = true;
}

static void clear_pending(struct process *process)
{
	free(process->pending.program);
	process->pending = (struct pending_program){ 0 };
}

static void report_pending(struct miss_finder *finder, struct process *process)
{
	const struct pending_program *pending = &process->pending;
	if (pending->program && (pending->diagnosis.is_certain || !finder->has_lost_notes))
		report_miss(finder, process, pending->program, pending->diagnosis.reason);
	clear_pending(process);
}

/* The process has exec'd the program with this inode. The one before it may have been missed. */
static void resolve_earlier(struct miss_finder *finder, struct process *process, uint64_t inode)
{
	const struct diagnosis *earlier = &process->pending.diagnosis;
	if (earlier->is_certain && earlier->inode && inode && earlier->inode != inode)
		report_pending(finder, process);
	clear_pending(process);
}

static void set_pending(struct miss_finder *finder, struct process *process, const char *program,
			struct diagnosis diagnosis, uint64_t order)
{
	resolve_earlier(finder, process, diagnosis.inode);
	process->pending = (struct pending_program){ .program = xstrdup(program),
						     .diagnosis = diagnosis,
						     .since_ns = monotonic_ns(),
						     .order = order };
}

void miss_finder_start(struct miss_finder *finder, pid_t command)
{
	AUTO_VECTOR pid_vector family = { 0 };
	proc_list_family(getpid(), &family);
	for (size_t i = 1; i < family.count; i++)
		if (family.items[i] != command)
			id_map_put(&finder->unrelated, family.items[i], finder);
	finder->has_command = true;

	struct process *process = process_for(finder, command, finder->pid_namespace);
	const char *program = finder->host->program;
	if (process && program && !finder->settings.is_for_java)
		set_pending(finder, process, program, diagnose_program(program, GAP_NONE), 0);
}

/* The result is cached, since a build starts the same few programs thousands of times. */
static void check_allocator(struct miss_finder *finder, struct process *process,
			    const struct exec_note *note)
{
	const char *reason = id_map_get(&finder->allocators, note->inode);
	reason = reason ?: linked_allocator_reason(note->path) ?: "";
	if (note->inode && finder->allocators.count < PROCESS_LIMIT)
		id_map_put(&finder->allocators, note->inode, (void *)reason);
	if (*reason)
		report_miss(finder, process, note->path, reason);
}

static void take_start(struct miss_finder *finder, struct process *process,
		       const struct exec_note *note)
{
	if (note->order >= process->pending.order ||
	    note->inode == process->pending.diagnosis.inode)
		resolve_earlier(finder, process, note->inode);
	free(process->program);
	process->program = xstrdup(note->path);
	process->inode = note->inode;
	process->start_order = note->order;
	process->is_examined = true;
	if (finder->settings.watches_heap)
		check_allocator(finder, process, note);
}

/*
 * Two exec notes with no start between them come from two processes, since containers reuse ids.
 * The first is then a miss.
 */
static void take_exec(struct miss_finder *finder, struct process *process,
		      const struct exec_note *note)
{
	if (process->pending.is_from_note)
		report_pending(finder, process);
	set_pending(finder, process, note->path, diagnose_program(note->path, note->gap),
		    note->order);
	process->pending.is_from_note = true;
}

static void take_note(struct miss_finder *finder, const struct exec_note *note)
{
	struct process *process = process_for(finder, note->pid, note->pid_namespace);
	if (!process)
		return;
	if (note->kind == NOTE_HELPER_STARTED)
		take_start(finder, process, note);
	// The parent writes a spawn's note once the child runs, so the child's may be first.
	else if (note->kind == NOTE_EXEC && note->order > process->start_order)
		take_exec(finder, process, note);
	else if (note->kind == NOTE_EXEC_FAILED)
		clear_pending(process);
	else if (note->kind == NOTE_GAP && gap_reason(note->gap))
		report_miss(finder, process, note->path, gap_reason(note->gap));
}

static int compare_notes(const void *left, const void *right)
{
	return DESCENDING(((const struct exec_note *)right)->order,
			  ((const struct exec_note *)left)->order);
}

/*
 * A note that is written while we go through the slots could be seen without an earlier one, so it
 * is left for the next reading.
 */
static void read_log(struct miss_finder *finder)
{
	struct exec_log *log = finder->log;
	finder->read_order = __atomic_load_n(&log->next_order, __ATOMIC_ACQUIRE);
	AUTO_VECTOR VECTOR(struct exec_note) notes = { 0 };
	for (int slot = 0; slot < EXEC_NOTE_COUNT; slot++) {
		if (!slot_is_ready(&log->states[slot]) ||
		    log->notes[slot].order > finder->read_order)
			continue;
		vector_push(&notes, log->notes[slot]);
		slot_leave(&log->states[slot], SLOT_FREE);
	}
	vector_sort(&notes, compare_notes);
	vector_foreach(note, &notes) {
		note->path[sizeof(note->path) - 1] = '\0';
		take_note(finder, note);
	}
	if (!finder->has_lost_notes && __atomic_load_n(&log->lost, __ATOMIC_RELAXED)) {
		finder->has_lost_notes = true;
		finder->host->miss(
			finder->host, 0, NULL,
			"the recorder fell behind, and cannot say which programs had the helper");
	}
}

static struct process *process_for_status(struct miss_finder *finder,
					  const struct process_status *status)
{
	struct process *process = id_map_get(&finder->by_pid, status->pid);
	if (process && process->start_time == status->start_time)
		return process;
	struct own_identity own;
	if (!proc_identify(status->pid, &own))
		return NULL;
	bool is_ours = own.pid == status->pid && !own.pid_namespace;
	process = process_for(finder, own.pid, is_ours ? finder->pid_namespace : own.pid_namespace);
	if (!process)
		return NULL;
	if (id_map_get(&finder->by_pid, process->pid) == process)
		id_map_put(&finder->by_pid, process->pid, NULL);
	if (process->start_time)
		process->sampled_ns = process->is_reported = 0; // the id has been used again
	process->pid = status->pid;
	process->start_time = status->start_time;
	id_map_put(&finder->by_pid, status->pid, process);
	return process;
}

static bool is_power_of_two(uint32_t number)
{
	return !(number & (number - 1));
}

static void examine_jvm(struct miss_finder *finder, struct process *process,
			const struct process_status *status)
{
	if (process->is_examined || !is_power_of_two(++process->scan_count) ||
	    process_status_has_mapped(status, "/libjvm.so") != MAPPED)
		return;
	process->is_examined = true;
	AUTO_FREE char *program = process_status_program(status);
	struct diagnosis diagnosis = {
		.reason =
			"it did not load the agent, which needs JAVA_TOOL_OPTIONS and the TRACELIGHT_ variables"
	};
	set_pending(finder, process, program, diagnosis, 0);
}

/* A forked child has the helper if its parent had, but writes no start note. */
static bool is_fork_with_helper(const struct miss_finder *finder,
				const struct process_status *status)
{
	AUTO_FREE char *file = xasprintf("/%s.so", finder->settings.helper);
	return status->is_fork &&
	       (status->runs_recorder || process_status_has_mapped(status, file) != NOT_MAPPED);
}

static void examine(struct miss_finder *finder, struct process *process,
		    const struct process_status *status)
{
	uint64_t inode = status->inode;
	if (process->is_examined && (!inode || !process->inode || inode == process->inode))
		return;
	if (status->runs_recorder && status->is_fork)
		return;
	process->is_examined = true;
	process->inode = inode;
	if (is_fork_with_helper(finder, status)) {
		process->program = process->program ?: process_status_program(status);
		return;
	}
	// If the note of its exec made this program pending, that has the better diagnosis.
	const struct pending_program *pending = &process->pending;
	if (pending->program && (!inode || inode == pending->diagnosis.inode))
		return;
	AUTO_FREE char *program = process_status_program(status);
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", status->pid);
	struct diagnosis diagnosis =
		diagnose_program(link, process_status_gap(status, finder->settings.helper));
	// A shell's forked child is reported only for the program that it goes on to run.
	if (status->is_fork)
		diagnosis.inode = 0;
	set_pending(finder, process, program, diagnosis, finder->read_order);
}

static void list_unrelated(const struct miss_finder *finder, struct id_map *unrelated)
{
	AUTO_VECTOR pid_vector pids = { 0 };
	id_map_foreach(slot, &finder->unrelated)
		proc_list_family((pid_t)slot->id, &pids);
	vector_foreach(pid, &pids)
		id_map_put(unrelated, *pid, unrelated);
}

static void scan(struct miss_finder *finder)
{
	AUTO_VECTOR pid_vector family = { 0 };
	proc_list_family(getpid(), &family);
	AUTO_FINI(id_map) unrelated = { 0 };
	list_unrelated(finder, &unrelated);
	for (size_t i = 1; i < family.count; i++) {
		struct process_status status;
		if (id_map_get(&unrelated, family.items[i]) ||
		    !process_status_read(family.items[i], &status))
			continue;
		struct process *process = process_for_status(finder, &status);
		if (!process)
			continue;
		process->cpu_ns = status.cpu_ns;
		(finder->settings.is_for_java ? examine_jvm : examine)(finder, process, &status);
	}
}

/* Too few samples for its CPU time show that something, known or not, kept the timer away. */
static void check_samples(struct miss_finder *finder, struct process *process)
{
	uint64_t unsampled_ns = process->cpu_ns - MIN(process->sampled_ns, process->cpu_ns);
	if (!finder->settings.is_timer || process->is_reported || !process->program ||
	    unsampled_ns <= MAX(UNSAMPLED_LIMIT_NS, process->cpu_ns / 4))
		return;
	AUTO_FREE char *reason = xasprintf(
		"%" PRIu64 " ms of its CPU time has no samples: they were lost, the timer's signal "
		"was blocked, or its threads were brief or not the C library's",
		(uint64_t)(unsampled_ns / NS_PER_MS));
	report_miss(finder, process, process->program, reason);
}

/*
 * A process in a container has no pid of ours until a scan finds it. If none has, it counts as
 * ended after a timeout, or after the last scan.
 */
static bool has_ended(const struct miss_finder *finder, const struct process *process,
		      uint64_t now_ns)
{
	return process->pid ? kill(process->pid, 0) < 0 && errno == ESRCH
			    : finder->is_stopping || now_ns - process->seen_ns > START_TIMEOUT_NS;
}

static bool is_overdue(const struct miss_finder *finder, const struct pending_program *pending,
		       uint64_t now_ns)
{
	bool is_certain = pending->diagnosis.is_certain;
	if (is_certain && finder->is_stopping)
		return true;
	return now_ns - pending->since_ns >
	       (is_certain || finder->is_stopping ? SHORT_TIMEOUT_NS : START_TIMEOUT_NS);
}

static void forget_process(struct miss_finder *finder, struct process *process)
{
	if (id_map_get(&finder->by_pid, process->pid) == process)
		id_map_put(&finder->by_pid, process->pid, NULL);
	struct process *first = id_map_get(&finder->by_own_pid, process->own_pid), **link = &first;
	while (*link && *link != process)
		link = &(*link)->same_own_pid;
	*link = process->same_own_pid;
	id_map_put(&finder->by_own_pid, process->own_pid, first);
	process_free(process);
}

/* The log is read after checking which processes have ended, so that it has all their notes. */
static void resolve_processes(struct miss_finder *finder)
{
	struct check {
		struct process *process;
		bool has_ended;
	};
	AUTO_VECTOR VECTOR(struct check) checks = { 0 };
	id_map_foreach(slot, &finder->by_own_pid)
		for (struct process *process = slot->value; process;
		     process = process->same_own_pid)
			vector_push(&checks, (struct check){ process, has_ended(finder, process,
										monotonic_ns()) });
	read_log(finder);
	uint64_t now_ns = monotonic_ns();
	vector_foreach(check, &checks) {
		struct process *process = check->process;
		if (check->has_ended || is_overdue(finder, &process->pending, now_ns))
			report_pending(finder, process);
		// Its parent's note of the spawn, and its last samples, may still be on their way.
		bool is_over = check->has_ended && now_ns - process->seen_ns > START_TIMEOUT_NS;
		if (is_over || finder->is_stopping)
			check_samples(finder, process);
		if (is_over)
			forget_process(finder, process);
	}
}

static uint64_t own_cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void miss_finder_poll(struct miss_finder *finder)
{
	read_log(finder);
	if (monotonic_ns() < finder->next_scan_ns && !finder->is_stopping)
		return;
	uint64_t before_ns = own_cpu_ns();
	if (finder->has_command)
		scan(finder);
	resolve_processes(finder);
	uint64_t pause_ns = (own_cpu_ns() - before_ns) * SCAN_TIME_SHARE;
	finder->next_scan_ns = monotonic_ns() + MAX(SCAN_INTERVAL_NS, pause_ns);
}

void miss_finder_stop(struct miss_finder *finder)
{
	finder->is_stopping = true;
}

void miss_finder_add_sample(struct miss_finder *finder, const struct collected_origin *origin,
			    uint64_t period_ns)
{
	struct process *process = process_for(finder, origin->pid, origin->pid_namespace);
	if (process)
		process->sampled_ns += period_ns;
}
