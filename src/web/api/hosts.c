/* The routes for saved hosts: connecting to them, and passing requests on to their agents. */
#include "web/projects/hosts.h"

#include "record/sessions/control.h"
#include "web/projects/streamed.h"
#include "web/routes.h"

#include <ctype.h>

static void describe_connection(struct connection *connection, json_object *host)
{
	bool is_up = link_is_up(connection->link);
	member_set(host, "facts", link_host_info(connection->link));
	HOLD(&connection->owner->lock);
	member_set_text(host, "state",
			is_up		       ? "connected"
			: connection->attempts ? "connecting"
					       : "cut");
	member_set_text(host, "problem", connection->problem);
}

struct error *get_hosts(struct request *request)
{
	AUTO_JSON json_object *answer = json_object_new_object();
	json_object *hosts = member_list(answer, "hosts");
	saved_read_all(&saved_hosts, hosts, member_list(answer, "problems"));
	list_foreach(host, hosts) {
		AUTO(connection_release)
		struct connection *connection = connections_find(&request->workspace->connections,
								 member_text(host, "name"));
		member_set_text(host, "state", "disconnected");
		if (connection)
			describe_connection(connection, host);
	}
	json_put_tree_members(request->json, answer);
	return NULL;
}

static void disconnect(struct request *request, const char *name)
{
	AUTO(connection_release)
	struct connection *connection = connections_find(&request->workspace->connections, name);
	if (connection)
		connection_close(connection);
}

struct error *post_hosts(struct request *request)
{
	AUTO_JSON json_object *host = NULL;
	TRY(request_body(request, NULL, &host));
	TRY(host_save(host, request_text(request, "replace")));
	disconnect(request, member_text(host, "name"));
	return NULL;
}

struct error *delete_hosts(struct request *request)
{
	const char *name;
	TRY(request_need_text(request, "host", &name));
	disconnect(request, name);
	return host_remove(name);
}

static struct error *connect_to(struct request *request, const char *name, struct connection **out)
{
	struct workspace *workspace = request->workspace;
	return connections_open(&workspace->connections, name, workspace->questions.address, out);
}

struct error *post_hosts_connect(struct request *request)
{
	const char *name;
	AUTO(connection_release) struct connection *connection = NULL;
	TRY(request_need_text(request, "host", &name));
	return connect_to(request, name, &connection);
}

struct error *post_hosts_disconnect(struct request *request)
{
	const char *name;
	TRY(request_need_text(request, "host", &name));
	disconnect(request, name);
	return NULL;
}

struct error *request_connection(struct request *request, const char *name, struct connection **out)
{
	if (strcmp(name, LOCAL_HOST) == 0)
		return connect_to(request, name, out);
	*out = connections_find(&request->workspace->connections, name);
	return *out && link_is_up((*out)->link)
		       ? NULL
		       : request_refuse(request, MHD_HTTP_CONFLICT, "%s is not connected", name);
}

static struct error *take_data(json_object *message, struct text *payload)
{
	for (const char *at = member_text(message, "data"); at && *at; at += 2) {
		if (!isxdigit((unsigned char)at[0]) || !isxdigit((unsigned char)at[1]))
			return error_new(ERROR_USAGE, "'data' must be pairs of hexadecimal digits");
		char byte = (char)strtoul((const char[]){ at[0], at[1], '\0' }, NULL, 16);
		text_append(payload, &byte, 1);
	}
	json_object_object_del(message, "data");
	return NULL;
}

static void note_job(struct connection *connection, json_object *message)
{
	const char *spool = member_text(message, "spool");
	HOLD(&connection->owner->lock);
	if (connection->spools && spool && member_is(message, "verb", "start-job"))
		member_set_flag(connection->spools, spool, true);
	if (connection->spools && spool && member_is(message, "verb", "drop-spool"))
		json_object_object_del(connection->spools, spool);
}

