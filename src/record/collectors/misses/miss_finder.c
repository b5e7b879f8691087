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
#include <string.h>

#define PROCESS_LIMIT (1 << 18)
#define SCAN_INTERVAL_NS (20 * NS_PER_MS)
#define SCAN_TIME_SHARE 100 /* at most one part in so many of the recorder's time */

/* How long a helper may take to start, or if all speaks against it, an exec to fail. */
#define PATIENCE_NS (10 * NS_PER_SEC)
#define SHORT_PATIENCE_NS NS_PER_SEC

/* A process may go without samples for this long, or else for a quarter of its CPU time. */
#define UNSAMPLED_LIMIT_NS (100 * NS_PER_MS)

struct suspect {
	char *program; /* NULL if there is none */
	struct diagnosis diagnosis;
	uint64_t since_ns;
	uint64_t order; /* a start from this one on clears it */
	bool is_from_note;
};

struct process {
	int32_t own_pid;
	uint32_t pid_namespace; /* 0 if unknown */
	pid_t pid;		/* as we see it; 0 if unknown */
	struct process *same_own_pid;

	char *program;	/* the last that the helper started in; or NULL */
	uint64_t inode; /* of the last that was dealt with, whether reached or not */
	uint64_t start_order, heard_ns, born;
	struct suspect suspect;
	bool is_met, is_named;
	uint32_t sighting_count;
	uint64_t cpu_ns, sampled_ns;
};

struct reach {
	struct collector_host *host;
	struct reach_settings settings;
	struct shared_file file;
	struct exec_log *log;
	uint32_t pid_namespace;
	struct id_map processes; /* by own_pid */
	struct id_map sighted;	 /* the same, by pid */
	struct id_map
		strangers; /* our descendants from before the command, as after a shell's exec */
	struct id_map allocators; /* a reason or "", by a program's inode */
	uint64_t read_order;	  /* the log's counter, before it was last read */
	uint64_t next_scan_ns;
	bool has_command, is_stopping, has_lost_notes;
};

struct error *reach_open(struct collector_host *host, struct reach_settings settings,
			 struct reach **out)
{
	AUTO(reach_close) struct reach *reach = NEW(struct reach);
	*reach = (struct reach){ host, settings, .pid_namespace = own_pid_namespace() };
	AUTO_FREE char *variable = xasprintf(EXEC_LOG_VARIABLE "%s", settings.helper);
	TRY(shared_file_create(variable, sizeof(*reach->log), sizeof(*reach->log), &reach->file));
	reach->log = reach->file.bytes;
	reach->log->sandboxes.recorder_filter_count = seccomp_filter_count();
	for (int slot = 0; slot < EXEC_NOTE_COUNT; slot++)
		reach->log->states[slot] = SLOT_FREE;
	*out = TAKE(reach);
	return NULL;
}

static void process_free(struct process *process)
{
	free(process->program);
	free(process->suspect.program);
	free(process);
}

void reach_close(struct reach *reach)
{
	id_map_foreach(slot, &reach->processes) {
		for (struct process *next = slot->value, *process; (process = next);) {
			next = process->same_own_pid;
			process_free(process);
		}
	}
	id_map_fini(&reach->processes);
	id_map_fini(&reach->sighted);
	id_map_fini(&reach->strangers);
	id_map_fini(&reach->allocators);
	shared_file_close(&reach->file);
	free(reach);
}

/* One with no /proc cannot tell its namespace. NULL if there are too many. */
static struct process *process_for(struct reach *reach, int32_t own_pid, uint32_t pid_namespace)
{
	struct process *first = id_map_get(&reach->processes, (uint32_t)own_pid), *process = first;
	int passed = 0;
	for (; process && pid_namespace && process->pid_namespace &&
	       process->pid_namespace != pid_namespace;
	     passed++)
		process = process->same_own_pid;
	if (!process) {
		if (own_pid <= 0 || reach->processes.count == PROCESS_LIMIT ||
		    passed == EXEC_NOTE_COUNT)
			return NULL;
		process = NEW(struct process);
		*process = (struct process){ own_pid, pid_namespace, .same_own_pid = first };
		id_map_put(&reach->processes, (uint32_t)own_pid, process);
	}
	if (!process->pid && pid_namespace == reach->pid_namespace)
		process->pid = own_pid;
	process->heard_ns = monotonic_ns();
	return process;
}

