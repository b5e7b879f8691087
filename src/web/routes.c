#include "web/routes.h"

#include <malloc.h>

#define TRACES_PREFIX "traces/"

static struct error *get_progress(struct request *request)
{
	struct workspace *workspace = request->workspace;
	int64_t ticket = 0;
	TRY(request_integer(request, "ticket", 1, INT64_MAX, &ticket));
	double progress = -1;
	HOLD(&workspace->tickets_lock);
	vector_foreach(other, &workspace->with_tickets)
		progress = (*other)->ticket == ticket ? (*other)->progress : progress;
	if (progress < 0)
		json_put_null(request->json, "progress");
	else
		json_put_number(request->json, "progress", progress);
	return NULL;
}

static void list_ticket(struct request *request, bool is_listed)
{
	struct workspace *workspace = request->workspace;
	HOLD(&workspace->tickets_lock);
	vector_foreach(other, &workspace->with_tickets) {
		if (*other == request) {
			*other = workspace->with_tickets.items[--workspace->with_tickets.count];
			break;
		}
	}
	if (is_listed && request->ticket)
		vector_push(&workspace->with_tickets, request);
}

static const struct route {
	const char *method, *path;
	route_fn *answer;
} routes[] = {
	{ "GET", "traces", get_traces },
	{ "POST", "traces", post_traces },
	{ "GET", "traces/ID", get_trace },
	{ "DELETE", "traces/ID", delete_trace },
	{ "GET", "traces/ID/lanes", get_lanes },
	{ "GET", "traces/ID/tiles", get_tiles },
	{ "GET", "traces/ID/report", get_report },
	{ "GET", "traces/ID/diff", get_diff },
	{ "GET", "traces/ID/flame", get_flame },
	{ "GET", "traces/ID/spans", get_spans },
	{ "GET", "traces/ID/why", get_why },
	{ "GET", "traces/ID/item", get_item },
	{ "GET", "traces/ID/events", get_events },
	{ "GET", "traces/ID/source", get_source },
	{ "POST", "traces/ID/query", post_query },
	{ "GET", "reports", get_reports },
	{ "GET", "progress", get_progress },
	{ "GET", "run", get_run },
	{ "POST", "run", post_run },
	{ "POST", "run/stop", post_run_stop },
	{ "DELETE", "run", delete_run },
	{ "GET", "runs", get_runs },
	{ "POST", "runs/delete", post_runs_delete },
	{ "POST", "runs/move", post_runs_move },
	{ "GET", "experiments", get_experiments },
	{ "POST", "experiments", post_experiments },
	{ "DELETE", "experiments", delete_experiments },
	{ "GET", "instruments", get_instruments },
	{ "GET", "files", get_files },
	{ "GET", "processes", get_processes },
	{ "GET", "jar", get_jar },
	{ "POST", "control", post_control },
	{ "GET", "hosts", get_hosts },
	{ "POST", "hosts", post_hosts },
	{ "DELETE", "hosts", delete_hosts },
	{ "POST", "hosts/connect", post_hosts_connect },
	{ "POST", "hosts/disconnect", post_hosts_disconnect },
	{ "POST", "hosts/resume", post_hosts_resume },
	{ "POST", "hosts/redirect", post_hosts_redirect },
	{ "POST", "hosts/abandon", post_hosts_abandon },
	{ "POST", "agent", post_agent },
	{ "GET", "questions", get_questions },
	{ "POST", "questions", post_questions },
	{ "GET", "projects", get_projects },
	{ "POST", "projects", post_projects },
	{ "POST", "projects/import", post_projects_import },
	{ "POST", "projects/rename", post_projects_rename },
	{ "POST", "projects/delete", post_projects_delete },
};

static struct error *answer_on_trace(struct request *request, const struct route *route,
				     const char *id)
{
	AUTO(open_trace_release)
	struct open_trace *trace =
		open_traces_find(&request->workspace->traces, strtoull(id, NULL, 10));
	if (!trace)
		return request_refuse(request, MHD_HTTP_NOT_FOUND, "no trace with this id is open");
	request->trace = trace;
	request->timeline = trace->timeline;
	request->progress = -1;
	TRY(request_integer(request, "ticket", 1, INT64_MAX, &request->ticket));
	list_ticket(request, true);
	struct error *err = route->answer(request);
	list_ticket(request, false);
	vector_fini(&request->notes);
	// A report's rows are small blocks, which the allocator would keep for the server's life.
	if (request->readings_begun)
		malloc_trim(0);
	return err;
}

struct error *routes_dispatch(struct request *request, const char *method, const char *path)
{
	const char *id = NULL, *pattern = path;
	if (starts_with(path, TRACES_PREFIX)) {
		id = path + strlen(TRACES_PREFIX);
		pattern = arena_printf(request->arena, TRACES_PREFIX "ID%s",
				       id + strspn(id, "0123456789"));
	}
	bool is_known = false;
	for (const struct route *route = routes; route < routes + ARRAY_SIZE(routes); route++) {
		if (strcmp(route->path, pattern) != 0)
			continue;
		if (strcmp(route->method, method) == 0)
			return id ? answer_on_trace(request, route, id) : route->answer(request);
		is_known = true;
	}
	if (is_known)
		return request_refuse(request, MHD_HTTP_METHOD_NOT_ALLOWED,
				      "%s does not take %.16s", pattern, method);
	return request_refuse(request, MHD_HTTP_NOT_FOUND, "there is no route '%.100s'", path);
}
