#include "base/format/shell.h"
#include "base/format/units.h"
#include "cli/verbs.h"
#include "record/sessions/daemon.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#define SETTINGS "mode path append consumers"

static struct error *create(struct invocation *invocation)
{
	json_object *request = request_new(invocation, "create", SETTINGS), *result;
	AUTO_FREE char *home = NULL;
	TRY(absolute_path(lttng_home(), &home));
	if (!invocation->link)
		member_set_text(request, "parent",
				arena_printf(invocation->arena, "%s/lttng-traces", home));
	member_set_text(request, "name",
			invocation->operand_count ? invocation->operands[0] : NULL);
	member_set_flag(request, "current", true);
	members_copy(request, invocation->options, "destination project spool_size");
	if (!invocation->link && (member(request, "destination") || member(request, "project")))
		return error_new(ERROR_FAILED, "--stream and --project go with --host");
	TRY(ask(invocation, request, &result));

	json_object *session = member(result, "description");
	bool takes_snapshots = member(session, "snapshot_output");
	say(invocation, "%s %s created.", takes_snapshots ? "Snapshot session" : "Session",
	    member_text(session, "name"));
	if (member(session, "destination"))
		say(invocation, "Traces will be streamed to %s",
		    member_text(session, "destination"));
	else if (member(session, "path"))
		say(invocation, "%s %s",
		    takes_snapshots ? "Default snapshot output set to" : "Traces will be output to",
		    member_text(session, "path"));
	return NULL;
}

static const struct verb_option create_options[] = {
	{ "output", 'o', OPTION_PATH, "path", "DIR",
	  .help = "Where the trace goes (a new folder in ~/lttng-traces)" },
	{ "set-url", 'U', OPTION_PATH, .key = "path" },
	{ "append", 0, OPTION_FLAG, "append", .help = "Add to the trace that is there" },
	{ "snapshot", 0, OPTION_CHOICE, "mode", "snapshot",
	  .help = "Keep only the latest events, and write them on request" },
	{ "flight-recorder", 0, OPTION_CHOICE, "mode", "flight-recorder",
	  .help = "The same, and also on destroy" },
	{ "no-output", 0, OPTION_CHOICE, "mode", "no-output", .help = "Write nothing" },
	{ "consumers", 0, OPTION_COUNT, "consumers", "N",
	  .help = "How many threads drain the buffers (1)" },
	{ "stream", 0, OPTION_TEXT, "destination", "DIR",
	  .help = "With --host, stream the trace to this folder here" },
	{ "project", 0, OPTION_TEXT, "project", "NAME",
	  .help = "Stream it into this project or, with --stream, link to it there" },
	{ "spool-size", 0, OPTION_SIZE, "spool_size", "SIZE",
	  .help = "How much of it may wait on the host (256M)" },
	{ "live", 0, OPTION_REFUSED,
	  .help = "'tracelight print --follow' reads a session as it runs" },
	{ "ctrl-url", 'C', OPTION_REFUSED, .help = NO_NETWORK },
	{ "data-url", 'D', OPTION_REFUSED, .help = NO_NETWORK },
	{ "shm-path", 0, OPTION_REFUSED, .help = "'recover' finds the buffers after a crash" },
	{ 0 },
};

const struct session_verb create_command = {
	.name = "create",
	.operands = "[SESSION]",
	.operands_max = 1,
	.summary = "Create a session, and make it the current one",
	.run = create,
	.options = create_options,
};

static struct error *configure(struct invocation *invocation)
{
	json_object *options = invocation->options,
		    *request = request_on_operand(invocation, "configure"), *result;
	members_copy(request, options, SETTINGS);
	if (member(options, "no_append"))
		member_set_flag(request, "append", false);
	AUTO_JSON json_object *channel = channel_settings(options);
	if (json_object_object_length(channel) || member(options, "channel")) {
		member_set_text(channel, "name", member_text(options, "channel") ?: "channel0");
		member_set(request, "channel", TAKE(channel));
	}
	if (json_object_object_length(options) == (member(options, "session") ? 1 : 0))
		return error_new(ERROR_FAILED,
				 "say what to change; 'list SESSION' shows the settings");
	TRY(ask(invocation, request, &result));
	say(invocation, "Session %s configured.", member_text(result, "session"));
	return NULL;
}

