#include "record/recorder/recovery.h"
#include "record/sessions/state.h"

#include <pwd.h>
#include <string.h>

enum verb_flags {
	ON_SESSION = 1 << 0,	      /* the one named by `session`, or else the current one */
	EDITS = ON_SESSION | 1 << 1,  /* changes its config, which the recorder must take in */
	OUTLASTS_ITS_CALLER = 1 << 2, /* so it needs a daemon */
};

#define SETTINGS "mode:t path:t append:b consumers:n "
#define IN_CHANNEL "session:t domain:t! channel:t "
#define TRACKER "session:t domain:t! attribute:t! ids:L"

static const struct verb {
	const char *name;
	verb_fn *run;
	enum verb_flags flags;
	const char *shape;
} verbs[] = {
	{ "create", verb_create, OUTLASTS_ITS_CALLER,
	  SETTINGS
	  "name:t parent:t spool_size:n destination:t current:b replace:b started:b channels:O trackers:O rotation:o snapshot_output:o" },
	{ "configure", verb_configure, EDITS, SETTINGS "session:t channel:o" },
	{ "start", verb_start, ON_SESSION, "session:t" },
	{ "stop", verb_stop, ON_SESSION, "session:t" },
	{ "clear", verb_clear, ON_SESSION, "session:t" },
	{ "destroy", verb_destroy, ON_SESSION, "session:t" },
	{ "set-session", verb_set_session, ON_SESSION, "session:t!" },
	{ "describe", verb_describe, ON_SESSION, "session:t" },
	{ "sessions", verb_sessions, 0, "" },
	{ "finished", verb_finished, 0, "" },
	{ "delete", verb_delete, 0, "id:t!" },
	{ "enable-channel", verb_enable_channel, EDITS, "session:t channel:o!" },
	{ "disable-channel", verb_disable_channel, EDITS, IN_CHANNEL },
	{ "add-context", verb_add_context, EDITS, IN_CHANNEL "context:t!" },
	{ "enable-event", verb_enable_event, EDITS, IN_CHANNEL "rule:o!" },
	{ "disable-event", verb_disable_event, EDITS, IN_CHANNEL "kind:t pattern:t" },
	{ "track", verb_track, EDITS, TRACKER },
	{ "untrack", verb_untrack, EDITS, TRACKER },
	{ "rotate", verb_rotate, ON_SESSION, "session:t" },
	{ "enable-rotation", verb_enable_rotation, ON_SESSION, "session:t rotation:o!" },
	{ "disable-rotation", verb_disable_rotation, ON_SESSION, "session:t period:b size:b" },
	{ "snapshot", verb_snapshot, ON_SESSION, "session:t output:o" },
	{ "add-output", verb_add_output, ON_SESSION, "session:t output:o!" },
	{ "delete-output", verb_delete_output, ON_SESSION, "session:t output:t!" },
	{ "add-trigger", verb_add_trigger, OUTLASTS_ITS_CALLER,
	  "name:t domain:t! rule:o! actions:O!" },
	{ "remove-trigger", verb_remove_trigger, 0, "name:t!" },
	{ "triggers", verb_triggers, 0, "" },
	{ "providers", verb_providers, 0, "events_of:t" },
	{ "recover", verb_recover, 0, "session:t path:t" },
};

/* A recorder's `notify` has no argument to carry this in. */
static json_object *reply_warnings;

void control_warn(const char *format, ...)
{
	AUTO_FREE char *warning = FORMAT_VARARGS(format);
	if (reply_warnings)
		list_add_text(reply_warnings, warning);
	else
		fprintf(stderr, "tracelight: %s\n", warning);
}

const char *lttng_home(void)
{
	const char *home = getenv("LTTNG_HOME");
	home = home && *home ? home : getenv("HOME");
	if (home && *home)
		return home;
	const struct passwd *user = getpwuid(geteuid());
	return user ? user->pw_dir : "/";
}

struct control *control_new(void)
{
	return NEW(struct control);
}

void control_free(struct control *control)
{
	while (control->sessions.count) {
		AUTO(error_free)
		struct error *err = session_finish(control, control->sessions.items[0], NULL);
		if (err)
			control_warn("%s", err->message);
	}
	vector_foreach(trigger, &control->triggers)
		trigger_free(*trigger);
	vector_fini(&control->triggers);
	vector_fini(&control->sessions);
	free(control);
}

bool control_is_empty(const struct control *control)
{
	return !control->sessions.count && !control->triggers.count;
}

uint64_t control_tick(struct control *control)
{
	uint64_t due_ns = triggers_tick(control);
	vector_foreach(session, &control->sessions) {
		uint64_t next_ns = session_tick(*session);
		due_ns = MIN(due_ns, next_ns);
	}
	return due_ns;
}