static struct error *read_message(struct request *request, struct connection **connection,
				  json_object **message)
{
	const char *name;
	TRY(request_need_text(request, "host", &name));
	TRY(request_body(request, NULL, message));
	member_set_number(*message, "protocol", CONTROL_PROTOCOL);
	return request_connection(request, name, connection);
}

struct error *post_agent(struct request *request)
{
	AUTO(connection_release) struct connection *connection = NULL;
	AUTO_JSON json_object *message = NULL;
	AUTO_TEXT struct text payload = { 0 };
	AUTO_FINI(wire_frame) reply = { 0 };
	TRY(read_message(request, &connection, &message));
	TRY(take_data(message, &payload));
	note_job(connection, message);
	TRY(link_exchange(connection->link, message, &payload, &reply));
	json_object_object_del(reply.message, "data");
	json_put_tree_members(request->json, reply.message);
	json_put_hex(request->json, "data", reply.payload.bytes, reply.payload.length);
	return NULL;
}

/* Resumes streams that nobody is receiving, such as those of an earlier run of this server. */
static void resume_streams(struct connection *connection, json_object *sessions)
{
	list_foreach(session, sessions) {
		AUTO(transfer_close) struct transfer *transfer = NULL;
		error_free(session_transfer(connection->link, session, &transfer));
		if (transfer && transfer_state(transfer)->is_leader)
			connection_receive(connection, TAKE(transfer));
	}
}

/* The first batch comes now, so that the request is told if nothing can. */
static struct error *begin_receiving(struct connection *connection, struct transfer **transfer)
{
	TRY(transfer_step(*transfer));
	if (transfer_state(*transfer)->is_whole)
		return transfer_finish(*transfer);
	if (transfer_state(*transfer)->is_leader)
		connection_receive(connection, TAKE(*transfer));
	return NULL;
}

static struct error *find_awaiting(struct request *request, string_vector *folders)
{
	AUTO_JSON json_object *body = NULL;
	TRY(request_body(request, "path:t!", &body));
	return transfer_find_awaiting(
		request->arena, arena_strdup(request->arena, member_text(body, "path")), folders);
}

struct error *post_hosts_resume(struct request *request)
{
	AUTO_VECTOR string_vector folders = { 0 };
	TRY(find_awaiting(request, &folders));
	vector_foreach(folder, &folders) {
		AUTO_JSON json_object *origin = transfer_source(*folder);
		AUTO(connection_release) struct connection *connection = NULL;
		AUTO(transfer_close) struct transfer *transfer = NULL;
		if (!origin)
			continue;
		TRY(connect_to(request, member_text(origin, "host"), &connection));
		TRY(transfer_resume(connection->link, *folder, &transfer));
		TRY(begin_receiving(connection, &transfer));
	}
	return NULL;
}

struct error *post_hosts_redirect(struct request *request)
{
	AUTO_JSON json_object *body = NULL;
	AUTO(connection_release) struct connection *connection = NULL;
	AUTO(transfer_close) struct transfer *transfer = NULL;
	TRY(request_body(request, "host:t! spool:t! path:t!", &body));
	TRY(request_connection(request, member_text(body, "host"), &connection));
	TRY(transfer_redirect(connection->link, member_text(body, "spool"),
			      member_text(body, "path"), &transfer));
	return begin_receiving(connection, &transfer);
}

struct error *post_hosts_abandon(struct request *request)
{
	AUTO_VECTOR string_vector folders = { 0 };
	TRY(find_awaiting(request, &folders));
	vector_foreach(folder, &folders)
		TRY(transfer_abandon(*folder));
	return NULL;
}

struct error *post_control_on_host(struct request *request)
{
	AUTO(connection_release) struct connection *connection = NULL;
	AUTO_JSON json_object *message = NULL;
	AUTO_JSON json_object *reply = NULL;
	struct transfer *transfer = NULL;
	TRY(read_message(request, &connection, &message));
	TRY(project_control(connection->link, message, &reply, &transfer));
	if (transfer)
		connection_receive(connection, transfer);
	resume_streams(connection, member(member(reply, "result"), "sessions"));
	json_put_tree_members(request->json, reply);
	return NULL;
}
