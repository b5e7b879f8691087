/* The routes that list and change projects, and the traces in them. */
#include "web/projects/projects.h"

#include "record/remote/retry.h"
#include "web/routes.h"

struct error *get_projects(struct request *request)
{
	AUTO_JSON json_object *projects = json_object_new_array();
	TRY(projects_list(projects));
	json_put_tree(request->json, "projects", projects);
	return NULL;
}

struct error *post_projects(struct request *request)
{
	AUTO_JSON json_object *body = NULL;
	TRY(request_body(request, "project:t!", &body));
	return project_create(member_text(body, "project"));
}

static struct error *download(struct request *request, json_object *body)
{
	AUTO(connection_release) struct connection *connection = NULL;
	AUTO(transfer_close) struct transfer *transfer = NULL;
	AUTO_FREE char *place = NULL;
	TRY(request_connection(request, member_text(body, "host"), &connection));
	TRY(project_place(member_text(body, "project"), member_text(body, "trace"), &place));
	return transfer_fetch(connection->link, member_text(body, "path"), place,
			      &(struct retry_policy){ .timeout_ns = 60 * NS_PER_SEC }, &transfer);
}

struct error *post_projects_import(struct request *request)
{
	AUTO_JSON json_object *body = NULL;
	TRY(request_body(request, NULL, &body));
	TRY(shape_check(body, member(body, "host") ? "project:t! trace:t! path:t! host:t"
						   : "project:t! trace:t! path:t! link:b"));
	if (member(body, "host"))
		return download(request, body);
	return project_import(member_text(body, "project"), member_text(body, "trace"),
			      member_text(body, "path"), member_flag(body, "link"));
}

struct error *post_projects_rename(struct request *request)
{
	AUTO_JSON json_object *body = NULL;
	TRY(request_body(request, "project:t! trace:t name:t!", &body));
	return project_rename(member_text(body, "project"), member_text(body, "trace"),
			      member_text(body, "name"));
}

/* The names are in the body: in a query an empty trace name is absent, and means the project. */
struct error *post_projects_delete(struct request *request)
{
	AUTO_JSON json_object *body = NULL;
	TRY(request_body(request, "project:t! trace:t", &body));
	AUTO_FREE char *path = NULL;
	TRY(project_path(member_text(body, "project"), member_text(body, "trace"), &path));
	TRY(project_delete(member_text(body, "project"), member_text(body, "trace")));
	if (access(path, F_OK) == 0)
		json_put_string(request->json, "left", path);
	return NULL;
}
