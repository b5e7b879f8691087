/* Two processes, each 1 in a pid namespace of its own, whose spans and reads overlap without
 * nesting. */
#include <assert.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <tracelight/trace.h>
#include <unistd.h>

static void wait_until_asleep(pid_t pid)
{
	char path[64], status[512] = "";
	snprintf(path, sizeof(path), "/proc/%d/syscall", pid);
	// The file begins with the number of the call, or else says "running".
	while (strtol(status, NULL, 10) != SYS_read || !strchr(status, ' ')) {
		usleep(1000);
		FILE *file = fopen(path, "r");
		assert(file && fgets(status, sizeof(status), file));
		fclose(file);
	}
}

/* It reads, inside a span, until a byte is written to *go. */
static pid_t start_container(int *go)
{
	int ends[2], home = open("/proc/self/ns/pid", O_RDONLY);
	assert(pipe(ends) == 0 && unshare(CLONE_NEWPID) == 0);
	pid_t child = fork();
	if (child == 0) {
		{
			tracelight_span("app:request");
			assert(read(ends[0], &(char){ 0 }, 1) == 1);
		}
		_exit(0);
	}
	assert(setns(home, CLONE_NEWPID) == 0);
	*go = ends[1];
	wait_until_asleep(child);
	return child;
}

int main(void)
{
	int go[2];
	pid_t children[2];
	for (int i = 0; i < 2; i++)
		children[i] = start_container(&go[i]);
	for (int i = 0; i < 2; i++)
		assert(write(go[i], "x", 1) == 1 && waitpid(children[i], NULL, 0) == children[i]);
}
