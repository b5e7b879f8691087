#include "web/experiments/self.h"

#include "base/os/child.h"
#include "base/os/program.h"
#include "record/remote/prompt.h"

#include <errno.h>
#include <signal.h>
#include <sys/pidfd.h>

struct error *self_start(const string_vector *words, const struct self_setting *setting,
			 struct self_process *child)
{
	AUTO_VECTOR string_vector arguments = { 0 }, variables = { 0 };
	vector_push(&arguments, "tracelight");
	vector_append(&arguments, words->items, words->count);
	vector_push(&arguments, NULL);
	AUTO(arena_free) struct arena *arena = arena_new();
	prompt_variables(arena, setting->prompt_address, &variables);
	// What it prints is shown as plain text, so a program on the terminal must not use colour.
	vector_push(&variables, "TERM=dumb");
	vector_push(&variables, NULL);

	struct child_options options = {
		.words = arguments.items,
		.program = program_path(),
		.directory = setting->directory,
		.stdio = (int[]){ CHILD_DEV_NULL, setting->output, setting->errors },
		.variables = variables.items,
		.group = CHILD_NEW_SESSION,
		.terminal = setting->terminal,
		.resets_signals = true,
	};
	TRY(child_start(&options, &child->pid));
	child->pidfd = pidfd_open(child->pid, 0);
	return child->pidfd < 0 ? error_os(errno, "watching %s", words->items[0]) : NULL;
}

int self_wait(struct self_process *child)
{
	int status = child_wait(child->pid);
	child->pid = 0;
	return status;
}

void self_kill(const struct self_process *child)
{
	pidfd_send_signal(child->pidfd, SIGKILL, NULL, 0);
}

void self_fini(struct self_process *child)
{
	if (child->pid) {
		kill(child->pid, SIGKILL);
		self_wait(child);
	}
	auto_close(&child->pidfd);
}
