#include "record/remote/sessions.h"

#include "base/format/shell.h"
#include "base/format/units.h"
#include "record/recorder/folder.h"
#include "record/recorder/spool.h"
#include "record/remote/agent/agent_verbs.h"
#include "record/remote/destinations.h"
#include "record/sessions/control.h"
#include "trace/side_files.h"
#include "trace/tree.h"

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
	AUTO_FINI(wire_frame) frame = { 0 };
	TRY(link_exchange(link, request, NULL, &frame));
	struct error *err = check_reply(frame.message);
	if (err) {
		err->kind = ERROR_CORRUPT;
		return error_wrap(err, "%s: the agent broke the protocol", link_host(link)->name);
	}
	*reply = TAKE(frame.message);
	return NULL;
}

/* The host names the folder, so that must itself name the spool, whose id no other host knows. */
static bool is_awaited_here(json_object *description)
{
	AUTO_FREE char *spool = session_spool(description);
	AUTO_JSON json_object *source =
		spool ? transfer_source(member_text(description, "destination")) : NULL;
	return spool && member_is(source, "spool", spool);
}

struct error *session_transfer(struct link *link, json_object *description, struct transfer **out)
{
	if (!is_awaited_here(description))
		return NULL;
	struct error *err = transfer_resume(link, member_text(description, "destination"), out);
	// Another receiver may have finished it meanwhile.
	if (!err || err->kind == ERROR_OS)
		return err;
	error_free(err);
	return NULL;
}

static void follow_move(json_object *description)
{
	AUTO_FREE char *spool = session_spool(description);
	AUTO_FREE char *moved =
		spool && !is_awaited_here(description) ? destination_find(spool) : NULL;
	member_set_text(description, "destination", moved);
}

/* Until the spools are listed, each streamed session is taken to have something left in its own. */
static bool describe_folder(json_object *description)
{
	AUTO_FREE char *spool = session_spool(description);
	json_object_object_del(description, "delivery");
	if (!spool)
		return false;
	json_object *delivery = member_object(description, "delivery");
	member_set_text(delivery, "spool", spool);
	member_set_text(delivery, "state",
			!is_awaited_here(description) ? "no-folder"
			: file_is_locked(member_text(description, "destination"), LIVE_FILE)
				? "receiving"
				: "waiting");
	return true;
}

static void describe_spool(json_object *description, json_object *spools)
{
	json_object *delivery = member(description, "delivery"), *spool = NULL;
	if (!delivery)
		return;
	list_foreach(listed, spools)
		if (member_is(listed, "spool", member_text(delivery, "spool")))
			spool = listed;
	member_set_number(delivery, "bytes", member_number(spool, "bytes"));
	if (!spool && member_is(delivery, "state", "no-folder") &&
	    member_is(description, "state", "finished"))
		json_object_object_del(description, "delivery");
}

/* The spools are listed last, since a receiver drops one before its folder stops awaiting it. */
static struct error *describe_deliveries(struct link *link, json_object *descriptions)
{
	bool has_streams = false;
	list_foreach(description, descriptions)
		has_streams |= describe_folder(description);
	if (!has_streams)
		return NULL;
	AUTO_JSON json_object *request = request_for("spools");
	AUTO_FINI(wire_frame) spools = { 0 };
	TRY(link_ask(link, request, NULL, &spools));
	list_foreach(description, descriptions)
		describe_spool(description, member(spools.message, "spools"));
	return NULL;
}

char *session_delivery_problem(struct link *link, json_object *description)
{
	json_object *delivery = member(description, "delivery");
	if (!delivery || member_is(delivery, "state", "receiving"))
		return NULL;
	AUTO(arena_free) struct arena *arena = arena_new();
	const char *host = link_host(link)->name;
	const char *folder = shell_word(arena, member_text(description, "destination"));
	const char *advice =
		member_is(delivery, "state", "waiting")
			? arena_printf(arena, "'tracelight host resume %s' brings it", folder)
			: arena_printf(
				  arena,
				  "%s no longer awaits it, so 'tracelight host redirect %s %s DIR' brings it to that folder's new place, or to a new one",
				  folder, shell_word(arena, host), member_text(delivery, "spool"));
	return xasprintf(
		"up to %s of the trace of session %s is not delivered, and waits on %s: %s",
		format_size(member_number(delivery, "bytes")).text,
		member_text(description, "name"), host, advice);
}