static const struct verb_option configure_options[] = {
	{ "output", 'o', OPTION_PATH, "path", "DIR", .help = "Where the trace goes" },
	{ "append", 0, OPTION_FLAG, "append", .help = "Add to the trace that is there" },
	{ "no-append", 0, OPTION_FLAG, "no_append", .help = "Do not" },
	{ "normal", 0, OPTION_CHOICE, "mode", "normal", .help = "Write every event" },
	{ "snapshot", 0, OPTION_CHOICE, "mode", "snapshot",
	  .help = "Keep only the latest, and write them on request" },
	{ "flight-recorder", 0, OPTION_CHOICE, "mode", "flight-recorder",
	  .help = "The same, and also on destroy" },
	{ "no-output", 0, OPTION_CHOICE, "mode", "no-output", .help = "Write nothing" },
	{ "consumers", 0, OPTION_COUNT, "consumers", "N",
	  .help = "How many threads drain the buffers" },
	{ "channel", 'c', OPTION_TEXT, "channel", "NAME",
	  .help = "The channel that these options change (channel0):" },
	{ .more = channel_options },
};

const struct session_verb configure_command = {
	.name = "configure",
	.operands = "[SESSION]",
	.operands_max = 1,
	.summary = "Change a session or one of its channels, until its first start",
	.run = configure,
	.options = configure_options,
};

static struct error *start(struct invocation *invocation)
{
	json_object *result;
	TRY(ask(invocation, request_on_operand(invocation, "start"), &result));
	say(invocation, "Tracing started for session %s", member_text(result, "session"));
	return NULL;
}

const struct session_verb start_command = {
	.name = "start",
	.alias = "resume",
	.operands = "[SESSION]",
	.operands_max = 1,
	.summary = "Start recording, or resume",
	.run = start,
};

static void warn_of_trouble(json_object *session)
{
	list_foreach(warning, member(session, "warnings"))
		notice("%s", json_object_get_string(warning));
	uint64_t lost = member_number(session, "discarded");
	if (lost && member_is(session, "mode", "normal"))
		notice("session %s discarded %s event%s; larger buffers (--num-subbuf, --subbuf-size) lose fewer",
		       member_text(session, "name"), format_count(lost).text, lost == 1 ? "" : "s");
}

static struct error *stop(struct invocation *invocation)
{
	json_object *result;
	TRY(ask(invocation, request_on_operand(invocation, "stop"), &result));
	warn_of_trouble(member(result, "description"));
	say(invocation, "Tracing stopped for session %s", member_text(result, "session"));
	return NULL;
}

static const struct verb_option no_wait_option[] = { { "no-wait", 'n', .kind = OPTION_MET },
						     { 0 } };

const struct session_verb stop_command = {
	.name = "stop",
	.alias = "pause",
	.operands = "[SESSION]",
	.operands_max = 1,
	.summary = "Pause, with everything so far in the trace",
	.run = stop,
	.options = no_wait_option,
};

typedef void report_fn(const struct invocation *invocation, json_object *result);

static struct error *ask_one(struct invocation *invocation, json_object *request, report_fn *report)
{
	json_object *result;
	TRY(ask(invocation, request, &result));
	report(invocation, result);
	return NULL;
}

