#include "record/collectors/sampling/thread_status.h"

#include "record/kernel/events/syscall_table.h"
#include "record/kernel/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

struct proc_file {
	char text[1024];
};

/* Reads the file under `task`, since the other has the times of the whole process. */
static bool read_file(const struct thread_status *status, const char *name, struct proc_file *file)
{
	snprintf(file->text, sizeof(file->text), "/proc/%d/task/%d/%s", status->tid, status->tid,
		 name);
	AUTO_CLOSE int fd = open(file->text, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, file->text, sizeof(file->text) - 1);
	file->text[MAX(size, 0)] = '\0';
	return size > 0;
}

bool thread_status_init(struct thread_status *status, pid_t tid)
{
	struct own_identity identity;
	if (!proc_identify(tid, &identity))
		return false;
	*status = (struct thread_status){ .tid = tid, .blocked_in = MICROSTATE_SLEEP };
	status->origin.pid = identity.pid;
	status->origin.tid = identity.tid;
	status->origin.pid_namespace = identity.pid_namespace;
	return true;
}

bool thread_status_read_times(struct thread_status *status)
{
	struct proc_file file;
	return read_file(status, "schedstat", &file) &&
	       sscanf(file.text, "%" SCNu64 " %" SCNu64, &status->run_ns, &status->wait_ns) == 2;
}

/*
 * Only a user who may debug the thread can read which call it is in. For a kernel thread the file
 * gives call 0, which would pass for read().
 */
static void read_blocking_call(struct thread_status *status, bool is_uninterruptible,
			       unsigned flags)
{
	struct blocking_call blocking_call = { .call = "",
					       .is_uninterruptible = is_uninterruptible };
	struct proc_file file;
	int number;
	if (!(flags & PF_KTHREAD) && read_file(status, "syscall", &file)) {
		status->is_blocked = sscanf(file.text, "%d %*x %" SCNx64 " %" SCNx64, &number,
					    &blocking_call.second, &blocking_call.third) > 0;
		if (!status->is_blocked)
			return;
		blocking_call.call = number < 0 ? NULL : syscall_name(number) ?: "";
	}
	status->blocked_in = microstate_while_blocked(&blocking_call);
}

bool thread_status_read_state(struct thread_status *status)
{
	struct proc_file file;
	struct proc_stat stat;
	if (!read_file(status, "stat", &file) || !proc_parse_stat(file.text, &stat))
		return false;
	memcpy(status->origin.name, stat.name, sizeof(stat.name));
	status->user_ticks = stat.user_ticks;
	status->system_ticks = stat.system_ticks;
	status->is_blocked = stat.state != 'R';
	if (status->is_blocked)
		read_blocking_call(status, stat.state == 'D', stat.flags);
	return stat.state != 'Z' && stat.state != 'X';
}
