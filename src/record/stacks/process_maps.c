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
#define REREAD_WITHOUT_PERF_NS (50 * NS_PER_MS)

/* A process image: what ran under one process id from a fork or exec until the next exec. */
struct image {
	uint64_t since_ns;
	uint64_t listed_ns;   /* when we last had all its mappings; else 0 */
	uint64_t gone_ns;     /* when it was found to have ended; else 0 */
	uint64_t detached_ns; /* when perf stopped following it while it lived; else 0 */
	char detached_name[16];
	struct address_space *space;
	struct image *earlier;
};

struct known_thread {
	struct own_identity own; /* has no ids until they are needed */
	char old_name[16];
	uint64_t renamed_ns, gone_ns;
};

struct process_maps {
	struct perf_reader *reader; /* NULL where perf is denied */
	struct id_map images, threads;
	uint64_t polled_ns, swept_ns, lost_ns;
	bool has_proc;
	struct collector_host *host; /* hears of processes that perf detaches from; or NULL */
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

static void free_images(struct image *image)
{
	while (image) {
		AUTO_FREE struct image *ended = image;
		address_space_free(ended->space);
		image = ended->earlier;
	}
}

void process_maps_free(struct process_maps *maps)
{
	auto_perf_reader_close(&maps->reader);
	id_map_foreach(slot, &maps->images)
		free_images(slot->value);
	id_map_free_values(&maps->threads);
	id_map_fini(&maps->images);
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
	auto_perf_reader_close(&maps->reader);
	maps->reader = NULL;
	maps->lost_ns = monotonic_ns();
	error_free(perf_reader_open(&attributes, pid, BUFFER_SIZE, &maps->reader));
}

void process_maps_watch_misses(struct process_maps *maps, struct collector_host *host)
{
	maps->host = host;
}

static pid_t in_proc(const struct process_maps *maps, pid_t pid)
{
	return maps->has_proc ? pid : 0;
}

static struct image *begin_image(struct process_maps *maps, pid_t pid, struct image initial)
{
	struct image *image = NEW(struct image);
	*image = initial;
	image->space = image->space ?: address_space_new();
	image->earlier = id_map_get(&maps->images, pid);
	id_map_put(&maps->images, pid, image);
	return image;
}

static struct image *latest_image(struct process_maps *maps, pid_t pid)
{
	return id_map_get(&maps->images, pid) ?: begin_image(maps, pid, (struct image){ 0 });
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
	address_space_map(latest_image(maps, mapped.pid)->space, &mapping);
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
		begin_image(maps, pid,
			    (struct image){ .since_ns = record->time_ns,
					    .listed_ns = record->time_ns });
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
	const struct image *parent = latest_image(maps, fork.parent_pid);
	begin_image(maps, fork.pid,
		    (struct image){
			    .since_ns = record->time_ns,
			    .listed_ns = parent->listed_ns,
			    .space = address_space_fork(parent->space, in_proc(maps, fork.pid)) });
}

/* Perf detaches from a process whose exec gains privileges, and reports that as an exit. */
static void on_exit_record(struct process_maps *maps, struct perf_record *record)
{
	struct fork_record ended = cursor_read(&record->body, struct fork_record);
	struct own_identity process;
	if (!maps->host || ended.pid != ended.tid || !proc_is_alive(ended.pid) ||
	    !proc_identify(ended.pid, &process))
		return;
	struct image *image = latest_image(maps, ended.pid);
	image->detached_ns = record->time_ns;
	memcpy(image->detached_name, process.name, sizeof(process.name));
}

/*
 * The first thread also exits when another calls exec and takes its id. A new image then replaces
 * this one, so nothing is reported.
 */
static void report_if_detached(const struct process_maps *maps, pid_t pid, struct image *image)
{
	if (image->detached_ns)
		maps->host->miss(maps->host, pid, image->detached_name,
				 "perf does not follow a process into a setuid or setgid program");
	image->detached_ns = 0;
}

/* An exit record is about one thread, and can be lost, so we ask the kernel instead. */
static bool is_long_gone(pid_t id, uint64_t *gone_ns, uint64_t now_ns)
{
	if (!*gone_ns && kill(id, 0) < 0 && errno == ESRCH)
		*gone_ns = now_ns;
	return *gone_ns && now_ns - *gone_ns > MAPPING_HISTORY_NS;
}

static void sweep(struct process_maps *maps, uint64_t now_ns)
{
	struct id_map images = { 0 }, threads = { 0 };
	id_map_foreach(slot, &maps->images) {
		struct image *image = slot->value;
		if (image->detached_ns + SWEEP_INTERVAL_NS < now_ns)
			report_if_detached(maps, (pid_t)slot->id, image);
		for (struct image *each = image; each; each = each->earlier)
			if (now_ns - each->since_ns > MAPPING_HISTORY_NS)
				free_images(TAKE(each->earlier));
		if (is_long_gone((pid_t)slot->id, &image->gone_ns, now_ns))
			free_images(image);
		else
			id_map_put(&images, slot->id, image);
	}
	id_map_foreach(slot, &maps->threads) {
		struct known_thread *thread = slot->value;
		if (is_long_gone((pid_t)slot->id, &thread->gone_ns, now_ns))
			free(thread);
		else
			id_map_put(&threads, slot->id, thread);
	}
	id_map_fini(&maps->images);
	id_map_fini(&maps->threads);
	maps->images = images;
	maps->threads = threads;
	maps->swept_ns = now_ns;
}

void process_maps_poll(struct process_maps *maps)
{
	uint64_t now_ns = maps->polled_ns = monotonic_ns();
	for (struct perf_record record;
	     maps->reader && perf_reader_next(maps->reader, now_ns, &record);) {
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

void process_maps_report_misses(struct process_maps *maps)
{
	id_map_foreach(slot, &maps->images)
		report_if_detached(maps, (pid_t)slot->id, slot->value);
}

static bool needs_listing(const struct process_maps *maps, const struct image *image,
			  uint64_t time_ns)
{
	return !image->listed_ns || image->listed_ns < maps->lost_ns ||
	       (!maps->reader && time_ns > image->listed_ns + REREAD_WITHOUT_PERF_NS);
}

/* /proc shows the present, which belongs to this image only if no exec came before we read it. */
static void list_mappings(struct process_maps *maps, pid_t pid, struct image *image)
{
	AUTO_TEXT struct text list = { 0 };
	bool is_read = proc_read(pid, "maps", &list);
	bool is_stale = image->listed_ns;
	image->listed_ns = monotonic_ns();
	process_maps_poll(maps);
	if (!is_read || id_map_get(&maps->images, pid) != image)
		return;
	if (is_stale) {
		address_space_free(image->space);
		image->space = address_space_new();
	}
	address_space_map_listed(image->space, list.bytes, pid);
}

struct address_space *process_maps_space(struct process_maps *maps, pid_t pid, uint64_t time_ns)
{
	if (time_ns > maps->polled_ns)
		process_maps_poll(maps);
	if (pid <= 0)
		return NULL;
	struct image *image = latest_image(maps, pid);
	if (unlikely(image->since_ns <= time_ns && needs_listing(maps, image, time_ns))) {
		list_mappings(maps, pid, image);
		image = latest_image(maps, pid);
	}
	while (image && image->since_ns > time_ns)
		image = image->earlier;
	return image ? image->space : NULL;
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
