/* Taking snapshots, and where they go. As in LTTng, a session has at most one output for them. */
#include "record/sessions/state.h"

#include <inttypes.h>

struct error *snapshot_output_check(json_object *output)
{
	TRY(shape_check(output, "name:t path:t max_size:n"));
	TRY(path_check(member_text(output, "path")));
	return member(output, "name") ? name_check("snapshot", member_text(output, "name")) : NULL;
}

void snapshot_output_set(struct session *session, json_object *output)
{
	struct session_config *config = session->config;
	const char *name = member_text(output, "name");
	session->output.id = ++session->last_output_id;
	session->output.name =
		name ? arena_strdup(config->arena, name)
		     : arena_printf(config->arena, "snapshot-%" PRIu64, session->output.id);
	session->output.max_size = member_number(output, "max_size");
	if (member(output, "path"))
		config->path = arena_strdup(config->arena, member_text(output, "path"));
}

static struct error *check_mode(const struct session *session)
{
	if (session->config->mode != MODE_SNAPSHOT)
		return error_new(
			ERROR_FAILED,
			"session %s takes no snapshots: it was not created with --snapshot",
			session->config->name);
	return NULL;
}

struct error *session_snapshot(struct session *session, json_object *output,
			       struct snapshot_request window, const char **path)
{
	const struct session_config *config = session->config;
	const char *parent = member_text(output, "path") ?: config->path;
	TRY(check_mode(session));
	if (!session->recorder)
		return error_new(ERROR_FAILED, "session %s needs to be started once", config->name);
	if (!parent)
		return error_new(ERROR_FAILED,
				 "session %s has no snapshot output: add one, or give a folder",
				 config->name);

	AUTO(arena_free) struct arena *arena = arena_new();
	const char *name = member_text(output, "name") ?: session->output.name ?: "snapshot";
	size_t number = session->snapshots.count;
	do
		window.path = arena_printf(arena, "%s/%s-%s-%zu", parent, name, date_stamp(arena),
					   number++);
	while (access(window.path, F_OK) == 0);
	window.size_limit = member(output, "max_size") ? member_number(output, "max_size")
						       : session->output.max_size;
	TRY(recorder_snapshot(session->recorder, &window));
	*path = arena_strdup(config->arena, window.path);
	vector_push(&session->snapshots, *path);
	return NULL;
}

struct error *verb_snapshot(struct call *call)
{
	json_object *output = member(call->request, "output");
	const char *path = NULL;
	if (output)
		TRY(snapshot_output_check(output));
	TRY(session_snapshot(call->session, output, (struct snapshot_request){ 0 }, &path));
	member_set_text(call->result, "path", path);
	return verb_describe(call);
}

struct error *verb_add_output(struct call *call)
{
	struct session *session = call->session;
	json_object *output = member(call->request, "output");
	TRY(snapshot_output_check(output));
	if (!member(output, "path"))
		return error_new(ERROR_USAGE, "a snapshot output needs a folder");
	// This was LTTng's way to a snapshot session before it had --snapshot.
	if (session->config->mode == MODE_NO_OUTPUT && !session->recorder)
		TRY(session_set_mode(session, "snapshot"));
	TRY(check_mode(session));
	if (session->output.id)
		return REFUSE(call, "exists",
			      "session %s already has a snapshot output: del-output %" PRIu64
			      " first",
			      session->config->name, session->output.id);
	snapshot_output_set(session, output);
	return verb_describe(call);
}

struct error *verb_delete_output(struct call *call)
{
	struct session *session = call->session;
	const char *id = arena_printf(call->arena, "%" PRIu64, session->output.id);
	if (session->destination)
		return error_new(ERROR_FAILED,
				 "the output of a streamed session cannot be changed");
	if (!session->output.id || !(member_is(call->request, "output", id) ||
				     member_is(call->request, "output", session->output.name)))
		return error_new(ERROR_FAILED, "session %s has no snapshot output %s",
				 session->config->name, member_text(call->request, "output"));
	session->output = (struct snapshot_output){ 0 };
	session->config->path = NULL;
	return NULL;
}
