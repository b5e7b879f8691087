#include "inprocess/ring/slots/exec_log.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <string.h>

/* What follows the prefix, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	return text && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

enum gap environment_gap(char *const *environment, const char *helper)
{
	bool is_preloaded = false, has_log = false;
	for (; environment && *environment; environment++) {
		const char *libraries = after(*environment, "LD_PRELOAD=");
		is_preloaded |= libraries && strstr(libraries, helper);
		has_log |=
			after(after(after(*environment, EXEC_LOG_VARIABLE), helper), "=") != NULL;
	}
	return !is_preloaded ? GAP_NO_PRELOAD : has_log ? GAP_NONE : GAP_NO_VARIABLES;
}

int seccomp_filter_count(void)
{
	static const char label[] = "\nSeccomp_filters:";
	char status[4096] = "";
	AUTO_CLOSE int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	const char *line =
		fd >= 0 && read(fd, status, sizeof(status) - 1) > 0 ? strstr(status, label) : NULL;
	return line ? (int)strtol(line + strlen(label), NULL, 10) : -1;
}
