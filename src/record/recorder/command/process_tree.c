#include "record/recorder/command/process_tree.h"

#include "base/format/shell.h"
#include "record/kernel/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

/*
 * The children that this process had before the command, such as the reader that a shell starts
 * for `2> >(tee log)`. They are no part of the tree, and may well be waiting for us to end.
 */
static pid_vector inherited;

static pid_t *find_inherited(pid_t pid)
{
	vector_foreach(child, &inherited)
		if (*child == pid)
			return child;
	return NULL;
}

/* The command, and the orphans of the tree. */
static void list_own_children(pid_vector *own)
{
	AUTO_VECTOR pid_vector all = { 0 };
	proc_list_children(getpid(), &all);
	vector_foreach(child, &all)
		if (!find_inherited(*child))
			vector_push(own, *child);
}

/* waitid() has the last word, since it passes over the monitor of signals. */
static bool has_own_children(void)
{
	AUTO_VECTOR pid_vector own = { 0 };
	list_own_children(&own);
	siginfo_t state;
	vector_foreach(child, &own)
		if (waitid(P_PID, *child, &state, WEXITED | WNOHANG | WNOWAIT) == 0)
			return true;
	return false;
}

struct error *process_tree_start(struct process_tree *tree, char *const *argv,
				 bool (*prepare)(void *context),
				 struct error *(*attach)(void *context, pid_t child), void *context)
{
	// Orphans come to us, so we can tell when the last daemon has gone. Only qemu-user refuses.
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	proc_list_children(getpid(), &inherited);
	int failure[2], gate[2];
	if (pipe2(failure, O_CLOEXEC) < 0 || pipe2(gate, O_CLOEXEC) < 0)
		return error_os(errno, "starting %s", argv[0]);
	AUTO_CLOSE int from_child = failure[0];

	// Not child_start(): the child waits for `attach` and runs `prepare` before it calls exec,
	// and inherits all else. A signal for it must wait until it has dropped our handlers.
	sigset_t all, mask;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	*tree = (struct process_tree){ .command = fork() };
	if (tree->command == 0) {
		close(gate[1]);
		TEMP_FAILURE_RETRY(read(gate[0], &(char){ 0 }, 1));
		if (prepare(context))
			execvp(argv[0], argv);
		_exit(write(failure[1], &errno, sizeof(errno)) < 0 ? EXIT_FAILURE
								   : STATUS_NOT_FOUND);
	}
	int os_errno = errno;
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	close(failure[1]);
	struct error *refusal = tree->command > 0 ? attach(context, tree->command) : NULL;
	if (refusal) {
		kill(tree->command, SIGKILL);
		waitpid(tree->command, NULL, 0);
	}
	(void)!write(gate[1], "", 1);
	close(gate[0]);
	close(gate[1]);
	if (refusal)
		return refusal;
	if (tree->command < 0)
		return error_os(os_errno, "starting %s", argv[0]);
	if (TEMP_FAILURE_RETRY(read(from_child, &os_errno, sizeof(os_errno))) != sizeof(os_errno))
		return NULL;

	waitpid(tree->command, NULL, 0);
	tree->status = os_errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	return error_os(os_errno, "running %s", argv[0]);
}

void process_tree_update(struct process_tree *tree)
{
	int status;
	pid_t pid;
	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0) {
		pid_t *other = find_inherited(pid);
		if (other && (WIFEXITED(status) || WIFSIGNALED(status)))
			*other = inherited.items[--inherited.count];
		if (pid != tree->command || tree->has_exited)
			continue;
		tree->is_stopped = WIFSTOPPED(status);
		tree->stop_signal = tree->is_stopped ? WSTOPSIG(status) : 0;
		tree->end_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
		tree->has_exited = WIFEXITED(status) || WIFSIGNALED(status);
		if (tree->has_exited)
			tree->status = shell_status(status);
	}
	tree->is_empty = (pid < 0 && errno == ECHILD) ||
			 (tree->has_exited && inherited.count && !has_own_children());
}

bool descendants_signal(pid_t ancestor, int signal)
{
	AUTO_VECTOR pid_vector pids = { 0 };
	proc_list_family(ancestor, &pids);
	for (size_t i = 1; i < pids.count; i++)
		kill(pids.items[i], signal);
	return pids.count > 1;
}

void process_tree_signal(const struct process_tree *tree, int signal)
{
	AUTO_VECTOR pid_vector own = { 0 }, pids = { 0 };
	list_own_children(&own);
	vector_foreach(child, &own)
		proc_list_family(*child, &pids);
	vector_foreach(pid, &pids)
		kill(*pid, signal);
	if (!pids.count && !tree->has_exited)
		kill(tree->command, signal);
}
