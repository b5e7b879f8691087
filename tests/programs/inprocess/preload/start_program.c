/* Starts a program in each way that the C library has, with an empty environment or with its own.
 */
#include "helpers.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

int old_spawn(pid_t *pid, const char *path, void *actions, void *attributes, char **argv,
	      char **envp);
__asm__(".symver old_spawn, posix_spawn@GLIBC_2.2.5");

static void exec_by(int way, char **argv)
{
	char *path = argv[0];
	if (way == 0)
		execv(path, argv);
	else if (way == 1)
		execve(path, argv, environ);
	else if (way == 2)
		execvp(path, argv);
	else if (way == 3)
		execvpe(path, argv, environ);
	else if (way == 4)
		execl(path, path, argv[1], NULL);
	else if (way == 5)
		execle(path, path, argv[1], NULL, environ);
	else if (way == 6)
		execlp(path, path, argv[1], NULL);
	else if (way == 7)
		fexecve(open(path, O_RDONLY | O_CLOEXEC), argv, environ);
	else
		execveat(AT_FDCWD, path, argv, environ, 0);
	_exit(98);
}

static void reap(pid_t child)
{
	int status;
	CHECK(waitpid(child, &status, 0) == child && status == 0);
	printf("%d\n", child);
}

/* start_program clear|keep PROGRAM ARGUMENT: prints each child's id. */
int main(int argc, char **argv)
{
	CHECK(argc == 4);
	static char *nothing[1];
	if (strcmp(argv[1], "clear") == 0)
		environ = nothing;
	pid_t child;
	for (int way = 0; way < 9; way++) {
		if ((child = fork()) == 0)
			exec_by(way, argv + 2);
		reap(child);
	}
	// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is tested
	if ((child = vfork()) == 0) {
		execv(argv[2], argv + 2);
		_exit(98);
	}
	reap(child);
	CHECK(posix_spawn(&child, argv[2], NULL, NULL, argv + 2, environ) == 0);
	reap(child);
	CHECK(posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ) == 0);
	reap(child);
	CHECK(old_spawn(&child, argv[2], NULL, NULL, argv + 2, environ) == 0);
	reap(child);
	CHECK(execl("/no/such/program", "", NULL) < 0 && errno == ENOENT);
	return 0;
}
