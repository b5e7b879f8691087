/* `tracelight record`: one trace of a command, a process or the system, here or on other hosts. */
#include "base/format/units.h"
#include "base/os/signals.h"
#include "cli/record/record_options.h"
#include "record/kernel/events/listing.h"
#include "record/kernel/machine.h"
#include "record/remote/host.h"
#include "web/projects/projects.h"

#include <time.h>

static const char *default_path(struct arena *arena, const char *parent, const char *program)
{
	char date[32];
	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime(&(time_t){ time(NULL) }));
	const char *first =
			   arena_printf(arena, "%strace-%.64s-%s", parent, basename(program), date),
		   *path = first;
	for (int copy = 2; access(path, F_OK) == 0; copy++)
		path = arena_printf(arena, "%s-%d", first, copy);
	return path;
}

static struct error *choose_path(struct record_options *options, const char *subject)
{
	struct session_config *session = options->session;
	AUTO_FREE char *project = NULL;
	options->is_linked = options->project && session->path;
	if (options->project && !session->path) {
		TRY(project_ensure(options->project));
		TRY(project_path(options->project, NULL, &project));
	}
	const char *parent = project ? arena_printf(session->arena, "%s/", project) : "";
	session->path = session->path ?: default_path(session->arena, parent, subject);
	session->name = *basename(session->path) ? basename(session->path) : session->path;
	return NULL;
}

static struct error *parse(struct command_line *line, struct record_options *options)
{
	struct session_config *session = options->session;
	strings_add(&options->buffers.contexts, "vpid", "vtid", "procname");
	TRY(options_parse(line, options));
	TRY(record_check_hosts(options));
	if (options->wants_list)
		return NULL;

	char **command = line->operand_count ? (char **)line->operands : NULL;
	int targets = (command != NULL) + (session->pid != 0) + options->wants_all;
	if (targets != 1)
		return error_new(ERROR_USAGE,
				 targets ? "give only one of a command, -p and -a"
					 : "no command to record, and neither -p nor -a");
	if (options->wants_flight_recorder && options->wants_blocking)
		return error_new(ERROR_USAGE,
				 "a flight recorder never fills, so it cannot be --blocking");
	if (options->wants_functions && !command)
		return error_new(ERROR_USAGE, "--functions needs a command to start");
	if (!options->wants_ui && (options->serving.port || options->serving.opens_no_browser))
		return error_new(ERROR_USAGE, "--port and --no-open go with --ui");
	if (options->directory && !command)
		return error_new(ERROR_USAGE, "-C needs a command to start");
	if (options->user && !command)
		return error_new(ERROR_USAGE, "--user needs a command to start");
	options->run.command = command;
	options->buffers.blocking_timeout_ns = options->wants_blocking ? WAIT_FOR_EVER : 0;
	session->mode = options->wants_flight_recorder ? MODE_SNAPSHOT : MODE_NORMAL;
	session->scope = command ? SCOPE_CHILDREN : session->pid ? SCOPE_PROCESS : SCOPE_ALL;
	const char *subject = command	     ? command[0]
			      : session->pid ? arena_printf(session->arena, "%d", session->pid)
					     : "system";
	return choose_path(options, subject);
}

static struct error *list_kernel_events(const struct record_options *options)
{
	struct arena *arena = options->session->arena;
	AUTO_VECTOR schema_event_vector list = { 0 };
	vector_foreach(pattern, &options->kernel_events)
		TRY(kernel_list_matching(arena, *pattern, &list));
	if (!options->kernel_events.count)
		TRY(kernel_list_tracepoints(arena, &list));
	vector_foreach(event, &list) {
		printf("%s(", event->name);
		for (size_t i = 0; i < event->field_count; i++)
			printf("%s%s", i ? ", " : "", event->fields[i].name);
		puts(")");
	}
	return NULL;
}

