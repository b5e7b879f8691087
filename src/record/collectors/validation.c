#include "record/collectors/validation.h"

#include "base/os/child.h"
#include "record/collectors/installed.h"
#include "record/kernel/machine.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/pidfd.h>

#define TIME_LIMIT_S 10
#define OUTPUT_LIMIT 1000

static struct error *spawn(const char *script, int output, pid_t *child)
{
	AUTO_FREE char *folder = NULL;
	TRY(installed_path(INSTALLED_INSTRUMENTS, "", &folder));
	// Our file capabilities do not pass to a shell, so it cannot see for itself.
	AUTO(error_free) struct error *refusal = may_trace_kernel() ? NULL : privilege_error();
	AUTO_FREE char *obstacle =
		xasprintf("TRACELIGHT_KERNEL_OBSTACLE=%s", refusal ? refusal->message : "");
	struct child_options options = {
		.words = (const char *[]){ "/bin/sh", "-c", script, "validation", NULL },
		.directory = folder,
		.stdio = (int[]){ CHILD_DEV_NULL, output, output },
		.variables = (const char *[]){ "LD_PRELOAD", obstacle, NULL },
		.group = CHILD_NEW_GROUP,
	};
	return child_start(&options, child);
}

struct error *validation_run(const char *script)
{
	AUTO_CLOSE int output = memfd_create("validation", MFD_CLOEXEC);
	if (output < 0)
		return error_os(errno, "running its validation script");
	pid_t child;
	TRY(spawn(script, output, &child));
	AUTO_CLOSE int process = pidfd_open(child, 0);
	struct pollfd exit = { .fd = process, .events = POLLIN };
	bool is_late = process >= 0 && TEMP_FAILURE_RETRY(poll(&exit, 1, TIME_LIMIT_S * 1000)) == 0;
	if (process >= 0)
		kill(-child, SIGKILL);
	int status = child_wait(child);
	if (is_late)
		return error_new(ERROR_FAILED, "its validation script took over %d s",
				 TIME_LIMIT_S);
	if (status == 0)
		return NULL;

	char said[OUTPUT_LIMIT];
	ssize_t length = pread(output, said, sizeof(said), 0);
	while (length > 0 && isspace((unsigned char)said[length - 1]))
		length--;
	if (length > 0)
		return error_new(ERROR_FAILED, "%.*s", (int)length, said);
	return error_new(ERROR_FAILED, "its validation script failed with status %d", status);
}
