/* The verbs that take a session from created, through started and paused, to finished. */
#include "record/recorder/recovery.h"
#include "record/recorder/spool.h"
#include "record/sessions/state.h"

static const char *default_path(struct call *call, bool name_has_date)
{
	const char *parent = member_text(call->request, "parent")
				     ?: arena_printf(call->arena, "%s/lttng-traces", lttng_home());
	const char *first = arena_printf(call->arena, "%s/%s%s%s", parent,
					 call->session->config->name, name_has_date ? "" : "-",
					 name_has_date ? "" : date_stamp(call->arena));
	const char *path = first;
	for (int copy = 2; access(path, F_OK) == 0; copy++)
		path = arena_printf(call->arena, "%s-%d", first, copy);
	return path;
}

static const char *automatic_name(struct call *call)
{
	const char *first = arena_printf(call->arena, "auto-%s", date_stamp(call->arena)),
		   *name = first;
	for (int copy = 2; control_find_session(call->control, name); copy++)
		name = arena_printf(call->arena, "%s-%d", first, copy);
	return name;
}

/* Changes nothing if it fails. */
static struct error *apply_settings(struct call *call, bool name_has_date)
{
	struct session *session = call->session;
	struct session_config *config = session->config;
	json_object *request = call->request;
	const char *path = member_text(request, "path");
	uint64_t consumers = member(request, "consumers") ? member_number(request, "consumers")
							  : config->consumer_count;
	TRY(path_check(path));
	TRY(path_check(member_text(request, "parent")));
	if (consumers < 1 || consumers > CONSUMER_LIMIT)
		return error_new(ERROR_USAGE, "a session has 1 to %d consumers", CONSUMER_LIMIT);
	if (path && (member(request, "mode") ? member_is(request, "mode", "no-output")
					     : config->mode == MODE_NO_OUTPUT))
		return error_new(ERROR_USAGE, "a session with no output takes no path");
	if (session->destination && (path || member_is(request, "mode", "no-output")))
		return error_new(ERROR_USAGE, "the output of a streamed session cannot be changed");
	if (member(request, "mode"))
		TRY(session_set_mode(session, member_text(request, "mode")));

	config->consumer_count = consumers;
	if (member(request, "append"))
		config->appends = member_flag(request, "append");
	if (config->mode == MODE_NO_OUTPUT)
		config->path = NULL;
	else if (path || !config->path)
		config->path =
			arena_strdup(config->arena, path ?: default_path(call, name_has_date));
	if (config->mode != MODE_SNAPSHOT)
		session->output.id = 0;
	else if (!session->output.id)
		snapshot_output_set(session, member(request, "snapshot_output"));
	return NULL;
}

static struct error *check_room(const struct session_config *config)
{
	if (config->mode == MODE_NORMAL && !config->appends && holds_trace(config->path))
		return error_new(
			ERROR_FAILED,
			"%s holds a trace, and nothing is ever overwritten: remove it, name another folder, or use --append",
			config->path);
	return NULL;
}

static struct error *apply_streaming(struct call *call)
{
	struct session_config *config = call->session->config;
	const char *destination = member_text(call->request, "destination");
	config->spool_size = member_number(call->request, "spool_size");
	if ((destination || config->spool_size) && (!destination || config->spool_size < SPOOL_MIN))
		return error_new(
			ERROR_USAGE,
			"a streamed session needs a destination, and a spool of at least %uk",
			SPOOL_MIN >> 10);
	call->session->destination = destination ? arena_strdup(config->arena, destination) : NULL;
	return NULL;
}

static struct error *build(struct call *call)
{
	json_object *request = call->request, *output = member(request, "snapshot_output");
	if (output)
		TRY(snapshot_output_check(output));
	TRY(apply_settings(call, !member(request, "name")));
	TRY(apply_streaming(call));
	TRY(check_room(call->session->config));
	if (output && call->session->config->mode != MODE_SNAPSHOT)
		return error_new(ERROR_USAGE, "only a snapshot session has a snapshot output");
	list_foreach(channel, member(request, "channels"))
		TRY(channel_load(call, channel));
	list_foreach(tracker, member(request, "trackers"))
		TRY(tracker_load(call, tracker));
	return member(request, "rotation") ? rotation_load(call, member(request, "rotation"))
					   : NULL;
}

static void reply_with_description(struct call *call)
{
	member_set(call->result, "description", session_describe(call->session));
}

struct error *verb_create(struct call *call)
{
	struct control *control = call->control;
	const char *name = member_text(call->request, "name") ?: automatic_name(call);
	TRY(name_check("session", name));
	struct session *namesake = control_find_session(control, name);
	if (namesake && !member_flag(call->request, "replace"))
		return REFUSE(call, "exists", "a session named %s already exists", name);
	if (!namesake && control->sessions.count == SESSION_LIMIT)
		return error_new(ERROR_FAILED, "there can be at most %d sessions", SESSION_LIMIT);

