/* Children that each allocate 1 MiB and are killed, one at a time, and every way to wait for one.
 */
#include <assert.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile block;

static pid_t start_doomed_child(void)
{
	pid_t child = fork();
	if (child == 0) {
		block = malloc(1 << 20);
		raise(SIGKILL);
	}
	return child;
}

int main(void)
{
	int status = 0;
	siginfo_t info;
	pid_t child = start_doomed_child();
	assert(wait(NULL) == child);
	child = start_doomed_child();
	assert(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGKILL);
	child = start_doomed_child();
	assert(wait3(NULL, 0, NULL) == child);
	child = start_doomed_child();
	assert(wait4(child, NULL, 0, NULL) == child);
	child = start_doomed_child();
	assert(waitid(P_PID, child, &info, WEXITED) == 0 && info.si_pid == child);
	child = start_doomed_child();
	return wait(NULL) != child;
}
