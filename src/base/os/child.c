#include "base/os/child.h"

#include "base/format/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

static bool is_changed(const char *entry, const char *const *changes)
{
	size_t length = strcspn(entry, "=");
	for (; changes && *changes; changes++)
		if (strcspn(*changes, "=") == length && strncmp(*changes, entry, length) == 0)
			return true;
	return false;
}

static void list_environment(const char *const *changes, string_vector *entries)
{
	for (char **entry = environ; *entry; entry++)
		if (!is_changed(*entry, changes))
			vector_push(entries, *entry);
	for (; changes && *changes; changes++)
		if (strchr(*changes, '='))
			vector_push(entries, *changes);
	vector_push(entries, NULL);
}

static void describe_files(const struct child_options *options, posix_spawn_file_actions_t *files)
{
	for (int fd = 0; options->stdio && fd <= STDERR_FILENO; fd++) {
		if (options->stdio[fd] == CHILD_DEV_NULL)
			posix_spawn_file_actions_addopen(files, fd, "/dev/null", O_RDWR, 0);
		else if (options->stdio[fd] != CHILD_INHERIT)
			posix_spawn_file_actions_adddup2(files, options->stdio[fd], fd);
	}
	// The first terminal that a session's leader opens becomes its controlling terminal.
	if (options->terminal)
		posix_spawn_file_actions_addopen(files, STDERR_FILENO + 1, options->terminal,
						 O_RDWR, 0);
	if (!options->keeps_descriptors)
		posix_spawn_file_actions_addclosefrom_np(files, STDERR_FILENO + 1);
	if (options->directory)
		posix_spawn_file_actions_addchdir_np(files, options->directory);
}

static void describe_process(const struct child_options *options, posix_spawnattr_t *attributes)
{
	static const int group_flags[] = {
		[CHILD_NEW_GROUP] = POSIX_SPAWN_SETPGROUP, [CHILD_NEW_SESSION] = POSIX_SPAWN_SETSID
	};
	int flags = group_flags[options->group];
	if (options->resets_signals) {
		sigset_t signals;
		sigemptyset(&signals);
		posix_spawnattr_setsigmask(attributes, &signals);
		sigfillset(&signals);
		posix_spawnattr_setsigdefault(attributes, &signals);
		flags |= POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
	}
	posix_spawnattr_setflags(attributes, (short)flags);
}

struct error *child_start(const struct child_options *options, pid_t *pid)
{
	AUTO_VECTOR string_vector environment = { 0 };
	list_environment(options->variables, &environment);
	posix_spawn_file_actions_t files;
	posix_spawn_file_actions_init(&files);
	describe_files(options, &files);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	describe_process(options, &attributes);

	const char *name = options->words[0];
	int os_errno = posix_spawnp(pid, options->program ?: name, &files, &attributes,
				    (char **)options->words, (char **)environment.items);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	if (os_errno && options->directory)
		return error_os(os_errno, "running %s in %s", name, options->directory);
	return os_errno ? error_os(os_errno, "running %s", name) : NULL;
}

int child_wait(pid_t pid)
{
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return shell_status(status);
}
