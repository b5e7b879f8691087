#include "base/arena.h"
#include "base/os/files.h"
#include "record/kernel/machine.h"
#include "record/remote/agent/listings.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

/* With spaces for its NULs and newlines. Empty if the process has gone. */
static const char *read_words(struct arena *arena, int process, const char *file)
{
	char bytes[4096];
	AUTO_CLOSE int fd = openat(process, file, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, bytes, sizeof(bytes));
	for (ssize_t i = 0; i < size; i++)
		if (!bytes[i] || bytes[i] == '\n')
			bytes[i] = ' ';
	while (size > 0 && bytes[size - 1] == ' ')
		size--;
	return arena_strndup(arena, bytes, MAX(size, 0));
}

static const char *user_name(struct arena *arena, uid_t uid)
{
	char room[4096];
	struct passwd entry, *found = NULL;
	getpwuid_r(uid, &entry, room, sizeof(room), &found);
	return found ? arena_strdup(arena, found->pw_name) : arena_printf(arena, "%u", uid);
}

struct error *processes_describe(json_object *to)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	json_object *processes = member_list(to, "processes");
	AUTO(closedir) DIR *proc = opendir("/proc");
	if (!proc)
		return error_os(errno, "listing /proc");
	if (!proc_is_ours())
		return error_new(ERROR_FAILED, "/proc is that of another pid namespace");
	bool may_trace_others = geteuid() == 0 || may_trace_kernel();
	for (const struct dirent *entry; (entry = readdir(proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (!pid || pid == getpid())
			continue;
		AUTO_CLOSE int process = openat(dirfd(proc), entry->d_name, O_PATH | O_CLOEXEC);
		struct stat status;
		if (process < 0 || fstat(process, &status) != 0 ||
		    (status.st_uid != geteuid() && !may_trace_others))
			continue;
		const char *command = read_words(arena, process, "cmdline");
		if (!*command)
			continue;
		json_object *item = list_add_object(processes);
		member_set_number(item, "pid", pid);
		member_set_text(item, "name", read_words(arena, process, "comm"));
		member_set_text(item, "user", user_name(arena, status.st_uid));
		member_set_text(item, "command", command);
	}
	return NULL;
}
