#include "record/recorder/user/unreached.h"

#include "base/id_map.h"
#include "base/os/clock.h"
#include "record/kernel/perf_reader.h"
#include "record/kernel/proc.h"
#include "record/recorder/user/programs.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/resource.h>

#define BUFFER_SIZE (64U << 10)
#define LOOK_INTERVAL_NS (100 * NS_PER_MS)

/* What comes between the ids and the path in PERF_RECORD_MMAP2. */
struct mmap_record {
	uint64_t address, size, offset;
	uint8_t file_id[24];
	uint32_t protection, flags;
};

struct process {
	char name[16];
	bool has_joined;
	uint32_t look_count; /* without perf */
};

struct unreached_watch {
	struct folder *folder;
	const char *hub_name;
	struct perf_reader
		*reader; /* NULL where perf is denied; /proc then shows those that last */
	struct id_map processes;
	uint64_t looked_ns;
};

struct unreached_watch *unreached_watch_open(struct folder *folder, const struct hub_link *hub,
					     pid_t command)
{
	const struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = true,
		.mmap_data = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
	};
	struct unreached_watch *watch = NEW(struct unreached_watch);
	*watch = (struct unreached_watch){ .folder = folder, .hub_name = basename(hub->path.text) };
	// It takes a descriptor for each CPU, and the trace's files come first.
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0 &&
	    files.rlim_max / 8 >= (rlim_t)sysconf(_SC_NPROCESSORS_CONF))
		error_free(perf_reader_open(&attributes, command, BUFFER_SIZE, &watch->reader));
	return watch;
}

void unreached_watch_close(struct unreached_watch *watch)
{
	auto_perf_reader_close(&watch->reader);
	id_map_free_values(&watch->processes);
	free(watch);
}

static bool is_our_channel(const struct unreached_watch *watch, const char *path)
{
	const char *name = strstr(path, watch->hub_name);
	return name && name[strlen(watch->hub_name)] == '.';
}

static bool is_hubless_marker(const struct file_mapping *mapping)
{
	return !mapping->has_access &&
	       mapping->size == (uint64_t)HUBLESS_MARKER_PAGES * getpagesize() &&
	       strcmp(mapping->path, "/dev/zero (deleted)") == 0;
}

/* For a file that a process has mapped, when it has none of our channels. */
static void report_if_marked(struct unreached_watch *watch, pid_t pid,
			     const struct process *process, const struct file_mapping *mapping)
{
	const char *name = basename(mapping->path);
	bool is_hub = fnmatch("tracelight-[0-9]*-*.v[0-9]*", name, 0) == 0;
	// Recorders map hubs too.
	if ((!is_hub && !is_hubless_marker(mapping)) || strcmp(process->name, RECORDER_NAME) == 0)
		return;
	folder_miss(
		watch->folder, SOURCE_TRACEPOINTS, pid, process->name, "%s",
		is_hub && !strstr(name, HUB_SUFFIX)
			? OTHER_RELEASE_REASON
			: "it could not reach the recorder's buffers, for which it needs " HUB_VARIABLE
			  " in its environment and the same " SHARED_MEMORY);
}

static struct process *begin_process(struct unreached_watch *watch, pid_t pid, struct process model)
{
	struct process *process = id_map_get(&watch->processes, pid) ?: NEW(struct process);
	*process = model;
	id_map_put(&watch->processes, pid, process);
	return process;
}

static void read_record(struct unreached_watch *watch, struct perf_record *record)
{
	// The ids begin every kind of record that is read below.
	struct cursor *body = &record->body;
	pid_t pid = cursor_read(body, int32_t), second = cursor_read(body, int32_t);
	struct process *process = id_map_get(&watch->processes, pid);
	if (record->type == PERF_RECORD_LOST) {
		// Any of them may have joined unseen.
		id_map_free_values(&watch->processes);
	} else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		process = begin_process(watch, pid, (struct process){ 0 });
		strncpy(process->name, cursor_string(body) ?: "", sizeof(process->name) - 1);
	} else if (record->type == PERF_RECORD_FORK && pid != second) {
		const struct process *parent = id_map_get(&watch->processes, second);
		if (parent)
			begin_process(watch, pid, *parent);
	} else if (record->type == PERF_RECORD_EXIT && cursor_read(body, int32_t) == pid) {
		free(process);
		id_map_put(&watch->processes, pid, NULL);
	} else if (record->type == PERF_RECORD_MMAP2 && process && !process->has_joined) {
		const struct mmap_record *mapped = cursor_take(body, sizeof(*mapped));
		const char *path = mapped ? cursor_string(body) : NULL;
		if (!path)
			return;
		process->has_joined = is_our_channel(watch, path);
		if (!process->has_joined)
			report_if_marked(
				watch, pid, process,
				&(struct file_mapping){ .path = path,
							.size = mapped->size,
							.has_access = mapped->protection });
	}
}

static void look_at(struct unreached_watch *watch, pid_t pid, struct process *process)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR mapping_vector mappings = { 0 };
	struct own_identity identity;
	error_free(process_mappings(arena, pid, &mappings));
	vector_foreach(mapping, &mappings)
		if (is_our_channel(watch, mapping->path))
			return;
	if (!proc_identify(pid, &identity))
		return;
	memcpy(process->name, identity.name, sizeof(process->name));
	vector_foreach(mapping, &mappings)
		report_if_marked(watch, pid, process, mapping);
}

/* Reading its mappings holds a process up, so that is done ever less often as it ages. */
static void look_in_proc(struct unreached_watch *watch)
{
	AUTO_VECTOR pid_vector family = { 0 };
	struct id_map before = watch->processes;
	watch->processes = (struct id_map){ 0 };
	proc_list_family(getpid(), &family);
	for (size_t i = 1; i < family.count; i++) {
		const struct process *known = id_map_get(&before, family.items[i]);
		struct process *process = begin_process(watch, family.items[i],
							known ? *known : (struct process){ 0 });
		if (__builtin_popcount(++process->look_count) == 1)
			look_at(watch, family.items[i], process);
	}
	id_map_free_values(&before);
}

void unreached_watch_poll(struct unreached_watch *watch)
{
	uint64_t now_ns = monotonic_ns();
	for (struct perf_record record;
	     watch->reader && perf_reader_next(watch->reader, now_ns, &record);)
		read_record(watch, &record);
	if (!watch->reader && now_ns - watch->looked_ns >= LOOK_INTERVAL_NS) {
		watch->looked_ns = now_ns;
		look_in_proc(watch);
	}
}
