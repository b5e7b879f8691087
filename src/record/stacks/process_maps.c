#include "record/stacks/process_maps.h"

#include "base/id_map.h"
#include "base/os/clock.h"
#include "record/kernel/machine.h"
#include "record/kernel/perf_reader.h"
#include "record/kernel/proc.h"

#include <errno.h>
#include <signal.h>

#define BUFFER_SIZE (128U << 10)
#define SWEEP_INTERVAL_NS NS_PER_SEC
#define BLIND_REREAD_NS (50 * NS_PER_MS)

/* What one process id meant from a fork or exec on. */
struct life {
	uint64_t since_ns;
	uint64_t listed_ns; /* when it was known whole: from its start, or from /proc; else 0 */
	uint64_t gone_ns;   /* when it was found to have ended; else 0 */
	uint64_t let_go_ns; /* when perf said that it had ended, though it had not; else 0 */
	char let_go_name[16];
	struct address_space *space;
	struct life *earlier;
};

struct known_thread {
	struct own_identity own; /* has no ids until they are needed */
	char old_name[16];
	uint64_t renamed_ns, gone_ns;
};

struct process_maps {
	struct perf_feed *feed; /* NULL where perf is denied */
	struct id_map lives, threads;
	uint64_t polled_ns, swept_ns, lost_ns;
	bool has_proc;
	struct collector_host *host; /* to be told of processes that perf lets go of; or NULL */
};

struct mmap_record {
	int32_t pid, tid;
	uint64_t start, size, file_offset;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	uint32_t protection, flags;
};

struct fork_record {
	int32_t pid, parent_pid, tid, parent_tid;
};

struct process_maps *process_maps_new(void)
{
	struct process_maps *maps = NEW(struct process_maps);
	maps->has_proc = proc_is_ours();
	return maps;
}

static void free_lives(struct life *life)
{
	while (life) {
		AUTO_FREE struct life *ended = life;
		address_space_free(ended->space);
		life = ended->earlier;
	}
}

void process_maps_free(struct process_maps *maps)
{
	auto_perf_feed_close(&maps->feed);
	id_map_foreach(slot, &maps->lives)
		free_lives(slot->value);
	id_map_foreach(slot, &maps->threads)
		free(slot->value);
	id_map_fini(&maps->lives);
	id_map_fini(&maps->threads);
	free(maps);
}

void process_maps_follow(struct process_maps *maps, pid_t pid)
{
	const struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = true,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
	};
	auto_perf_feed_close(&maps->feed);
	maps->feed = NULL;
	maps->lost_ns = monotonic_ns();
	error_free(perf_feed_open(&attributes, pid, BUFFER_SIZE, &maps->feed));
}

void process_maps_watch_misses(struct process_maps *maps, struct collector_host *host)
{
	maps->host = host;
}

static pid_t in_proc(const struct process_maps *maps, pid_t pid)
{
	return maps->has_proc ? pid : 0;
}

static struct life *begin_life(struct process_maps *maps, pid_t pid, struct life model)
{
	struct life *life = NEW(struct life);
	*life = model;
	life->space = life->space ?: address_space_new();
	life->earlier = id_map_get(&maps->lives, pid);
	id_map_put(&maps->lives, pid, life);
	return life;
}

static struct life *latest_life(struct process_maps *maps, pid_t pid)
{
	return id_map_get(&maps->lives, pid) ?: begin_life(maps, pid, (struct life){ 0 });
}

static struct known_thread *thread_of(struct process_maps *maps, pid_t tid)
{
	struct known_thread *thread = id_map_get(&maps->threads, tid);
	if (!thread) {
		thread = NEW(struct known_thread);
		id_map_put(&maps->threads, tid, thread);
	}
	return thread;
}

