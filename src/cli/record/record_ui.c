#include "cli/record/record_ui.h"

#include "base/format/units.h"
#include "cli/second_program.h"
#include "record/recorder/command/relay.h"
#include "trace/own_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>

static struct error *take_port(const struct option_use *use)
{
	uint64_t port = 0;
	AUTO(error_free) struct error *err = parse_count(use->text, &port);
	if (err || port > UINT16_MAX)
		return error_new(ERROR_USAGE, "--port takes a number up to %d, not '%s'",
				 UINT16_MAX, use->text);
	((struct serving *)use->to)->port = port;
	return NULL;
}

#define OPTIONS_TYPE struct serving
const struct option_row serving_options[] = {
	{ "port", 0, "N", "Serve the UI on this port of 127.0.0.1 (default: any free port)",
	  .take = take_port, .is_local = true },
	{ "no-open", 0, NULL, "Do not start a browser ($BROWSER, or else xdg-open)",
	  TO(opens_no_browser), .is_local = true },
	{ 0 },
};

/* The words stay as they were typed, for `ps`, so the rest goes through the environment. */
static struct error *become_server(struct command_line *line, const struct serving *serving,
				   const char *path, pid_t recorder, int go)
{
	setenv(SERVING_VARIABLE,
	       arena_printf(line->arena, "%d %d %d %d:%s", serving->port, serving->opens_no_browser,
			    recorder, go, path),
	       true);
	fcntl(go, F_SETFD, 0);
	return second_program_run(line);
}

/* The recorder waits for all of its descendants, so the server cannot be one of them. */
struct error *serve_recording(struct command_line *line, const struct serving *serving,
			      const char *path, bool *is_recorder)
{
	TRY(second_program_need("UI"));
	// The recorder is about to refuse it, and the older trace must not be shown as this one.
	*is_recorder = holds_trace(path);
	if (*is_recorder)
		return NULL;
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_os(errno, "starting the recorder");
	AUTO_CLOSE int wait = ends[0], go = ends[1];
	relay_delegate();
	// Not child_start(): the child goes on as the recorder, with the options already parsed.
	pid_t recorder = fork();
	if (recorder < 0)
		return error_os(errno, "starting the recorder");
	if (recorder)
		return become_server(line, serving, path, recorder, go);
	close(TAKE_FD(go));
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	*is_recorder = read(wait, &(char){ 0 }, 1) == 1;
	return NULL;
}