static void name(struct reach *reach, struct process *process, const char *program,
		 const char *reason)
{
	reach->host->miss(reach->host, process->pid ?: process->own_pid, program, "%s", reason);
	process->is_named = true;
}

static void clear(struct process *process)
{
	free(process->suspect.program);
	process->suspect = (struct suspect){ 0 };
}

static void convict(struct reach *reach, struct process *process)
{
	const struct suspect *suspect = &process->suspect;
	if (suspect->program && (suspect->diagnosis.is_certain || !reach->has_lost_notes))
		name(reach, process, suspect->program, suspect->diagnosis.reason);
	clear(process);
}

/* The process has gone on to this program, from one that may have run unseen. */
static void settle_earlier(struct reach *reach, struct process *process, uint64_t inode)
{
	const struct diagnosis *earlier = &process->suspect.diagnosis;
	if (earlier->is_certain && earlier->inode && inode && earlier->inode != inode)
		convict(reach, process);
	clear(process);
}

static void accuse(struct reach *reach, struct process *process, const char *program,
		   struct diagnosis diagnosis, uint64_t order)
{
	settle_earlier(reach, process, diagnosis.inode);
	process->suspect =
		(struct suspect){ xstrdup(program), diagnosis, monotonic_ns(), order, false };
}

void reach_start(struct reach *reach, pid_t command)
{
	AUTO_VECTOR pid_vector family = { 0 };
	proc_list_family(getpid(), &family);
	for (size_t i = 1; i < family.count; i++)
		if (family.items[i] != command)
			id_map_put(&reach->strangers, family.items[i], reach);
	reach->has_command = true;

	struct process *process = process_for(reach, command, reach->pid_namespace);
	const char *program = reach->host->program;
	if (process && program && !reach->settings.is_for_java)
		accuse(reach, process, program, diagnose_program(program, GAP_NONE), 0);
}

/* A build starts the same few programs thousands of times. */
static void check_allocator(struct reach *reach, struct process *process,
			    const struct exec_note *note)
{
	const char *reason = id_map_get(&reach->allocators, note->inode);
	reason = reason ?: linked_allocator_reason(note->path) ?: "";
	if (note->inode && reach->allocators.count < PROCESS_LIMIT)
		id_map_put(&reach->allocators, note->inode, (void *)reason);
	if (*reason)
		name(reach, process, note->path, reason);
}

static void take_start(struct reach *reach, struct process *process, const struct exec_note *note)
{
	if (note->order >= process->suspect.order ||
	    note->inode == process->suspect.diagnosis.inode)
		settle_earlier(reach, process, note->inode);
	free(process->program);
	process->program = xstrdup(note->path);
	process->inode = note->inode;
	process->start_order = note->order;
	process->is_met = true;
	if (reach->settings.watches_heap)
		check_allocator(reach, process, note);
}

/* A second exec with no start between is another process's: containers use the same ids again. */
static void take_exec(struct reach *reach, struct process *process, const struct exec_note *note)
{
	if (process->suspect.is_from_note)
		convict(reach, process);
	accuse(reach, process, note->path, diagnose_program(note->path, note->gap), note->order);
	process->suspect.is_from_note = true;
}

static void take_note(struct reach *reach, const struct exec_note *note)
{
	struct process *process = process_for(reach, note->pid, note->pid_namespace);
	if (!process)
		return;
	if (note->kind == NOTE_HELPER_STARTED)
		take_start(reach, process, note);
	// The note of a spawn is left once the child runs, so its start may have come first.
	else if (note->kind == NOTE_EXEC && note->order > process->start_order)
		take_exec(reach, process, note);
	else if (note->kind == NOTE_EXEC_FAILED)
		clear(process);
	else if (note->kind == NOTE_GAP && gap_reason(note->gap))
		name(reach, process, note->path, gap_reason(note->gap));
}

static int compare_notes(const void *left, const void *right)
{
	return DESCENDING(((const struct exec_note *)right)->order,
			  ((const struct exec_note *)left)->order);
}

