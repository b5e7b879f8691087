/* Every way in which the C library starts a program, wrapped. They must work after vfork. */
#include "inprocess/preload/exec/exec_notes.h"
#include "inprocess/preload/exec/sandbox.h"

#include <alloca.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void before_exec(const char *path, char *const *environment)
{
	note_exec(note_order(), 0, path, environment);
	if (helper_before_call)
		helper_before_call(SYS_execve, 0, 0);
}

static int after_failure(int result)
{
	note_exec_failed();
	if (helper_after_failed_exec)
		helper_after_failed_exec();
	return result;
}

#define WRAP_EXEC(function, parameters, arguments, path, environment) \
	EXPORTED int function parameters                              \
	{                                                             \
		before_exec(path, environment);                       \
		return after_failure(NEXT(function) arguments);       \
	}

static const char *name_in(char *const *argv)
{
	return argv ? argv[0] : NULL;
}

WRAP_EXEC(execve, (const char *path, char *const argv[], char *const envp[]), (path, argv, envp),
	  path, envp)
WRAP_EXEC(execv, (const char *path, char *const argv[]), (path, argv), path, environ)
WRAP_EXEC(execvp, (const char *file, char *const argv[]), (file, argv), file, environ)
WRAP_EXEC(execvpe, (const char *file, char *const argv[], char *const envp[]), (file, argv, envp),
	  file, envp)
WRAP_EXEC(fexecve, (int fd, char *const argv[], char *const envp[]), (fd, argv, envp),
	  name_in(argv), envp)
WRAP_EXEC(execveat, (int fd, const char *path, char *const argv[], char *const envp[], int flags),
	  (fd, path, argv, envp, flags), path &&*path ? path : name_in(argv), envp)

typedef int exec_function(const char *path, char *const argv[], char *const envp[]);

/* As in the C library, the first argument counts even if it is NULL. */
static int exec_list(exec_function *exec, const char *path, const char *first, va_list rest,
		     bool has_environment)
{
	va_list counted;
	va_copy(counted, rest);
	size_t count = 1;
	while (va_arg(counted, char *))
		count++;
	va_end(counted);
	char **argv = alloca((count + 1) * sizeof(*argv));
	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(rest, char *);
	return exec(path, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define WRAP_EXEC_LIST(function, path, exec, has_environment)                   \
	EXPORTED int function(const char *path, const char *arg, ...)           \
	{                                                                       \
		va_list rest;                                                   \
		va_start(rest, arg);                                            \
		int result = exec_list(exec, path, arg, rest, has_environment); \
		va_end(rest);                                                   \
		return result;                                                  \
	}

WRAP_EXEC_LIST(execl, path, execve, false)
WRAP_EXEC_LIST(execle, path, execve, true)
WRAP_EXEC_LIST(execlp, file, execvpe, false)

#define WRAP_SPAWN(wrapper, name, version)                                                       \
	EXPORTED __typeof__(posix_spawn) wrapper;                                                \
	int wrapper(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,     \
		    const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) \
	{                                                                                        \
		uint64_t order = note_order();                                                   \
		pid_t unwanted, *child = pid ?: &unwanted;                                       \
		int failure = NEXT_OF(wrapper, name, version)(child, path, actions, attributes,  \
							      argv, envp);                       \
		if (!failure)                                                                    \
			note_exec(order, *child, path, envp);                                    \
		return failure;                                                                  \
	}

/* The old ones give a file with no #! line to the shell. */
WRAP_VERSIONS(WRAP_SPAWN, posix_spawn, "GLIBC_2.15");
WRAP_VERSIONS(WRAP_SPAWN, posix_spawnp, "GLIBC_2.15");

/* These two do not give their child's id, so it is the parent that is named. */
static void before_shell(void)
{
	if (next_program_gap(environ))
		note_gap(GAP_SHELL);
}

EXPORTED int system(const char *command)
{
	before_shell();
	return NEXT(system)(command);
}

EXPORTED FILE *popen(const char *command, const char *modes)
{
	before_shell();
	return NEXT(popen)(command, modes);
}
