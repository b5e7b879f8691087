/* The verbs that take a session from its creation to its deletion. */
#include "base/format/shell.h"
#include "base/format/units.h"
#include "cli/session/session.h"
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

static const struct option_row create_options[] = {
	{ "output", 'o', "DIR", "Where the trace goes (a new folder in ~/lttng-traces)",
	  TO_KEY("path", AS_PATH), .completes = COMPLETE_FOLDERS },
	{ "set-url", 'U', "DIR", TO_KEY("path", AS_PATH) },
	{ "append", 0, NULL, "Add to the trace that is there", TO_KEY("append", AS_FLAG) },
	{ "snapshot", 0, NULL, "Keep only the latest events, and write them on request",
	  KEY_IS("mode", "snapshot") },
	{ "flight-recorder", 0, NULL, "The same, and also on destroy",
	  KEY_IS("mode", "flight-recorder") },
	{ "no-output", 0, NULL, "Write nothing", KEY_IS("mode", "no-output") },
	{ "consumers", 0, "N", "At least this many threads drain the buffers (1)",
	  TO_KEY("consumers", AS_COUNT) },
	{ "stream", 0, "DIR", "With --host, stream the trace to this folder here",
	  TO_KEY("destination", AS_TEXT), .completes = COMPLETE_FOLDERS },
	{ "project", 0, "NAME", "Stream it into this project or, with --stream, link to it there",
	  TO_KEY("project", AS_TEXT) },
	{ "spool-size", 0, "SIZE", "How much of it may wait on the host (256M)",
	  TO_KEY("spool_size", AS_SIZE) },
	{ "live", REFUSED("'tracelight print --follow' reads a session as it runs") },
	{ "ctrl-url", 'C', REFUSED(NO_NETWORK) },
	{ "data-url", 'D', REFUSED(NO_NETWORK) },
	{ "shm-path", REFUSED("'recover' finds the buffers after a crash") },
	{ 0 },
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

static const struct option_row configure_options[] = {
	{ "output", 'o', "DIR", "Where the trace goes", TO_KEY("path", AS_PATH),
	  .completes = COMPLETE_FOLDERS },
	{ "append", 0, NULL, "Add to the trace that is there", TO_KEY("append", AS_FLAG) },
	{ "no-append", 0, NULL, "Do not", TO_KEY("no_append", AS_FLAG) },
	{ "normal", 0, NULL, "Write every event", KEY_IS("mode", "normal") },
	{ "snapshot", 0, NULL, "Keep only the latest, and write them on request",
	  KEY_IS("mode", "snapshot") },
	{ "flight-recorder", 0, NULL, "The same, and also on destroy",
	  KEY_IS("mode", "flight-recorder") },
	{ "no-output", 0, NULL, "Write nothing", KEY_IS("mode", "no-output") },
	{ "consumers", 0, "N", "At least this many threads drain the buffers",
	  TO_KEY("consumers", AS_COUNT) },
	{ "channel", 'c', "NAME",
	  "The channel that these options change (channel0):", TO_KEY("channel", AS_TEXT) },
	INCLUDE(channel_options),
	{ 0 },
};

static struct error *start(struct invocation *invocation)
{
	json_object *result;
	TRY(ask(invocation, request_on_operand(invocation, "start"), &result));
	say(invocation, "Tracing started for session %s", member_text(result, "session"));
	return NULL;
}

static void print_warnings(json_object *session)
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
	print_warnings(member(result, "description"));
	say(invocation, "Tracing stopped for session %s", member_text(result, "session"));
	return NULL;
}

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
		err = keep_later_error(err, ask_one(invocation, request, report));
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

static const struct option_row all_options[] = {
	{ "all", 'a', NULL, "Every session", TO_KEY("all", AS_FLAG) },
	INCLUDE(no_wait_option),
	{ 0 },
};

static void report_destroyed(const struct invocation *invocation, json_object *result)
{
	json_object *session = member(result, "description"), *traces = member(session, "traces");
	print_warnings(session);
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

static struct error *set_session(struct invocation *invocation)
{
	json_object *result;
	TRY(ask(invocation, request_on_operand(invocation, "set-session"), &result));
	say(invocation, "Session set to %s", member_text(result, "session"));
	return NULL;
}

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

static const struct option_row recover_options[] = {
	{ "output", 'o', "DIR", "Into this folder, not the session's own", TO_KEY("path", AS_PATH),
	  .completes = COMPLETE_FOLDERS },
	{ 0 },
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
	if (!viewer)
		return command_run(&print_command, 2, words.items, invocation->status);
	execvp(words.items[0], words.items);
	return error_os(errno, "running %s", words.items[0]);
}

static const struct option_row view_options[] = {
	{ "trace-path", 't', "DIR", "This trace instead", TO_KEY("path", AS_PATH),
	  .completes = COMPLETE_FOLDERS },
	{ "viewer", 'e', "COMMAND", "Run this on it, not 'tracelight print'",
	  TO_KEY("viewer", AS_TEXT), .completes = COMPLETE_COMMANDS },
	{ 0 },
};

static struct error *run_daemon(struct invocation *invocation)
{
	if (invocation->link)
		return error_new(ERROR_FAILED, "a host starts its own daemon when it needs one");
	return daemon_run(member_flag(invocation->options, "background"));
}

static const struct option_row daemon_options[] = {
	{ "background", 0, NULL, "Detach, and end when idle, as when started on demand",
	  TO_KEY("background", AS_FLAG) },
	{ 0 },
};

const struct command *const life_cycle_verbs[] = {
	VERB("create", "[SESSION]", 0, 1, create, create_options,
	     "Create a session, and make it the current one"),
	VERB("configure", "[SESSION]", 0, 1, configure, configure_options,
	     "Change a session or one of its channels, until its first start"),
	VERB("start", "[SESSION]", 0, 1, start, NULL, "Start recording, or resume",
	     .alias = "resume"),
	VERB("stop", "[SESSION]", 0, 1, stop, no_wait_option,
	     "Pause, with everything so far in the trace", .alias = "pause"),
	VERB("clear", "[SESSION]", 0, 1, clear, all_options,
	     "Forget what has been recorded, but for archived chunks"),
	VERB("destroy", "[SESSION]", 0, 1, destroy, all_options,
	     "Finish a session: close its trace and free its buffers"),
	VERB("delete", "SESSION", 1, 1, delete_finished, yes_option,
	     "Remove a finished session and its trace",
	     .about =
		     "Remove a finished session and its trace. A name stands for the last session that had "
		     "it. 'list --finished' shows ids for the others."),
	VERB("set-session", "SESSION", 1, 1, set_session, NULL, "Make a session the current one"),
	VERB("recover", "[SESSION]", 0, 1, recover, recover_options,
	     "Save what user-space buffers still held when the daemon died"),
	VERB("view", "[SESSION]", 0, 1, view, view_options,
	     "Print a session's trace, or its last snapshot"),
	VERB("daemon", NULL, 0, 0, run_daemon, daemon_options,
	     "Run the daemon in the foreground, as for a service manager"),
	NULL,
};