/* A note that came during the search may be there without an earlier one, so it waits. */
static void read_log(struct reach *reach)
{
	struct exec_log *log = reach->log;
	reach->read_order = __atomic_load_n(&log->next_order, __ATOMIC_ACQUIRE);
	AUTO_VECTOR VECTOR(struct exec_note) notes = { 0 };
	for (int slot = 0; slot < EXEC_NOTE_COUNT; slot++) {
		if (!slot_is_ready(&log->states[slot]) ||
		    log->notes[slot].order > reach->read_order)
			continue;
		vector_push(&notes, log->notes[slot]);
		slot_leave(&log->states[slot], SLOT_FREE);
	}
	vector_sort(&notes, compare_notes);
	vector_foreach(note, &notes) {
		note->path[sizeof(note->path) - 1] = '\0';
		take_note(reach, note);
	}
	if (!reach->has_lost_notes && __atomic_load_n(&log->lost, __ATOMIC_RELAXED)) {
		reach->has_lost_notes = true;
		reach->host->miss(
			reach->host, 0, NULL,
			"the recorder fell behind, and cannot say which programs had the helper");
	}
}

static struct process *process_sighted(struct reach *reach, const struct sighting *sighting)
{
	struct process *process = id_map_get(&reach->sighted, sighting->pid);
	if (process && process->born == sighting->born)
		return process;
	struct own_identity own;
	if (!proc_identify(sighting->pid, &own))
		return NULL;
	bool is_ours = own.pid == sighting->pid && !own.pid_namespace;
	process = process_for(reach, own.pid, is_ours ? reach->pid_namespace : own.pid_namespace);
	if (!process)
		return NULL;
	if (id_map_get(&reach->sighted, process->pid) == process)
		id_map_put(&reach->sighted, process->pid, NULL);
	if (process->born)
		process->sampled_ns = process->is_named = 0; // the id has been used again
	process->pid = sighting->pid;
	process->born = sighting->born;
	id_map_put(&reach->sighted, sighting->pid, process);
	return process;
}

static bool is_power_of_two(uint32_t number)
{
	return !(number & (number - 1));
}

static void examine_jvm(struct reach *reach, struct process *process,
			const struct sighting *sighting)
{
	if (process->is_met || !is_power_of_two(++process->sighting_count) ||
	    sighting_has_mapped(sighting, "/libjvm.so") != MAPPED)
		return;
	process->is_met = true;
	AUTO_FREE char *program = sighting_program(sighting);
	struct diagnosis diagnosis = {
		.reason =
			"it did not load the agent, which needs JAVA_TOOL_OPTIONS and the TRACELIGHT_ variables"
	};
	accuse(reach, process, program, diagnosis, 0);
}

/* A child of fork has the helper if its parent had, and says nothing of it. */
static bool is_fork_with_helper(const struct reach *reach, const struct sighting *sighting)
{
	AUTO_FREE char *file = xasprintf("/%s.so", reach->settings.helper);
	return sighting->is_fork &&
	       (sighting->is_of_recorder || sighting_has_mapped(sighting, file) != NOT_MAPPED);
}

static void examine(struct reach *reach, struct process *process, const struct sighting *sighting)
{
	uint64_t inode = sighting->inode;
	if (process->is_met && (!inode || !process->inode || inode == process->inode))
		return;
	if (sighting->is_of_recorder && sighting->is_fork)
		return;
	process->is_met = true;
	process->inode = inode;
	if (is_fork_with_helper(reach, sighting)) {
		process->program = process->program ?: sighting_program(sighting);
		return;
	}
	// The note of its exec says as much, and perhaps more.
	const struct suspect *suspect = &process->suspect;
	if (suspect->program && (!inode || inode == suspect->diagnosis.inode))
		return;
	AUTO_FREE char *program = sighting_program(sighting);
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", sighting->pid);
	struct diagnosis diagnosis =
		diagnose_program(link, sighting_gap(sighting, reach->settings.helper));
	if (sighting->is_fork)
		diagnosis.inode =
			0; // a shell's child is named only for the program that it becomes
	accuse(reach, process, program, diagnosis, reach->read_order);
}

static void list_strangers(const struct reach *reach, struct id_map *strangers)
{
	AUTO_VECTOR pid_vector pids = { 0 };
	id_map_foreach(slot, &reach->strangers)
		proc_list_family((pid_t)slot->id, &pids);
	vector_foreach(pid, &pids)
		id_map_put(strangers, *pid, strangers);
}