void record_tell_totals(const char *place, struct drain_totals totals)
{
	if (!totals.events && !totals.lost) {
		notice("recorded no events: the trace in %s is empty", place);
		return;
	}
	notice("recorded %s event%s (%s) in %s, %s lost%s", format_count(totals.events).text,
	       totals.events == 1 ? "" : "s", format_size(totals.bytes).text, place,
	       totals.lost ? format_count(totals.lost).text : "none",
	       totals.is_cut_short ? " before writing failed"
	       : totals.has_misses ? " of what it could see"
				   : "");
	if (totals.lost > totals.unplaced_lost)
		notice("to lose fewer, raise --num-subbuf (--subbuf-size for large events); tracepoints can also wait, with --blocking");
}

static void summarize(const struct record_options *options)
{
	const char *path = options->session->path;
	struct drain_totals totals = recorder_totals(options->run.recorder, NULL);
	AUTO_VECTOR string_vector warnings = { 0 };
	recorder_list_warnings(options->run.recorder, options->session->arena, &warnings);
	vector_foreach(warning, &warnings)
		notice("%s", *warning);
	if (options->session->spool_size) {
		record_leave_totals(path, totals);
		return;
	}
	record_tell_totals(path, totals);
	if ((totals.events || totals.lost) && !getenv(HOST_VARIABLE))
		record_suggest_next(options);
}

static struct error *record_here(struct record_options *options, int *status)
{
	if (options->user)
		TRY(account_find(options->session->arena, options->user, &options->run.account));
	TRY(record_add_channels(options));
	// Loading the kernel's probes comes first, and takes about as long.
	if (options->wants_default && !options->wants_all && may_trace_kernel())
		perf_prepare();
	options->run.directory = options->directory;
	struct error *err = record_in_foreground(options->session, &options->run);
	if (options->run.recorder && access(options->session->path, F_OK) == 0)
		summarize(options);
	if (!err || !options->run.recorder)
		*status = options->run.status;
	return err;
}

static struct error *record(struct record_options *options, int *status)
{
	const char *path = options->session->path;
	AUTO_FREE char *name = trace_name_from(path);
	bool was_there = access(path, F_OK) == 0;
	if (options->is_linked && was_there)
		TRY(folder_check_empty(path));
	if (options->is_linked)
		TRY(project_link(options->project, name, path));
	struct error *err = options->remote.hosts.count ? record_on_hosts(options, status)
							: record_here(options, status);
	if (options->is_linked && access(path, F_OK) < 0)
		error_free(project_delete(options->project, name));
	return err;
}

static struct error *run(struct command_line *line)
{
	AUTO_FINI(record_options) options = { .session = session_config_new("record"),
					      .remote.words = &line->passed_on };
	options.session->notify = notice;
	options.session->is_fixed = true;
	TRY(parse(line, &options));
	if (options.wants_list)
		return options.remote.hosts.count ? record_on_hosts(&options, &line->status)
						  : list_kernel_events(&options);

	bool is_recorder = true;
	if (options.wants_ui)
		TRY(serve_recording(line, &options.serving, options.session->path, &is_recorder));
	if (!is_recorder)
		return NULL;
	TRY(record(&options, &line->status));
	if (options.run.is_ended_by_ctrl_c) {
		recorder_close(TAKE(options.run.recorder));
		signal_act_by_default(SIGINT);
	}
	return NULL;
}

const struct command record_command = {
	.name = "record",
	.summary = "Run a command and record what it does",
	.usage = "[OPTIONS] [--] COMMAND [ARGUMENT...]\n[OPTIONS] -p PID | -a",
	.about =
		"Run a command and record it and its children. With nothing named to record, that is every "
		"tracepoint, CPU samples and, where allowed, system calls and scheduling.\n"
		"Exits with the command's status.",
	.examples =
		"tracelight record -o run1 -e 'http:*' --syscalls=read,write -- ./server --port 8080",
	.options = record_option_rows,
	.stops_at_operand = true,
	.completes = COMPLETE_COMMANDS,
	.run = run,
	.failure_status = EXIT_RECORD_FAILED,
};
