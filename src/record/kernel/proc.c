#include "record/kernel/proc.h"

#include "base/os/paths.h"
#include "record/kernel/machine.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>

static void add_threads(pid_t pid, pid_vector *threads)
{
	AUTO_FREE char *pattern = xasprintf("/proc/%d/task/*", pid);
	glob_t folders = { 0 };
	if (proc_is_ours())
		glob(pattern, GLOB_NOSORT, NULL, &folders);
	for (size_t i = 0; i < folders.gl_pathc; i++)
		vector_push(threads, (pid_t)strtol(basename(folders.gl_pathv[i]), NULL, 10));
	if (!folders.gl_pathc)
		vector_push(threads, pid);
	globfree(&folders);
}

void proc_list_children(pid_t pid, pid_vector *processes)
{
	AUTO_VECTOR pid_vector threads = { 0 };
	add_threads(pid, &threads);
	vector_foreach(thread, &threads) {
		AUTO_FREE char *name = xasprintf("task/%d/children", *thread);
		AUTO_TEXT struct text list = { 0 };
		if (!proc_read(pid, name, &list))
			continue;
		char *rest = list.bytes;
		for (pid_t child; (child = (pid_t)strtol(rest, &rest, 10));)
			vector_push(processes, child);
	}
}

void proc_list_family(pid_t pid, pid_vector *processes)
{
	size_t next = processes->count;
	vector_push(processes, pid);
	while (next < processes->count)
		proc_list_children(processes->items[next++], processes);
}

void proc_list_tree(pid_t pid, pid_vector *threads)
{
	AUTO_VECTOR pid_vector processes = { 0 };
	proc_list_family(pid, &processes);
	vector_foreach(process, &processes)
		add_threads(*process, threads);
}

bool proc_read(pid_t tid, const char *name, struct text *text)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", tid, name);
	AUTO_CLOSE int fd = proc_is_ours() ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	return fd >= 0 && text_append_file(text, fd) && text->length;
}

/* The line has an id for each namespace, from ours inwards. Returns how many. */
static int read_innermost(const char *status, const char *label, int32_t *id)
{
	const char *line = strstr(status, label);
	if (!line)
		return 0;
	int count = 0;
	for (char *rest = (char *)line + strlen(label); *rest == '\t'; count++)
		*id = (int32_t)strtol(rest, &rest, 10);
	return count;
}

bool proc_identify(pid_t tid, struct own_identity *identity)
{
	AUTO_TEXT struct text status = { 0 };
	AUTO_TEXT struct text name = { 0 };
	*identity = (struct own_identity){ 0 };
	if (!proc_read(tid, "status", &status) || !proc_read(tid, "comm", &name))
		return false;
	memcpy(identity->name, name.bytes, MIN(name.length, sizeof(identity->name)) - 1);
	read_innermost(status.bytes, "\nNStgid:", &identity->pid);
	if (read_innermost(status.bytes, "\nNSpid:", &identity->tid) > 1)
		identity->pid_namespace = path_status("/proc/%d/ns/pid", tid).st_ino;
	return identity->tid > 0;
}

/* The name may have any characters, so the other fields are found from its last bracket. */
bool proc_parse_stat(const char *text, struct proc_stat *stat)
{
	const char *name = strchr(text, '('), *rest = strrchr(text, ')');
	if (!name || !rest)
		return false;
	*stat = (struct proc_stat){ 0 };
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(rest - name - 1), name + 1);
	return sscanf(rest,
		      ") %c %*s %*s %*s %*s %*s %u %*s %*s %*s %*s %" SCNu64 " %" SCNu64
		      " %*s %*s %*s %*s %*s %*s %" SCNu64,
		      &stat->state, &stat->flags, &stat->user_ticks, &stat->system_ticks,
		      &stat->start_ticks) == 5;
}

bool proc_read_stat(pid_t tid, struct proc_stat *stat)
{
	AUTO_TEXT struct text text = { 0 };
	return proc_read(tid, "stat", &text) && proc_parse_stat(text.bytes, stat);
}

bool proc_is_alive(pid_t tid)
{
	struct proc_stat stat;
	return proc_read_stat(tid, &stat) && !(stat.flags & PF_EXITING);
}
