/* Starting the command of a job, on pipes or on a terminal. */
#include "base/os/child.h"
#include "base/os/program.h"
#include "record/remote/agent/supervisor.h"
#include "record/remote/host.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <pwd.h>
#include <sys/ioctl.h>

static const char *const kind_names[] = {
	[JOB_RECORDING] = "recording",
	[JOB_TRACELIGHT] = "tracelight",
	[JOB_SHELL] = "shell",
	[JOB_TERMINAL] = "terminal",
};

static struct error *start(struct job_process *process, json_object *request, const int theirs[3])
{
	enum job_kind kind = process->kind;
	const struct passwd *user = getpwuid(geteuid());
	const char *shell = getenv("SHELL") ?: user ? user->pw_shell : "/bin/sh";
	AUTO_VECTOR string_vector words = { 0 }, variables = { 0 };
	vector_push(&words, kind < JOB_SHELL ? "tracelight" : shell);
	if (kind >= JOB_SHELL)
		vector_push(&words, kind == JOB_SHELL ? "-c" : "-l");
	list_foreach(word, member(request, "arguments"))
		vector_push(&words, json_object_get_string(word));
	vector_push(&words, NULL);

	AUTO(arena_free) struct arena *arena = arena_new();
	if (kind == JOB_TERMINAL)
		vector_push(&variables, "TERM=xterm-256color");
	if (member(request, "host"))
		vector_push(&variables,
			    arena_printf(arena, HOST_VARIABLE "=%s", member_text(request, "host")));
	vector_push(&variables, NULL);

	struct child_options options = {
		.words = words.items,
		.program = kind < JOB_SHELL ? program_path() : shell,
		.directory = member_text(request, "directory"),
		.stdio = kind == JOB_TERMINAL ? (int[]){ *theirs, *theirs, *theirs } : theirs,
		.variables = variables.items,
		.group = CHILD_NEW_SESSION,
		.terminal = kind == JOB_TERMINAL ? ptsname(process->input) : NULL,
		// Whatever started the agent may have had some ignored, and Ctrl-C must work.
		.resets_signals = true,
	};
	return child_start(&options, &process->pid);
}

static bool open_pipes(struct job_process *process, int theirs[3])
{
	int *ours[] = { &process->input, &process->outputs[0], &process->outputs[1] };
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		int ends[2];
		if (pipe2(ends, O_CLOEXEC) < 0)
			return false;
		theirs[fd] = ends[fd != STDIN_FILENO];
		*ours[fd] = ends[fd == STDIN_FILENO];
		fcntl(*ours[fd], F_SETFL, O_NONBLOCK);
	}
	return true;
}

static bool open_terminal(struct job_process *process, int theirs[3])
{
	if (openpty(&process->input, &theirs[0], NULL, NULL, NULL) < 0)
		return false;
	fcntl(process->input, F_SETFL, O_NONBLOCK);
	process->outputs[0] = dup(process->input);
	return process->outputs[0] >= 0;
}

void job_process_resize(const struct job_process *process, json_object *request)
{
	struct winsize size = { .ws_row = member_number(request, "rows"),
				.ws_col = member_number(request, "columns") };
	if (process->kind == JOB_TERMINAL && size.ws_row && size.ws_col)
		ioctl(process->outputs[0], TIOCSWINSZ, &size);
}

struct error *job_process_start(json_object *request, struct job_process *process)
{
	int kind = WORD_INDEX(kind_names, member_text(request, "kind")), theirs[] = { -1, -1, -1 };
	if (kind < 0)
		return error_new(ERROR_USAGE, "no job is of the kind '%s'",
				 member_text(request, "kind"));
	*process = (struct job_process){ .kind = kind, .input = -1, .outputs = { -1, -1 } };
	if (!(kind == JOB_TERMINAL ? open_terminal : open_pipes)(process, theirs))
		return error_os(errno, "making the job's pipes or terminal");
	job_process_resize(process, request);
	struct error *err = start(process, request, theirs);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		auto_close(&theirs[fd]);
	return err;
}
