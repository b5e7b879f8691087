/* exec_after_exit FILE: opens FILE, and writes to it after an exec that outlives the main thread.
 */
#include "helpers.h"

#include <fcntl.h>

#define KEPT_FD 9

static void *exec_alone(void *main_thread)
{
	CHECK(pthread_join((pthread_t)main_thread, NULL) == 0);
	CHECK(execl("/proc/thread-self/exe", "exec_after_exit", NULL) == 0);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc == 1)
		return write(KEPT_FD, "late", 4) != 4;
	CHECK(dup2(creat(argv[1], 0600), KEPT_FD) == KEPT_FD);
	start_thread(exec_alone, (long)pthread_self());
	pthread_exit(NULL);
}
