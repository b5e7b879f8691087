#include "base/os/program.h"
#include "record/remote/agent/keeper.h"
#include "record/remote/host.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <pwd.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <utmp.h>

#define NOT_RUN 127

static const char *const kind_names[] = {
	[JOB_RECORDING] = "recording",
	[JOB_TRACELIGHT] = "tracelight",
	[JOB_SHELL] = "shell",
	[JOB_TERMINAL] = "terminal",
};

static _Noreturn void become_job(json_object *request, enum job_kind kind)
{
	const struct passwd *user = getpwuid(geteuid());
	const char *shell = getenv("SHELL") ?: user ? user->pw_shell : "/bin/sh";
	const char *directory = member_text(request, "directory");
	string_vector words = { 0 };
	vector_push(&words, kind < JOB_SHELL ? "tracelight" : shell);
	if (kind >= JOB_SHELL)
		vector_push(&words, kind == JOB_SHELL ? "-c" : "-l");
	list_foreach(word, member(request, "arguments"))
		vector_push(&words, json_object_get_string(word));
	vector_push(&words, NULL);

	// Whatever started the agent may have had some ignored, and Ctrl-C must work.
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (kind == JOB_TERMINAL)
		setenv("TERM", "xterm-256color", 1);
	if (member(request, "host"))
		setenv(HOST_VARIABLE, member_text(request, "host"), 1);
	if (directory && chdir(directory) < 0) {
		dprintf(STDERR_FILENO, "tracelight: entering %s: %m\n", directory);
		_exit(NOT_RUN);
	}
	execv(kind < JOB_SHELL ? program_path() : shell, (char **)words.items);
	dprintf(STDERR_FILENO, "tracelight: running %s: %m\n", words.items[0]);
	_exit(NOT_RUN);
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
	process->pid = fork();
	if (process->pid < 0)
		return error_os(errno, "starting the job");
	if (process->pid) {
		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			auto_close(&theirs[fd]);
		return NULL;
	}
	if (kind == JOB_TERMINAL)
		login_tty(theirs[0]);
	else
		setsid();
	for (int fd = 0; kind != JOB_TERMINAL && fd <= STDERR_FILENO; fd++)
		dup2(theirs[fd], fd);
	closefrom(STDERR_FILENO + 1);
	become_job(request, kind);
}