	AUTO(session_free) struct session *session = call->session = session_new(name);
	TRY(build(call));
	if (namesake)
		TRY(session_finish(control, namesake, NULL));
	if (member_flag(call->request, "started"))
		TRY(verb_start(call));
	if (member_flag(call->request, "current"))
		control->current = session;
	vector_push(&control->sessions, TAKE(session));
	const char *orphan = control_find_abandoned(call, NULL);
	if (orphan)
		control_warn(ABANDONED_ADVICE, orphan);
	member_set_text(call->result, "session", name);
	reply_with_description(call);
	return NULL;
}

struct error *verb_configure(struct call *call)
{
	static const char *const settings[] = { "mode", "path", "append", "consumers" };
	struct session *session = call->session;
	bool has_settings = false;
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (member(call->request, settings[i]) && session->recorder)
			return REFUSE(call, "fixed",
				      "session %s has been started, so its setting '%s' is fixed",
				      session->config->name, settings[i]);
		has_settings |= member(call->request, settings[i]) != NULL;
	}

	// A new mode resets what channels do when full, so it goes first. A checkpoint restores
	// only the channels, so the other settings are saved here.
	struct session session_before = *session;
	struct session_config config_before = *session->config;
	if (has_settings)
		TRY(apply_settings(call, false));
	struct error *err = has_settings ? check_room(session->config) : NULL;
	if (!err && member(call->request, "channel"))
		err = channel_configure(call, member(call->request, "channel"));
	if (err) {
		*session = session_before;
		*session->config = config_before;
		return err;
	}
	reply_with_description(call);
	return NULL;
}

struct error *verb_start(struct call *call)
{
	const struct session_config *config = call->session->config;
	if (call->session->is_started)
		return REFUSE(call, "already-started", "tracing already started for session %s",
			      config->name);
	if (!config->channels.count)
		call->code = "no-channel";
	TRY(session_start(call->session));
	reply_with_description(call);
	return NULL;
}

static struct error *failure_of(const struct session *session)
{
	return session->failure ? error_new(ERROR_FAILED, "%s", session->failure->message) : NULL;
}

struct error *verb_stop(struct call *call)
{
	TRY(failure_of(call->session));
	if (!call->session->is_started)
		return REFUSE(call, "already-stopped", "tracing already stopped for session %s",
			      call->session->config->name);
	TRY(session_stop(call->session));
	reply_with_description(call);
	return NULL;
}

struct error *verb_clear(struct call *call)
{
	if (call->session->destination && call->session->config->mode == MODE_NORMAL)
		return error_new(ERROR_FAILED, "a streamed session cannot be cleared");
	return call->session->recorder ? recorder_clear(call->session->recorder) : NULL;
}

static struct error *finish_recording(struct session *session)
{
	struct error *err = failure_of(session);
	if (session->is_started)
		err = error_first(err, session_stop(session));
	const char *path;
	if (session->snapshots_on_finishing && session->output.id)
		err = error_first(err, session_snapshot(session, NULL,
							(struct snapshot_request){ 0 }, &path));
	return error_first(err, recorder_finish(session->recorder));
}

struct error *session_finish(struct control *control, struct session *session,
			     json_object **description)
{
	WORK_FOR(session->user);
	triggers_catch_up(control, session);
	struct error *err = session->recorder ? finish_recording(session) : NULL;
	AUTO_JSON json_object *last = session_describe(session);
	member_set_text(last, "state", "finished");
	member_set_text(last, "failure", err ? err->message : NULL);
	AUTO_JSON json_object *recording = json_object_new_object();
	member_set_text(recording, "id", session->recorder ? recorder_id(session->recorder) : NULL);
	member_set_text(recording, "folder", session->run_path);

	size_t kept = 0;
	vector_foreach(other, &control->sessions)
		if (*other != session)
			control->sessions.items[kept++] = *other;
	control->sessions.count = kept;
	if (control->current == session)
		control->current = NULL;
	session_free(session);

	AUTO(error_free) struct error *unlisted = finished_add(last, recording);
	if (unlisted)
		control_warn("session %s will not be listed as finished: %s",
			     member_text(last, "name"), unlisted->message);
	if (description)
		*description = TAKE(last);
	return err;
}

struct error *verb_destroy(struct call *call)
{
	json_object *description;
	struct error *err = session_finish(call->control, TAKE(call->session), &description);
	member_set(call->result, "description", description);
	return err;
}

struct error *verb_set_session(struct call *call)
{
	call->control->current = call->session;
	return NULL;
}

struct error *verb_describe(struct call *call)
{
	reply_with_description(call);
	return NULL;
}

struct error *verb_sessions(struct call *call)
{
	const struct control *control = call->control;
	json_object *sessions = member_list(call->result, "sessions");
	vector_foreach(session, &control->sessions)
		json_object_array_add(sessions, session_describe(*session));
	member_set_text(call->result, "current",
			control->current ? control->current->config->name : NULL);

	AUTO_VECTOR string_vector abandoned = { 0 };
	TRY(abandoned_sessions(call->arena, &abandoned));
	member_set_texts(call->result, "abandoned", &abandoned);
	return NULL;
}
