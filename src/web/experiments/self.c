#include "web/experiments/self.h"

#include "base/format/shell.h"
#include "base/os/program.h"
#include "record/remote/prompt.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

static void arrange_files(posix_spawn_file_actions_t *files, const struct child_setting *setting)
{
	if (setting->terminal)
		posix_spawn_file_actions_addopen(files, STDOUT_FILENO, setting->terminal, O_RDWR,
						 0);
	else
		posix_spawn_file_actions_adddup2(files, setting->output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(files, setting->terminal ? STDOUT_FILENO : setting->errors,
					 STDERR_FILENO);
	posix_spawn_file_actions_addopen(files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addclosefrom_np(files, STDERR_FILENO + 1);
	if (setting->directory)
		posix_spawn_file_actions_addchdir_np(files, setting->directory);
}

static void arrange_signals(posix_spawnattr_t *attributes)
{
	sigset_t signals;
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(attributes, &signals);
	posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						     POSIX_SPAWN_SETSIGDEF);
}

/* What it prints is shown as plain text, so a program on the terminal is told not to use colour. */
static void list_environment(struct arena *arena, const char *prompt_address,
			     string_vector *entries)
{
	prompt_environment(arena, prompt_address, entries);
	vector_foreach(entry, entries)
		if (strncmp(*entry, "TERM=", strlen("TERM=")) == 0)
			*entry = "TERM=dumb";
	if (!getenv("TERM"))
		vector_push(entries, "TERM=dumb");
	vector_push(entries, NULL);
}

struct error *self_start(const string_vector *words, const struct child_setting *setting,
			 struct child *child)
{
	AUTO_VECTOR string_vector arguments = { 0 }, environment = { 0 };
	vector_push(&arguments, "tracelight");
	vector_foreach(word, words)
		vector_push(&arguments, *word);
	vector_push(&arguments, NULL);
	AUTO(arena_free) struct arena *arena = arena_new();
	list_environment(arena, setting->prompt_address, &environment);

	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_init(&files);
	posix_spawnattr_init(&attributes);
	arrange_files(&files, setting);
	arrange_signals(&attributes);
	int failure = posix_spawn(&child->pid, program_path(), &files, &attributes,
				  (char **)arguments.items, (char **)environment.items);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	if (failure)
		return error_os(failure, "running %s in %s", words->items[0],
				setting->directory ?: "the working folder");
	child->pidfd = pidfd_open(child->pid, 0);
	return child->pidfd < 0 ? error_os(errno, "watching %s", words->items[0]) : NULL;
}

int child_wait(struct child *child)
{
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
	child->pid = 0;
	return shell_status(status);
}

void child_kill(const struct child *child)
{
	pidfd_send_signal(child->pidfd, SIGKILL, NULL, 0);
}

void child_fini(struct child *child)
{
	if (child->pid) {
		kill(child->pid, SIGKILL);
		child_wait(child);
	}
	auto_close(&child->pidfd);
}
