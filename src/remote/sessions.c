#include "remote/sessions.h"

#include "control/control.h"
#include "remote/agent_verbs.h"
#include "session/spool.h"

#include <string.h>

static const char *const writing_verbs[] = { "start", "stop", "snapshot", "destroy" };

static struct error *check_description(json_object *description)
{
	if (!json_object_is_type(description, json_type_object))
		return error_new(ERROR_CORRUPT, "a description is not an object");
	// The name may become a file's, in `save`.
	return name_check("session", member_text(description, "name") ?: "");
}

static struct error *check_reply(json_object *reply)
{
	json_object *result = member(reply, "result");
	if (result && !json_object_is_type(result, json_type_object))
		return error_new(ERROR_CORRUPT, "its result is not an object");
	if (member(result, "description"))
		TRY(check_description(member(result, "description")));
	list_foreach(description, member(result, "sessions"))
		TRY(check_description(description));
	return NULL;
}

static struct error *exchange(struct link *link, json_object *request, json_object **reply)
{
	AUTO_FRAME struct wire_frame frame = { 0 };
	TRY(link_exchange(link, request, NULL, &frame));
	struct error *err = check_reply(frame.message);
	if (err) {
		err->kind = ERROR_CORRUPT;
		return error_wrap(err, "%s: the agent broke the protocol", link_host(link)->name);
	}
	*reply = TAKE(frame.message);
	return NULL;
}

/* The host names the folder, so that must itself name the host and the spool. */
struct error *session_transfer(struct link *link, json_object *description, struct transfer **out)
{
	const char *folder = member_text(description, "destination");
	AUTO_JSON json_object *source = folder ? transfer_source(folder) : NULL;
	AUTO_FREE char *spool = xasprintf("/%s/", member_text(source, "spool") ?: "");
	if (!member_is(source, "host", link_host(link)->name) || !member(source, "spool") ||
	    !strstr(member_text(description, "path") ?: "", spool))
		return NULL;
	struct error *err = transfer_resume(link, folder, out);
	// Another receiver may have finished it meanwhile.
	if (!err || err->kind == ERROR_OS)
		return err;
	error_free(err);
	return NULL;
}

/* As the recorder does it. */
static char *folder_for(json_object *request)
{
	const char *folder = member_text(request, "destination");
	if (!member_flag(request, "append") || !holds_trace(folder))
		return xstrdup(folder);
	for (unsigned run = 2;; run++) {
		AUTO_FREE char *subfolder = xasprintf("%s/run-%u", folder, run);
		if (access(subfolder, F_OK) < 0)
			return TAKE(subfolder);
	}
}

static struct error *create_in_spool(struct link *link, json_object *request, json_object *spool,
				     json_object **reply, struct transfer **out)
{
	AUTO_FREE char *folder = folder_for(request);
	AUTO_FREE char *path = xasprintf("%s/" SPOOL_TRACE, member_text(spool, "path") ?: "");
	AUTO_JSON json_object *source = json_object_new_object();
	AUTO(transfer_close) struct transfer *transfer = NULL;
	member_set_text(source, "spool", member_text(spool, "spool") ?: "");
	TRY(transfer_begin(link, folder, source, &transfer));

	member_set_text(request, "path", path);
	member_set_text(request, "destination", transfer_state(transfer)->folder);
	member_set_number(request, "spool_size",
			  member_number(request, "spool_size") ?: SPOOL_DEFAULT);
	// With no reply the session may be there, so the folder stays for it.
	TRY(exchange(link, request, reply));
	if (member(*reply, "result"))
		*out = TAKE(transfer);
	else
		transfer_discard(transfer);
	return NULL;
}

static struct error *create_streamed(struct link *link, json_object *request, json_object **reply,
				     struct transfer **out)
{
	if (member(request, "path") || member_is(request, "mode", "no-output"))
		return error_new(
			ERROR_USAGE,
			"a streamed session has no output on the host, and needs one here");
	AUTO_JSON json_object *spool_request = request_for("new-spool");
	AUTO_FRAME struct wire_frame spool = { 0 };
	member_set_flag(spool_request, "streams", true);
	TRY(link_ask(link, spool_request, NULL, &spool));
	struct error *err = create_in_spool(link, request, spool.message, reply, out);
	if (!*out)
		spool_drop(link, member_text(spool.message, "spool"));
	return err;
}

struct error *remote_control(struct link *link, json_object *request, json_object **reply,
			     struct transfer **to_follow)
{
	*to_follow = NULL;
	if (member_is(request, "verb", "create") && member(request, "destination"))
		return create_streamed(link, request, reply, to_follow);
	AUTO_JSON json_object *answer = NULL;
	TRY(exchange(link, request, &answer));

	AUTO(transfer_close) struct transfer *transfer = NULL;
	if (WORD_INDEX(writing_verbs, member_text(request, "verb")) >= 0)
		TRY(session_transfer(link, member(member(answer, "result"), "description"),
				     &transfer));
	// A busy session on a slow link is never caught up with.
	if (transfer && !member_is(request, "verb", "start")) {
		const char *folder = transfer_state(transfer)->folder;
		struct error *err = transfer_catch_up(transfer);
		if (err)
			return error_wrap(
				err,
				"that is done, but its trace is not all here ('tracelight host resume %s' brings the rest)",
				folder);
	}
	if (transfer && transfer_state(transfer)->is_leader && !transfer_state(transfer)->is_whole)
		*to_follow = TAKE(transfer);
	*reply = TAKE(answer);
	return NULL;
}
