#include "record/recorder/command/signal_monitor.h"

#include "base/cleanup.h"
#include "base/compiler.h"
#include "record/kernel/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define ANSWER_WAIT_MS 1000
#define STOPPED_POLL_MS 20
#define STACK_SIZE (64 << 10)

/* The child is a bare clone of a process with threads, so it may make system calls and no more. */
static struct {
	int socket, kept_fd;
	bool has_proc;
	sigset_t mask;
	_Alignas(16) char stacks[2][STACK_SIZE];
} child;

struct request {
	pid_t stopped;
	char stat_path[32];
};

static bool is_stopped(const char *stat_path)
{
	char line[128] = "";
	AUTO_CLOSE int fd = open(stat_path, O_RDONLY | O_CLOEXEC);
	const char *name_end = read(fd, line, sizeof(line) - 1) > 0 ? strrchr(line, ')') : NULL;
	return name_end && (name_end[2] == 'T' || name_end[2] == 't');
}

static int serve(void *unused)
{
	(void)unused;
	sigprocmask(SIG_SETMASK, &child.mask, NULL);
	for (struct request request = { 0 };;) {
		bool watches = request.stopped && child.has_proc;
		int count = poll(&(struct pollfd){ child.socket, POLLIN, 0 }, 1,
				 watches ? STOPPED_POLL_MS : -1);
		if (count == 0 && !is_stopped(request.stat_path))
			kill(getppid(), SIGCONT);
		if (count > 0 && (read(child.socket, &request, sizeof(request)) <= 0 ||
				  write(child.socket, "", 1) < 0))
			syscall(SYS_exit_group, 0);
	}
	return 0;
}

static void close_others(void)
{
	int highest = MAX(child.socket, child.kept_fd);
	for (int fd = 0; fd < highest; fd++)
		if (fd != child.socket && fd != child.kept_fd)
			close(fd);
	closefrom(highest + 1);
}

/* Once its first thread has exited, a process has no command line or program in /proc. */
static int begin(void *unused)
{
	(void)unused;
	prctl(PR_SET_NAME, "signal-witness");
	close_others();
	clone(serve, child.stacks[1] + STACK_SIZE,
	      CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, NULL);
	return (int)syscall(SYS_exit, 0);
}

struct signal_monitor signal_monitor_start(int kept_fd)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return (struct signal_monitor){ 0 };
	AUTO_CLOSE int ours = ends[0], theirs = ends[1];
	child.socket = theirs;
	child.kept_fd = kept_fd;
	child.has_proc = proc_is_ours();
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &child.mask);
	// Not child_start(): it keeps our handlers, and with no signal for its exit, it is not
	// among the children that we wait for.
	pid_t pid = clone(begin, child.stacks[0] + STACK_SIZE, 0, NULL);
	pthread_sigmask(SIG_SETMASK, &child.mask, NULL);
	return pid < 0 ? (struct signal_monitor){ 0 }
		       : (struct signal_monitor){ pid, TAKE_FD(ours) };
}

void signal_monitor_end(struct signal_monitor *monitor)
{
	if (!monitor->pid)
		return;
	close(monitor->socket);
	kill(monitor->pid, SIGKILL);
	waitpid(monitor->pid, NULL, __WCLONE);
	*monitor = (struct signal_monitor){ 0 };
}

void signal_monitor_sync(const struct signal_monitor *monitor, pid_t stopped)
{
	if (!monitor->pid)
		return;
	// An answer may have come after we gave up waiting for it.
	while (recv(monitor->socket, &(char){ 0 }, 1, MSG_DONTWAIT) > 0)
		continue;
	struct request request = { .stopped = stopped };
	snprintf(request.stat_path, sizeof(request.stat_path), "/proc/%d/stat", stopped);
	if (send(monitor->socket, &request, sizeof(request), MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
		TEMP_FAILURE_RETRY(
			poll(&(struct pollfd){ monitor->socket, POLLIN, 0 }, 1, ANSWER_WAIT_MS));
}