static void scan(struct reach *reach)
{
	AUTO_VECTOR pid_vector family = { 0 };
	proc_list_family(getpid(), &family);
	struct id_map strangers = { 0 };
	list_strangers(reach, &strangers);
	for (size_t i = 1; i < family.count; i++) {
		struct sighting sighting;
		if (id_map_get(&strangers, family.items[i]) ||
		    !sight_process(family.items[i], &sighting))
			continue;
		struct process *process = process_sighted(reach, &sighting);
		if (!process)
			continue;
		process->cpu_ns = sighting.cpu_ns;
		(reach->settings.is_for_java ? examine_jvm : examine)(reach, process, &sighting);
	}
	id_map_fini(&strangers);
}

/* This finds whatever kept the timer from a process, if that matters. */
static void check_samples(struct reach *reach, struct process *process)
{
	uint64_t unsampled_ns = process->cpu_ns - MIN(process->sampled_ns, process->cpu_ns);
	if (!reach->settings.is_timer || process->is_named || !process->program ||
	    unsampled_ns <= MAX(UNSAMPLED_LIMIT_NS, process->cpu_ns / 4))
		return;
	AUTO_FREE char *reason = xasprintf(
		"%" PRIu64 " ms of its CPU time has no samples: they were lost, the timer's signal "
		"was blocked, or its threads were brief or not the C library's",
		(uint64_t)(unsampled_ns / NS_PER_MS));
	name(reach, process, process->program, reason);
}

/* One in a container has no id of ours until a scan finds it, and the last scan is just over. */
static bool has_ended(const struct reach *reach, const struct process *process, uint64_t now_ns)
{
	return process->pid ? kill(process->pid, 0) < 0 && errno == ESRCH
			    : reach->is_stopping || now_ns - process->heard_ns > PATIENCE_NS;
}

static bool is_overdue(const struct reach *reach, const struct suspect *suspect, uint64_t now_ns)
{
	bool is_certain = suspect->diagnosis.is_certain;
	if (is_certain && reach->is_stopping)
		return true;
	return now_ns - suspect->since_ns >
	       (is_certain || reach->is_stopping ? SHORT_PATIENCE_NS : PATIENCE_NS);
}

static void forget(struct reach *reach, struct process *process)
{
	if (id_map_get(&reach->sighted, process->pid) == process)
		id_map_put(&reach->sighted, process->pid, NULL);
	struct process *first = id_map_get(&reach->processes, process->own_pid), **link = &first;
	while (*link && *link != process)
		link = &(*link)->same_own_pid;
	*link = process->same_own_pid;
	id_map_put(&reach->processes, process->own_pid, first);
	process_free(process);
}

/* Whatever a process had to say is in the log before it is seen to have ended. */
static void judge(struct reach *reach)
{
	struct verdict {
		struct process *process;
		bool has_ended;
	};
	AUTO_VECTOR VECTOR(struct verdict) verdicts = { 0 };
	id_map_foreach(slot, &reach->processes)
		for (struct process *process = slot->value; process;
		     process = process->same_own_pid)
			vector_push(&verdicts,
				    (struct verdict){ process,
						      has_ended(reach, process, monotonic_ns()) });
	read_log(reach);
	uint64_t now_ns = monotonic_ns();
	vector_foreach(verdict, &verdicts) {
		struct process *process = verdict->process;
		if (verdict->has_ended || is_overdue(reach, &process->suspect, now_ns))
			convict(reach, process);
		// Its parent's note of the spawn, and its last samples, may still be on their way.
		bool is_over = verdict->has_ended && now_ns - process->heard_ns > PATIENCE_NS;
		if (is_over || reach->is_stopping)
			check_samples(reach, process);
		if (is_over)
			forget(reach, process);
	}
}

static uint64_t own_cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void reach_poll(struct reach *reach)
{
	read_log(reach);
	if (monotonic_ns() < reach->next_scan_ns && !reach->is_stopping)
		return;
	uint64_t before_ns = own_cpu_ns();
	if (reach->has_command)
		scan(reach);
	judge(reach);
	uint64_t pause_ns = (own_cpu_ns() - before_ns) * SCAN_TIME_SHARE;
	reach->next_scan_ns = monotonic_ns() + MAX(SCAN_INTERVAL_NS, pause_ns);
}

void reach_stop(struct reach *reach)
{
	reach->is_stopping = true;
}

void reach_add_sample(struct reach *reach, const struct collected_origin *origin,
		      uint64_t period_ns)
{
	struct process *process = process_for(reach, origin->pid, origin->pid_namespace);
	if (process)
		process->sampled_ns += period_ns;
}
