#include "inprocess/tracer/ancestry.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <string.h>

/* With a pid of 0, of this process. Returns the path's end. */
static char *proc_path(char *path, pid_t pid, const char *name)
{
	char digits[16] = "", *first = digits + sizeof(digits) - 1;
	for (; pid > 0; pid /= 10)
		*--first = (char)('0' + pid % 10);
	return stpcpy(stpcpy(stpcpy(path, "/proc/"), *first ? first : "self"), name);
}

static int proc_open(pid_t pid, const char *name)
{
	char path[32];
	proc_path(path, pid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static pid_t read_parent(pid_t pid, bool *is_tracelight)
{
	char stat[128] = "";
	AUTO_CLOSE int fd = proc_open(pid, "/stat");
	const char *name_end =
		fd >= 0 && read(fd, stat, sizeof(stat) - 8) > 0 ? strrchr(stat, ')') : NULL;
	*is_tracelight = strstr(stat, " (" RECORDER_NAME ") ");
	return name_end ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

pid_t parent_of(pid_t pid)
{
	return read_parent(pid, &(bool){ false });
}

static bool names_private_hub(const char *line, struct hub_path *path)
{
	const char *name = strstr(line, " " HUB_PREFIX);
	size_t length = name ? strlen(++name) : 0;
	if (!length || length >= HUB_PATH_LIMIT - sizeof("/proc/2147483647/root") ||
	    !strchr(name + strlen(HUB_PREFIX), '/') ||
	    strcmp(strrchr(name, '.') ?: "", HUB_SUFFIX) != 0)
		return false;
	memcpy(path->text, name, length + 1);
	return true;
}

/*
 * Only its own user and root may read a recorder's mappings, so the secret goes no further than
 * before. This may run inside malloc, under a helper, so it uses no stdio.
 */
static void search_mappings(pid_t recorder,
			    void (*found)(const struct hub_path *, const struct hub_path *))
{
	AUTO_CLOSE int fd = proc_open(recorder, "/maps");
	char text[1024];
	size_t size = 0;
	for (ssize_t got; fd >= 0 && (got = read(fd, text + size, sizeof(text) - size)) > 0;) {
		char *line = text, *end = text + size + got;
		for (char *newline; (newline = memchr(line, '\n', end - line));
		     line = newline + 1) {
			struct hub_path path, elsewhere;
			*newline = '\0';
			if (!names_private_hub(line, &path))
				continue;
			stpcpy(proc_path(elsewhere.text, recorder, "/root"), path.text);
			found(&path, &elsewhere);
		}
		// A line that fills the buffer is too long to be a hub's.
		size = (end - line) % sizeof(text);
		memmove(text, line, size);
	}
}

void find_recorders(void (*found)(const struct hub_path *path, const struct hub_path *elsewhere))
{
	pid_t pid = parent_of(0);
	for (int depth = 0; pid > 0 && depth < ANCESTOR_LIMIT; depth++) {
		bool is_tracelight;
		pid_t parent = read_parent(pid, &is_tracelight);
		if (is_tracelight)
			search_mappings(pid, found);
		pid = parent;
	}
}