static struct error *ask_one_or_all(struct invocation *invocation, const char *verb,
				    report_fn *report)
{
	if (!member_flag(invocation->options, "all"))
		return ask_one(invocation, request_on_operand(invocation, verb), report);
	json_object *result;
	TRY(ask(invocation, request_new(invocation, "sessions", ""), &result));
	if (!list_count(member(result, "sessions")))
		say(invocation, "No session found, nothing to do.");
	struct error *err = NULL;
	list_foreach(session, member(result, "sessions")) {
		json_object *request = request_new(invocation, verb, "");
		member_set_text(request, "session", member_text(session, "name"));
		err = carry_on(err, ask_one(invocation, request, report));
	}
	return err;
}

static void report_cleared(const struct invocation *invocation, json_object *result)
{
	say(invocation, "Session \"%s\" cleared", member_text(result, "session"));
}

static struct error *clear(struct invocation *invocation)
{
	return ask_one_or_all(invocation, "clear", report_cleared);
}

static const struct verb_option all_options[] = {
	{ "all", 'a', OPTION_FLAG, "all", .help = "Every session" },
	{ .more = no_wait_option },
};

const struct session_verb clear_command = {
	.name = "clear",
	.operands = "[SESSION]",
	.operands_max = 1,
	.summary = "Forget what has been recorded, but for archived chunks",
	.run = clear,
	.options = all_options,
};

static void report_destroyed(const struct invocation *invocation, json_object *result)
{
	json_object *session = member(result, "description"), *traces = member(session, "traces");
	warn_of_trouble(session);
	if (member_is(session, "mode", "normal") && list_count(traces) &&
	    !member_number(session, "events"))
		notice("session %s recorded no events", member_text(session, "name"));
	if (member_is(session, "mode", "flight-recorder") && list_count(traces))
		say(invocation, "Snapshot written at: %s",
		    json_object_get_string(list_item(traces, list_count(traces) - 1)));
	say(invocation, "Session %s destroyed", member_text(session, "name"));
}

static struct error *destroy(struct invocation *invocation)
{
	return ask_one_or_all(invocation, "destroy", report_destroyed);
}

const struct session_verb destroy_command = {
	.name = "destroy",
	.operands = "[SESSION]",
	.operands_max = 1,
	.summary = "Finish a session: close its trace and free its buffers",
	.run = destroy,
	.options = all_options,
};

static struct error *confirm(struct invocation *invocation, json_object *traces)
{
	list_foreach(trace, traces)
		notice("this removes what the session wrote in %s",
		       shell_word(invocation->arena, json_object_get_string(trace)));
	return confirm_deleting();
}

static struct error *delete_finished(struct invocation *invocation)
{
	const char *name = invocation->operands[0];
	json_object *result, *latest = NULL;
	TRY(ask(invocation, request_new(invocation, "finished", ""), &result));
	list_foreach(session, member(result, "sessions"))
		if (member_is(session, "name", name) || member_is(session, "id", name))
			latest = session;
	if (!latest)
		return error_new(
			ERROR_FAILED,
			"no finished session is named '%s'; 'destroy' finishes one, and 'list --finished' lists them",
			name);
	if (list_count(member(latest, "traces")) && !member_flag(invocation->options, "yes"))
		TRY(confirm(invocation, member(latest, "traces")));
	json_object *request = request_new(invocation, "delete", "");
	members_copy(request, latest, "id");
	TRY(ask(invocation, request, &result));
	say(invocation, "Session %s deleted", member_text(latest, "name"));
	return NULL;
}

const struct session_verb delete_command = {
	.name = "delete",
	.operands = "SESSION",
	.operands_min = 1,
	.operands_max = 1,
	.summary = "Remove a finished session and its trace",
	.run = delete_finished,
	.options = yes_option,
	.more_help =
		"A name stands for the last session that had it. 'list --finished' shows ids for the others.\n",
};

static struct error *set_session(struct invocation *invocation)
{
	json_object *result;
	TRY(ask(invocation, request_on_operand(invocation, "set-session"), &result));
	say(invocation, "Session set to %s", member_text(result, "session"));
	return NULL;
}