static void on_mmap(struct process_maps *maps, struct perf_record *record)
{
	struct mmap_record mapped = cursor_read(&record->body, struct mmap_record);
	const char *path = cursor_string(&record->body);
	if (!path)
		return;
	struct mapping mapping = { .start = mapped.start,
				   .size = mapped.size,
				   .file_offset = mapped.file_offset,
				   .path = path,
				   .since_ns = record->time_ns,
				   .inode = mapped.inode,
				   .pid = in_proc(maps, mapped.pid) };
	address_space_map(latest_life(maps, mapped.pid)->space, &mapping);
}

static void on_name(struct process_maps *maps, struct perf_record *record)
{
	int32_t pid = cursor_read(&record->body, int32_t),
		tid = cursor_read(&record->body, int32_t);
	struct known_thread *thread = thread_of(maps, tid);
	memcpy(thread->old_name, thread->own.name, sizeof(thread->old_name));
	strncpy(thread->own.name, cursor_string(&record->body) ?: "", sizeof(thread->own.name) - 1);
	thread->renamed_ns = record->time_ns;
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
		begin_life(
			maps, pid,
			(struct life){ .since_ns = record->time_ns, .listed_ns = record->time_ns });
}

static void on_fork(struct process_maps *maps, struct perf_record *record)
{
	struct fork_record fork = cursor_read(&record->body, struct fork_record);
	struct known_thread *child = thread_of(maps, fork.tid);
	*child = (struct known_thread){ 0 };
	memcpy(child->own.name, thread_of(maps, fork.parent_tid)->own.name,
	       sizeof(child->own.name));
	if (fork.pid == fork.parent_pid)
		return;
	const struct life *parent = latest_life(maps, fork.parent_pid);
	begin_life(maps, fork.pid,
		   (struct life){
			   .since_ns = record->time_ns,
			   .listed_ns = parent->listed_ns,
			   .space = address_space_fork(parent->space, in_proc(maps, fork.pid)) });
}

/* Perf lets go of a process whose exec gains privileges, and says that it has exited. */
static void on_exit_record(struct process_maps *maps, struct perf_record *record)
{
	struct fork_record ended = cursor_read(&record->body, struct fork_record);
	struct own_identity process;
	if (!maps->host || ended.pid != ended.tid || !proc_is_alive(ended.pid) ||
	    !proc_identify(ended.pid, &process))
		return;
	struct life *life = latest_life(maps, ended.pid);
	life->let_go_ns = record->time_ns;
	memcpy(life->let_go_name, process.name, sizeof(process.name));
}

/* The first thread also exits when another calls exec and takes its id, but then a new life begins.
 */
static void tell_if_let_go(const struct process_maps *maps, pid_t pid, struct life *life)
{
	if (life->let_go_ns)
		maps->host->miss(maps->host, pid, life->let_go_name,
				 "perf does not follow a process into a setuid or setgid program");
	life->let_go_ns = 0;
}

/* An exit record is of a thread, and can be lost, so the kernel is asked instead. */
static bool is_long_gone(pid_t id, uint64_t *gone_ns, uint64_t now_ns)
{
	if (!*gone_ns && kill(id, 0) < 0 && errno == ESRCH)
		*gone_ns = now_ns;
	return *gone_ns && now_ns - *gone_ns > MAPPING_HISTORY_NS;
}

static void sweep(struct process_maps *maps, uint64_t now_ns)
{
	struct id_map lives = { 0 }, threads = { 0 };
	id_map_foreach(slot, &maps->lives) {
		struct life *life = slot->value;
		if (life->let_go_ns + SWEEP_INTERVAL_NS < now_ns)
			tell_if_let_go(maps, (pid_t)slot->id, life);
		for (struct life *each = life; each; each = each->earlier)
			if (now_ns - each->since_ns > MAPPING_HISTORY_NS)
				free_lives(TAKE(each->earlier));
		if (is_long_gone((pid_t)slot->id, &life->gone_ns, now_ns))
			free_lives(life);
		else
			id_map_put(&lives, slot->id, life);
	}
	id_map_foreach(slot, &maps->threads) {
		struct known_thread *thread = slot->value;
		if (is_long_gone((pid_t)slot->id, &thread->gone_ns, now_ns))
			free(thread);
		else
			id_map_put(&threads, slot->id, thread);
	}
	id_map_fini(&maps->lives);
	id_map_fini(&maps->threads);
	maps->lives = lives;
	maps->threads = threads;
	maps->swept_ns = now_ns;
}

