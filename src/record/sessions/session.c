/* One session: its states, what it does between requests, and how it describes itself. */
#include "base/os/clock.h"
#include "record/sessions/state.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <time.h>

#define FLIGHT_RECORDER "flight-recorder"

static const char *const mode_names[] = {
	[MODE_NORMAL] = "normal",
	[MODE_SNAPSHOT] = "snapshot",
	[MODE_NO_OUTPUT] = "no-output",
};

struct error *name_check(const char *what, const char *name)
{
	if (!*name || strlen(name) > NAME_LIMIT)
		return error_new(ERROR_USAGE, "a %s's name must have 1 to %d bytes", what,
				 NAME_LIMIT);
	for (const char *at = name; *at; at++)
		if (*at == '/' || *name == '.' || iscntrl((unsigned char)*at))
			return error_new(
				ERROR_USAGE,
				"'%s' cannot name a %s: it starts with a dot, or has a slash or a control character",
				name, what);
	return NULL;
}

struct error *path_check(const char *path)
{
	if (path && (*path != '/' || strlen(path) >= PATH_MAX))
		return error_new(ERROR_USAGE, "'%.200s' is not an absolute path of under %d bytes",
				 path, PATH_MAX);
	return NULL;
}

const char *date_stamp(struct arena *arena)
{
	char date[32];
	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime(&(time_t){ time(NULL) }));
	return arena_strdup(arena, date);
}

struct session *session_new(const char *name)
{
	struct session *session = NEW(struct session);
	session->config = session_config_new(name);
	session->config->notify = control_warn;
	session->user = sudo_user();
	return session;
}

void session_free(struct session *session)
{
	auto_recorder_close(&session->recorder);
	session_config_free(session->config);
	vector_fini(&session->snapshots);
	error_free(session->failure);
	free(session);
}

struct error *session_set_mode(struct session *session, const char *mode)
{
	bool is_flight_recorder = strcasecmp(mode, FLIGHT_RECORDER) == 0;
	int index = is_flight_recorder ? MODE_SNAPSHOT : WORD_INDEX(mode_names, mode);
	if (index < 0)
		return error_new(
			ERROR_USAGE,
			"no mode is named '%s'; there are: normal snapshot " FLIGHT_RECORDER
			" no-output",
			mode);
	if (index != MODE_NORMAL && (session->rotation.period_ns || session->rotation.size))
		return error_new(ERROR_FAILED,
				 "only a session in normal mode rotates: disable-rotation first");

	struct session_config *config = session->config;
	if ((index == MODE_SNAPSHOT) != (config->mode == MODE_SNAPSHOT))
		vector_foreach(channel, &config->channels)
			(*channel)->overwrites =
				index == MODE_SNAPSHOT && !(*channel)->blocking_timeout_ns;
	config->mode = index;
	session->snapshots_on_finishing = is_flight_recorder;
	return NULL;
}

/* Scripts for lttng keep their own files beside a trace, so only another trace is in the way. */
static struct error *open_recorder(struct session *session)
{
	struct session_config *config = session->config;
	bool appends = config->appends;
	config->is_in_daemon = true;
	config->appends |= config->path && !holds_trace(config->path);
	struct error *err = recorder_open(config, &session->recorder);
	config->appends = appends;
	return err;
}

struct error *session_start(struct session *session)
{
	if (!session->config->channels.count)
		return error_new(ERROR_FAILED,
				 "session %s has no channel: enable-event comes first",
				 session->config->name);
	bool is_first = !session->recorder;
	if (is_first)
		TRY(open_recorder(session));
	struct error *err = recorder_start(session->recorder);
	if (err && is_first) {
		// Leave it as if never started, so that its settings can be put right.
		recorder_discard(session->recorder);
		recorder_close(TAKE(session->recorder));
	}
	TRY(err);
	if (is_first && recorder_path(session->recorder))
		session->run_path =
			arena_strdup(session->config->arena, recorder_path(session->recorder));
	error_free(TAKE(session->failure));
	session->is_started = true;
	session->poll_due_ns = 0;
	session->rotation.has_run = true;
	session->rotation.due_ns = monotonic_ns() + session->rotation.period_ns;
	return NULL;
}

struct error *session_stop(struct session *session)
{
	session->is_started = false;
	return recorder_stop(session->recorder);
}

static struct error *poll_if_due(struct session *session, uint64_t *due_ns)
{
	if (monotonic_ns() >= session->poll_due_ns) {
		uint64_t wait_ns = 0;
		TRY(recorder_poll(session->recorder, &wait_ns));
		if (__builtin_add_overflow(monotonic_ns(), wait_ns, &session->poll_due_ns))
			session->poll_due_ns = NEVER;
	}
	*due_ns = session->poll_due_ns;
	return rotation_tick(session, due_ns);
}

uint64_t session_tick(struct session *session)
{
	WORK_FOR(session->user);
	uint64_t due_ns = NEVER;
	struct error *err = session->is_started ? poll_if_due(session, &due_ns) : NULL;
	if (!err)
		return due_ns;
	session->failure = error_wrap(error_first(err, session_stop(session)),
				      "session %s stopped early", session->config->name);
	control_warn("%s", session->failure->message);
	return NEVER;
}

static void describe_totals(const struct session *session, const struct channel *channel,
			    json_object *to)
{
	struct drain_totals totals = { 0 };
	if (session->recorder)
		totals = recorder_totals(session->recorder, channel);
	member_set_number(to, "events", totals.events);
	member_set_number(to, "discarded", totals.lost);
	member_set_number(to, "bytes", totals.bytes);
}

json_object *session_describe(const struct session *session)
{
	const struct session_config *config = session->config;
	json_object *to = json_object_new_object();
	member_set_text(to, "name", config->name);
	member_set_text(to, "state",
			session->is_started ? "started"
			: session->recorder ? "paused"
					    : "created");
	member_set_text(to, "mode",
			session->snapshots_on_finishing ? FLIGHT_RECORDER
							: mode_names[config->mode]);
	member_set_text(to, "path", config->path);
	member_set_flag(to, "append", config->appends);
	member_set_number(to, "consumers", config->consumer_count);
	describe_totals(session, NULL, to);
	member_set_text(to, "failure", session->failure ? session->failure->message : NULL);
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR string_vector warnings = { 0 };
	if (session->recorder)
		recorder_list_warnings(session->recorder, arena, &warnings);
	member_set_texts(to, "warnings", &warnings);

	json_object *channels = member_list(to, "channels");
	vector_foreach(channel, &config->channels) {
		json_object *description = list_add_object(channels);
		channel_describe(*channel, description);
		describe_totals(session, *channel, description);
	}
	trackers_describe(config, member_list(to, "trackers"));

	json_object *rotation = member_object(to, "rotation");
	if (session->rotation.period_ns)
		member_set_number(rotation, "period_ns", session->rotation.period_ns);
	if (session->rotation.size)
		member_set_number(rotation, "size", session->rotation.size);

	if (session->output.id) {
		json_object *output = member_object(to, "snapshot_output");
		member_set_number(output, "id", session->output.id);
		member_set_text(output, "name", session->output.name);
		member_set_text(output, "path", config->path);
		member_set_number(output, "max_size", session->output.max_size);
	}
	if (session->destination) {
		member_set_text(to, "destination", session->destination);
		member_set_number(to, "spool_size", config->spool_size);
		member_list(to, "traces"); // a spool is no place to find one
		return to;
	}
	member_set_texts(to, "traces", &session->snapshots);
	if (config->mode == MODE_NORMAL && session->recorder)
		list_add_text(member(to, "traces"), config->path);
	return to;
}