const struct session_verb set_session_command = {
	.name = "set-session",
	.operands = "SESSION",
	.operands_min = 1,
	.operands_max = 1,
	.summary = "Make a session the current one",
	.run = set_session,
};

static struct error *recover(struct invocation *invocation)
{
	json_object *request = request_on_operand(invocation, "recover"), *result;
	members_copy(request, invocation->options, "path");
	TRY(ask(invocation, request, &result));
	if (!list_count(member(result, "channels")) && invocation->operand_count)
		return error_new(ERROR_FAILED, "no session named '%s' has lost its daemon",
				 invocation->operands[0]);
	if (!list_count(member(result, "channels")))
		say(invocation, "Nothing to recover.");
	list_foreach(channel, member(result, "channels"))
		say(invocation,
		    "Recovered %s events (%s discarded) of channel %s of session %s into %s",
		    format_count(member_number(channel, "events")).text,
		    format_count(member_number(channel, "discarded")).text,
		    member_text(channel, "channel"), member_text(channel, "session"),
		    member_text(channel, "path"));
	return NULL;
}

static const struct verb_option recover_options[] = {
	{ "output", 'o', OPTION_PATH, "path", "DIR",
	  .help = "Into this folder, not the session's own" },
	{ 0 },
};

const struct session_verb recover_command = {
	.name = "recover",
	.operands = "[SESSION]",
	.operands_max = 1,
	.summary = "Save what user-space buffers still held when the daemon died",
	.run = recover,
	.options = recover_options,
};

static struct error *view(struct invocation *invocation)
{
	const char *path = member_text(invocation->options, "path"),
		   *viewer = member_text(invocation->options, "viewer");
	if (invocation->link)
		TRY(find_streamed(invocation, &path));
	if (!path) {
		json_object *result;
		TRY(ask(invocation, request_on_operand(invocation, "describe"), &result));
		json_object *traces = member(member(result, "description"), "traces");
		if (!list_count(traces))
			return error_new(ERROR_FAILED, "session %s has written nothing yet",
					 member_text(result, "session"));
		path = json_object_get_string(list_item(traces, list_count(traces) - 1));
	}
	control_client_fini(&invocation->client);
	signal(SIGINT, SIG_DFL);

	AUTO_VECTOR VECTOR(char *) words = { 0 };
	for (char *rest = arena_strdup(invocation->arena, viewer ?: "print"), *word;
	     (word = strsep(&rest, " "));)
		if (*word)
			vector_push(&words, word);
	vector_push(&words, arena_strdup(invocation->arena, path));
	vector_push(&words, NULL);
	optind = 0;
	if (!viewer)
		return cmd_print(2, words.items, invocation->status);
	execvp(words.items[0], words.items);
	return error_os(errno, "running %s", words.items[0]);
}

static const struct verb_option view_options[] = {
	{ "trace-path", 't', OPTION_PATH, "path", "DIR", .help = "This trace instead" },
	{ "viewer", 'e', OPTION_TEXT, "viewer", "COMMAND",
	  .help = "Run this on it, not 'tracelight print'" },
	{ 0 },
};

const struct session_verb view_command = {
	.name = "view",
	.operands = "[SESSION]",
	.operands_max = 1,
	.summary = "Print a session's trace, or its last snapshot",
	.run = view,
	.options = view_options,
};

static struct error *run_daemon(struct invocation *invocation)
{
	if (invocation->link)
		return error_new(ERROR_FAILED, "a host starts its own daemon when it needs one");
	return daemon_run(member_flag(invocation->options, "background"));
}

static const struct verb_option daemon_options[] = {
	{ "background", 0, OPTION_FLAG, "background",
	  .help = "Detach, and end when idle, as when started on demand" },
	{ 0 },
};

const struct session_verb daemon_command = {
	.name = "daemon",
	.summary = "Run the daemon in the foreground, as for a service manager",
	.run = run_daemon,
	.options = daemon_options,
};
