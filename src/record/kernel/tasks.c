#include "record/kernel/tasks.h"

#include "base/id_map.h"
#include "base/os/files.h"
#include "base/text.h"
#include "record/kernel/machine.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define KERNEL_MINOR_BITS 20

struct dump {
	dump_fn *emit;
	void *context;
	union {
		struct dumped_thread thread;
		struct {
			struct dumped_file file;
			char name[PATH_MAX];
		};
	} body;
};

DEFINE_AUTO(bpf_link__destroy, struct bpf_link *)

static struct error *visit_tasks(const struct probes *probes, const char *program,
				 struct text *output)
{
	AUTO(bpf_link__destroy) struct bpf_link *link = NULL;
	TRY(probes_attach(probes, program, &link));
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(link));
	// The kernel pauses after each million tasks.
	while (fd < 0 || !text_append_file(output, fd))
		if (fd < 0 || errno != EAGAIN)
			return error_os(errno, "going through the kernel's threads");
	return NULL;
}

struct error *tasks_adopt(struct probes *probes, pid_t pid)
{
	volatile struct kernel_control *control = probes_control(probes);
	control->adopted_pid = pid;
	uint32_t count_before;
	do {
		AUTO_TEXT struct text nothing = { 0 };
		count_before = control->adopted_count;
		TRY(visit_tasks(probes, ADOPT_PROGRAM, &nothing));
	} while (control->adopted_count != count_before);
	return count_before ? NULL
			    : error_new(ERROR_FAILED, "there is no process %d to trace", pid);
}

static int by_id(const void *a, const void *b)
{
	return DESCENDING(*(const uint32_t *)b, *(const uint32_t *)a);
}

static void forget_others(int map, enum kernel_tracker kind, const uint32_t *ids, size_t count)
{
	AUTO_VECTOR VECTOR(uint32_t) kept = { 0 };
	vector_append(&kept, ids, count);
	vector_sort(&kept, by_id);

	struct tracked_key key, next;
	for (int status = bpf_map_get_next_key(map, NULL, &next); status == 0;) {
		key = next;
		status = bpf_map_get_next_key(map, &key, &next);
		if (key.kind == kind &&
		    !(count && bsearch(&key.id, kept.items, count, sizeof(key.id), by_id)))
			bpf_map_delete_elem(map, &key);
	}
}

/* In this order, an id that is allowed both before and after is never turned away in between. */
struct error *tasks_track(struct probes *probes, enum kernel_tracker kind, bool is_limited,
			  const uint32_t *ids, size_t count)
{
	int map = probes_map_fd(probes, "tracked");
	for (size_t i = 0; i < count; i++)
		if (bpf_map_update_elem(map, &(struct tracked_key){ kind, ids[i] }, &(uint8_t){ 1 },
					BPF_ANY) < 0)
			return error_os(errno, "tracking id %u (the limit is %d ids)", ids[i],
					TRACKED_LIMIT);
	volatile uint32_t *limited = &probes_control(probes)->limited_trackers;
	*limited = is_limited ? *limited | 1U << kind : *limited & ~(1U << kind);
	forget_others(map, kind, ids, count);
	return NULL;
}

static void emit_file(struct dump *dump, uint32_t class_id, struct dumped_file file)
{
	dump->body.file = file;
	dump->emit(dump->context, class_id, &dump->body, sizeof(file) + file.name_size);
}

static uint32_t descriptor_flags(int32_t tid, const char *fd)
{
	char path[NAME_MAX + 64], text[128] = "";
	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%s", tid, fd);
	AUTO_CLOSE int info = open(path, O_RDONLY | O_CLOEXEC);
	const char *flags = read(info, text, sizeof(text) - 1) > 0 ? strstr(text, "flags:") : NULL;
	return flags ? strtoul(flags + strlen("flags:"), NULL, 8) : 0;
}

/* False if we are not allowed to look. */
static bool dump_files(struct dump *dump, const struct dumped_thread *thread)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fd", thread->local_tid);
	AUTO(closedir) DIR *folder = opendir(path);
	if (!folder)
		return errno != EACCES;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		// Its descriptors are copies of our many, and /proc is slow to tell of each.
		if (thread->awaits_exec &&
		    fcntl((int)strtol(entry->d_name, NULL, 10), F_GETFD) == FD_CLOEXEC)
			continue;
		ssize_t length =
			readlinkat(dirfd(folder), entry->d_name, dump->body.name, PATH_MAX);
		if (length < 0 && errno == EACCES)
			return false;
		if (length < 0)
			continue;
		uint32_t flags = descriptor_flags(thread->local_tid, entry->d_name);
		if (thread->awaits_exec && flags & O_CLOEXEC)
			continue;
		emit_file(dump, CLASS_DUMP_FILE,
			  (struct dumped_file){
				  .file_table = thread->file_table,
				  .number = strtol(entry->d_name, NULL, 10),
				  .flags = flags,
				  .mode = (flags + 1) & O_ACCMODE, // FMODE_READ and FMODE_WRITE
				  .name_size = length,
			  });
	}
	return true;
}

static void dump_disks(struct dump *dump)
{
	AUTO(fclose) FILE *disks = fopen("/proc/partitions", "re");
	for (char line[256]; disks && fgets(line, sizeof(line), disks);) {
		char *rest;
		uint32_t major = strtoul(line, &rest, 10), minor = strtoul(rest, &rest, 10);
		if (major && sscanf(rest, "%*s %255s", dump->body.name) == 1)
			emit_file(
				dump, CLASS_DUMP_DISK,
				(struct dumped_file){ .number = major << KERNEL_MINOR_BITS | minor,
						      .name_size = strlen(dump->body.name) });
	}
}

struct error *tasks_dump(const struct probes *probes, dump_fn *emit, void *context,
			 size_t *unread_count)
{
	AUTO_TEXT struct text output = { 0 };
	TRY(visit_tasks(probes, DUMP_PROGRAM, &output));
	struct dumped_thread *threads = (struct dumped_thread *)output.bytes;
	size_t count = output.length / sizeof(*threads);
	*unread_count = 0;
	if (!count)
		return NULL;

	struct dump dump = { .emit = emit, .context = context };
	emit(context, CLASS_DUMP_START, &dump.body, 0);
	for (size_t i = 0; i < count; i++) {
		dump.body.thread = threads[i];
		emit(context, CLASS_DUMP_THREAD, &dump.body, sizeof(*threads));
		emit(context, CLASS_DUMP_PID_NS, &dump.body, sizeof(*threads));
	}
	AUTO_FINI(id_map) tables = { 0 };
	bool can_read = proc_is_ours();
	for (size_t i = 0; i < count; i++) {
		const struct dumped_thread *thread = &threads[i];
		if (!thread->file_table || thread->is_kernel_thread ||
		    id_map_get(&tables, thread->file_table))
			continue;
		id_map_put(&tables, thread->file_table, &threads[i]);
		*unread_count += !can_read || !dump_files(&dump, thread);
	}
	if (probes_settings(probes)->traces_all)
		dump_disks(&dump);
	emit(context, CLASS_DUMP_END, &dump.body, 0);
	return NULL;
}
