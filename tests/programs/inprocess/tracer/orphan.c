/* Pauses, and then has a grandchild emit only once its parent is gone. */
#include "helpers.h"
#include "provider.h"

int main(void)
{
	int done[2];
	CHECK(pipe(done) == 0);
	pause_at("ready");
	if (fork() == 0) {
		pid_t parent = getpid();
		if (fork() != 0)
			_exit(0);
		while (getppid() == parent)
			usleep(1000);
		for (long n = 0; n < 10; n++)
			tracepoint(test, number, 0, n);
		_exit(0);
	}
	close(done[1]);
	return (int)read(done[0], &(char){ 0 }, 1);
}
