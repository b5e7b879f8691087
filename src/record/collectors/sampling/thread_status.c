#include "record/collectors/sampling/thread_status.h"

#include "record/kernel/events/syscall_table.h"
#include "record/kernel/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#define FLAG_KERNEL_THREAD 0x00200000

struct proc_file {
	char text[1024];
};

/* Under `task`, or the times would be those of the whole process. */
static bool read_file(const struct thread_probe *probe, const char *name, struct proc_file *file)
{
	snprintf(file->text, sizeof(file->text), "/proc/%d/task/%d/%s", probe->tid, probe->tid,
		 name);
	AUTO_CLOSE int fd = open(file->text, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, file->text, sizeof(file->text) - 1);
	file->text[MAX(size, 0)] = '\0';
	return size > 0;
}

bool thread_probe_identify(struct thread_probe *probe)
{
	struct own_identity identity;
	if (!proc_identify(probe->tid, &identity))
		return false;
	probe->origin.pid = identity.pid;
	probe->origin.tid = identity.tid;
	probe->origin.pid_namespace = identity.pid_namespace;
	return true;
}

bool thread_probe_read_times(struct thread_probe *probe)
{
	struct proc_file file;
	return read_file(probe, "schedstat", &file) &&
	       sscanf(file.text, "%" SCNu64 " %" SCNu64, &probe->run_ns, &probe->wait_ns) == 2;
}

/* Only those who could debug the thread may read its call. A kernel thread seems to be in read. */
static void read_blockage(struct thread_probe *probe, bool is_uninterruptible, unsigned flags)
{
	struct blocking_call blocking_call = { .call = "",
					       .is_uninterruptible = is_uninterruptible };
	struct proc_file file;
	int number;
	if (!(flags & FLAG_KERNEL_THREAD) && read_file(probe, "syscall", &file)) {
		probe->is_blocked = sscanf(file.text, "%d %*x %" SCNx64 " %" SCNx64, &number,
					   &blocking_call.second, &blocking_call.third) > 0;
		if (!probe->is_blocked)
			return;
		blocking_call.call = number < 0 ? NULL : syscall_name(number) ?: "";
	}
	probe->blocked_in = microstate_while_blocked(&blocking_call);
}

bool thread_probe_read_state(struct thread_probe *probe)
{
	struct proc_file file;
	if (!read_file(probe, "stat", &file))
		return false;
	const char *name = strchr(file.text, '('), *rest = strrchr(file.text, ')');
	char state;
	unsigned flags;
	if (!name || !rest ||
	    sscanf(rest, ") %c %*s %*s %*s %*s %*s %u %*s %*s %*s %*s %" SCNu64 " %" SCNu64, &state,
		   &flags, &probe->user_ticks, &probe->system_ticks) != 4)
		return false;
	snprintf(probe->origin.name, sizeof(probe->origin.name), "%.*s", (int)(rest - name - 1),
		 name + 1);
	probe->is_blocked = state != 'R';
	if (probe->is_blocked)
		read_blockage(probe, state == 'D', flags);
	return state != 'Z' && state != 'X';
}