void control_hurry(struct control *control)
{
	vector_foreach(session, &control->sessions)
		(*session)->poll_due_ns = 0;
	triggers_hurry(control);
}

struct session *control_find_session(const struct control *control, const char *name)
{
	vector_foreach(session, &control->sessions)
		if (strcmp((*session)->config->name, name) == 0)
			return *session;
	return NULL;
}

const char *control_find_abandoned(struct call *call, const char *name)
{
	AUTO_VECTOR string_vector abandoned = { 0 };
	error_free(abandoned_sessions(call->arena, &abandoned));
	vector_foreach(orphan, &abandoned)
		if (!name || strcmp(name, *orphan) == 0)
			return *orphan;
	return NULL;
}

static struct error *select_session(struct call *call)
{
	const char *name = member_text(call->request, "session");
	call->session = name ? control_find_session(call->control, name) : call->control->current;
	if (call->session)
		return NULL;

	const char *orphan = control_find_abandoned(call, name);
	if (orphan)
		return REFUSE(call, "abandoned", ABANDONED_ADVICE, orphan);
	if (name)
		return REFUSE(call, "no-session", "session '%s' not found", name);
	return REFUSE(call, "no-current-session",
		      "there is no current session: create one, or name one");
}

static struct error *run_edit(const struct verb *verb, struct call *call)
{
	struct session *session = call->session;
	const struct checkpoint *before = checkpoint_take(call->arena, session->config);
	struct error *err = verb->run(call);
	bool is_told = !err && session->recorder;
	session->poll_due_ns = 0; // it may be dozing, and a new channel would not wake it
	if (is_told)
		err = recorder_update(session->recorder);
	if (err)
		checkpoint_restore(before, session->config);
	return err && is_told ? error_first(err, recorder_update(session->recorder)) : err;
}

static const struct verb *find_verb(json_object *request)
{
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (member_is(request, "verb", verbs[i].name))
			return &verbs[i];
	return NULL;
}

bool request_needs_daemon(json_object *request)
{
	const struct verb *verb = find_verb(request);
	return verb && verb->flags & OUTLASTS_ITS_CALLER;
}

static struct error *dispatch(struct call *call)
{
	if (member_number(call->request, "protocol") != CONTROL_PROTOCOL)
		return REFUSE(call, "protocol",
			      "the request is in protocol %s, and Tracelight " TRACELIGHT_VERSION
			      " speaks %d",
			      member_text(call->request, "protocol") ?: "(none)", CONTROL_PROTOCOL);
	const struct verb *verb = find_verb(call->request);
	if (!verb)
		return REFUSE(call, "unknown-verb",
			      "Tracelight " TRACELIGHT_VERSION " has no verb '%s'",
			      member_text(call->request, "verb") ?: "");
	TRY(shape_check(call->request,
			arena_printf(call->arena, "protocol:n verb:t %s", verb->shape)));
	if (!(verb->flags & ON_SESSION))
		return verb->run(call);

	TRY(select_session(call));
	WORK_FOR(call->session->user);
	member_set_text(call->result, "session", call->session->config->name);
	return (verb->flags & EDITS) == EDITS ? run_edit(verb, call) : verb->run(call);
}

static void reply_with_error(json_object *reply, const char *code, struct error *err)
{
	json_object *failure = member_object(reply, "error");
	bool is_invalid = err->kind == ERROR_USAGE || err->kind == ERROR_CORRUPT;
	member_set_text(failure, "code", code ?: is_invalid ? "invalid" : "failed");
	member_set_text(failure, "message", err->message);
	error_free(err);
}

json_object *control_execute(struct control *control, json_object *request)
{
	// So that an event which came before the request has had its effect.
	triggers_catch_up(control, NULL);

	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_JSON json_object *result = json_object_new_object();
	json_object *reply = json_object_new_object();
	struct call call = {
		.control = control, .arena = arena, .request = request, .result = result
	};
	reply_warnings = member_list(reply, "warnings");
	struct error *err = dispatch(&call);
	reply_warnings = NULL;
	if (err)
		reply_with_error(reply, call.code, err);
	else
		member_set(reply, "result", TAKE(result));
	return reply;
}

json_object *control_execute_text(struct control *control, const char *text, size_t length)
{
	AUTO_JSON json_object *request = NULL;
	struct error *err = length > CONTROL_REQUEST_LIMIT
				    ? error_new(ERROR_CORRUPT, "a request can be at most %u MiB",
						CONTROL_REQUEST_LIMIT >> 20)
				    : message_parse(text, length, &request);
	if (!err)
		return control_execute(control, request);
	json_object *reply = json_object_new_object();
	member_list(reply, "warnings");
	reply_with_error(reply, NULL, err);
	return reply;
}