static struct error *create_in_spool(struct link *link, json_object *request, json_object *spool,
				     json_object **reply, struct transfer **out)
{
	AUTO_FREE char *folder =
		folder_for_run(member_text(request, "destination"), member_flag(request, "append"));
	AUTO_FREE char *path = xasprintf("%s/" SPOOL_TRACE, member_text(spool, "path") ?: "");
	AUTO_JSON json_object *source = json_object_new_object();
	AUTO(transfer_close) struct transfer *transfer = NULL;
	member_set_text(source, "spool", member_text(spool, "spool") ?: "");
	member_set_flag(source, "is_destination", true);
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
	AUTO_FINI(wire_frame) spool = { 0 };
	member_set_flag(spool_request, "streams", true);
	TRY(link_ask(link, spool_request, NULL, &spool));
	struct error *err = create_in_spool(link, request, spool.message, reply, out);
	if (!*out)
		spool_drop(link, member_text(spool.message, "spool"));
	return err;
}

/* A new list of all that a reply describes, each with its folder's place of today. */
static json_object *descriptions_in(json_object *reply)
{
	json_object *all = json_object_new_array(), *result = member(reply, "result");
	if (member(result, "description"))
		json_object_array_add(all, json_object_get(member(result, "description")));
	list_foreach(description, member(result, "sessions"))
		json_object_array_add(all, json_object_get(description));
	list_foreach(description, all)
		follow_move(description);
	return all;
}

json_object *session_written(json_object *request, json_object *reply)
{
	return WORD_INDEX(writing_verbs, member_text(request, "verb")) >= 0
		       ? member(member(reply, "result"), "description")
		       : NULL;
}

static struct error *catch_up(struct transfer *transfer, const char *outcome)
{
	struct error *err = transfer_catch_up(transfer);
	return err ? error_wrap(
			     err,
			     "%s, but its trace is not all here ('tracelight host resume %s' brings the rest)",
			     outcome, transfer_state(transfer)->folder)
		   : NULL;
}

/* The spool goes with the session, so it is emptied first, unless the caller gives it up. */
static struct error *delete_finished(struct link *link, json_object *request, json_object **reply)
{
	bool abandons = member_flag(request, "abandon");
	json_object_object_del(request, "abandon");
	AUTO_JSON json_object *question = request_for("finished");
	AUTO_JSON json_object *finished = NULL;
	TRY(exchange(link, question, &finished));
	AUTO_JSON json_object *all = descriptions_in(finished);
	json_object *session = NULL;
	list_foreach(description, all)
		if (member_is(description, "id", member_text(request, "id") ?: ""))
			session = description;

	AUTO(transfer_close) struct transfer *transfer = NULL;
	TRY(session_transfer(link, session, &transfer));
	if (transfer)
		TRY(catch_up(transfer, "the session is kept"));
	TRY(describe_deliveries(link, all));
	AUTO_FREE char *problem = session_delivery_problem(link, session);
	if (problem && !abandons)
		return error_new(ERROR_FAILED, "nothing was deleted, since %s", problem);
	TRY(exchange(link, request, reply));
	AUTO_FREE char *spool = session_spool(session);
	if (spool && member(*reply, "result")) {
		spool_drop(link, spool);
		destination_forget(spool);
	}
	return NULL;
}

struct error *remote_control(struct link *link, json_object *request, json_object **reply,
			     struct transfer **to_follow)
{
	*to_follow = NULL;
	if (member_is(request, "verb", "create") && member(request, "destination"))
		return create_streamed(link, request, reply, to_follow);
	if (member_is(request, "verb", "delete"))
		return delete_finished(link, request, reply);
	AUTO_JSON json_object *answer = NULL;
	TRY(exchange(link, request, &answer));
	AUTO_JSON json_object *descriptions = descriptions_in(answer);

	AUTO(transfer_close) struct transfer *transfer = NULL;
	TRY(session_transfer(link, session_written(request, answer), &transfer));
	// A busy session on a slow link is never caught up with.
	if (transfer && !member_is(request, "verb", "start"))
		TRY(catch_up(transfer, "that is done"));
	TRY(describe_deliveries(link, descriptions));
	if (transfer && transfer_state(transfer)->is_leader && !transfer_state(transfer)->is_whole)
		*to_follow = TAKE(transfer);
	*reply = TAKE(answer);
	return NULL;
}