void process_maps_poll(struct process_maps *maps)
{
	uint64_t now_ns = maps->polled_ns = monotonic_ns();
	for (struct perf_record record;
	     maps->feed && perf_feed_next(maps->feed, now_ns, &record);) {
		if (record.type == PERF_RECORD_MMAP2)
			on_mmap(maps, &record);
		else if (record.type == PERF_RECORD_COMM)
			on_name(maps, &record);
		else if (record.type == PERF_RECORD_FORK)
			on_fork(maps, &record);
		else if (record.type == PERF_RECORD_EXIT)
			on_exit_record(maps, &record);
		else if (record.type == PERF_RECORD_LOST)
			maps->lost_ns = record.time_ns;
	}
	if (now_ns - maps->swept_ns > SWEEP_INTERVAL_NS)
		sweep(maps, now_ns);
}

void process_maps_tell_misses(struct process_maps *maps)
{
	id_map_foreach(slot, &maps->lives)
		tell_if_let_go(maps, (pid_t)slot->id, slot->value);
}

static bool needs_listing(const struct process_maps *maps, const struct life *life,
			  uint64_t time_ns)
{
	return !life->listed_ns || life->listed_ns < maps->lost_ns ||
	       (!maps->feed && time_ns > life->listed_ns + BLIND_REREAD_NS);
}

/* /proc shows the present, which is of this life only if no exec came before the reading ended. */
static void list_mappings(struct process_maps *maps, pid_t pid, struct life *life)
{
	AUTO_TEXT struct text list = { 0 };
	bool is_read = proc_read(pid, "maps", &list);
	bool is_stale = life->listed_ns;
	life->listed_ns = monotonic_ns();
	process_maps_poll(maps);
	if (!is_read || id_map_get(&maps->lives, pid) != life)
		return;
	if (is_stale) {
		address_space_free(life->space);
		life->space = address_space_new();
	}
	address_space_map_listed(life->space, list.bytes, pid);
}

struct address_space *process_maps_space(struct process_maps *maps, pid_t pid, uint64_t time_ns)
{
	if (time_ns > maps->polled_ns)
		process_maps_poll(maps);
	if (pid <= 0)
		return NULL;
	struct life *life = latest_life(maps, pid);
	if (unlikely(life->since_ns <= time_ns && needs_listing(maps, life, time_ns))) {
		list_mappings(maps, pid, life);
		life = latest_life(maps, pid);
	}
	while (life && life->since_ns > time_ns)
		life = life->earlier;
	return life ? life->space : NULL;
}

static void learn_identity(struct known_thread *thread, const struct collected_origin *origin)
{
	struct own_identity found;
	if (!proc_identify(origin->tid, &found))
		found = (struct own_identity){ .pid = origin->pid, .tid = origin->tid };
	if (thread->own.name[0])
		memcpy(found.name, thread->own.name, sizeof(found.name));
	thread->own = found;
}

void process_maps_identify(struct process_maps *maps, struct collected_origin *origin)
{
	if (origin->time_ns > maps->polled_ns)
		process_maps_poll(maps);
	struct known_thread *thread = thread_of(maps, origin->tid);
	if (unlikely(!thread->own.tid))
		learn_identity(thread, origin);
	bool had_old_name = origin->time_ns < thread->renamed_ns && thread->old_name[0];
	memcpy(origin->name, had_old_name ? thread->old_name : thread->own.name,
	       sizeof(origin->name));
	origin->pid = thread->own.pid;
	origin->tid = thread->own.tid;
	origin->pid_namespace = thread->own.pid_namespace;
}
