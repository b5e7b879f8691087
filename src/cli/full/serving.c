#include "cli/full/serving.h"

#include "base/format/shell.h"
#include "base/os/child.h"
#include "base/os/signals.h"
#include "cli/command.h"
#include "record/recorder/command/relay.h"
#include "record/sessions/control.h"
#include "web/open_traces.h"
#include "web/server.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define POLL_US 50000

/* With no display, xdg-open would start a browser in our terminal. */
static void open_browser(const struct serving *serving, const struct server *server)
{
	const char *browser = getenv("BROWSER");
	if (!browser && (getenv("DISPLAY") || getenv("WAYLAND_DISPLAY")))
		browser = "xdg-open";
	if (serving->opens_no_browser || !browser || !*browser)
		return;
	struct child_options options = {
		.words = (const char *[]){ browser, server_launch_url(server), NULL },
		.stdio = (int[]){ CHILD_DEV_NULL, CHILD_DEV_NULL, CHILD_DEV_NULL },
		.group = CHILD_NEW_SESSION,
	};
	AUTO(error_free) struct error *err = child_start(&options, &(pid_t){ 0 });
	if (err)
		notice("open that address yourself: %s: %s", browser, strerror(err->os_errno));
}

static void wait_for_interrupt(void)
{
	for (struct relayed_signal signal;;)
		if (!relay_next(&signal))
			usleep(POLL_US);
		else if (relayed_signal_interrupts(&signal))
			break;
		else if (signal.number == SIGTSTP)
			signal_act_by_default(SIGTSTP);
}

struct error *serve_trace(const struct serving *serving, const struct timeline_input *trace)
{
	AUTO(server_stop) struct server *server = NULL;
	TRY(server_start(serving->port, notice, &server));
	if (trace->path) {
		struct open_trace *opened;
		TRY(open_traces_add(server_traces(server), trace, &opened));
		open_trace_release(opened);
	}
	TRY(relay_open(false));
	puts(server_url(server));
	fflush(stdout);
	if (isatty(STDERR_FILENO))
		notice("serving the timeline at that address; Ctrl-C ends it");
	open_browser(serving, server);
	wait_for_interrupt();
	return NULL;
}

struct recording_watch {
	const struct serving *serving;
	const struct server *server;
	const char *path;
	pid_t recorder;
	bool is_shown, is_told_to_end;
};

static void show_once_begun(struct recording_watch *watch)
{
	if (watch->is_shown || !holds_trace(watch->path))
		return;
	watch->is_shown = true;
	notice("the timeline is at %s", server_url(watch->server));
	open_browser(watch->serving, watch->server);
}

/* Ctrl-C leaves the timeline up. SIGINT, SIGTERM or SIGHUP from elsewhere ends both. */
static void pass_signals_on(struct recording_watch *watch)
{
	for (struct relayed_signal signal; relay_next(&signal);) {
		relay_pass_on(&signal);
		// The recorder repeats what is typed at a command that has a group of its own.
		bool is_typed = relayed_signal_is_typed(&signal) ||
				(signal.sender == watch->recorder && signal.number != SIGHUP);
		watch->is_told_to_end |= relayed_signal_interrupts(&signal) && !is_typed;
	}
}

static int wait_for_recorder(struct recording_watch *watch)
{
	for (int status = 0;; usleep(POLL_US)) {
		pass_signals_on(watch);
		pid_t changed = waitpid(watch->recorder, &status, WNOHANG | WUNTRACED);
		if (changed && !WIFSTOPPED(status))
			return shell_status(status);
		if (changed)
			relay_follow_stop(WSTOPSIG(status));
		show_once_begun(watch);
	}
}

/* The recorder starts once it can read a byte from `go`. */
static struct error *show_recording(const struct serving *serving, const char *path, pid_t recorder,
				    int go, int *status)
{
	AUTO(server_stop) struct server *server = NULL;
	AUTO(open_trace_release) struct open_trace *trace = NULL;
	TRY(server_start(serving->port, notice, &server));
	TRY(open_traces_add(server_traces(server),
			    &(struct timeline_input){ path, .is_awaited = true }, &trace));
	TRY(relay_open(true));
	relay_set_child(recorder);
	if (write(go, "", 1) != 1)
		return error_os(errno, "starting the recorder");

	struct recording_watch watch = { serving, server, .path = path, .recorder = recorder };
	*status = wait_for_recorder(&watch);
	relay_unset_child();
	pass_signals_on(&watch);
	timeline_stop_waiting(trace->timeline);
	if (watch.is_told_to_end || !holds_trace(path))
		return NULL;
	show_once_begun(&watch);
	notice("the recording is over; Ctrl-C ends the timeline");
	wait_for_interrupt();
	return NULL;
}

static struct error *run(struct command_line *line)
{
	char *text = arena_strdup(line->arena, getenv(SERVING_VARIABLE) ?: "");
	unsetenv(SERVING_VARIABLE);
	struct serving serving = { .port = strtol(text, &text, 10) };
	serving.opens_no_browser = strtol(text, &text, 10);
	pid_t recorder = strtol(text, &text, 10);
	int go = strtol(text, &text, 10);
	if (*text != ':')
		return error_new(ERROR_USAGE, "run it as 'tracelight record'");
	fcntl(go, F_SETFD, FD_CLOEXEC);
	return show_recording(&serving, text + 1, recorder, go, &line->status);
}

const struct command show_recording_command = { .name = "record",
						.run = run,
						.failure_status = EXIT_RECORD_FAILED };
