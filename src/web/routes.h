/* The API, which docs/web-api.md defines. A new route is a function and a row in routes.c. */
#pragma once

#include "web/request.h"

/** `path` is what follows /api/v1/. */
struct error *routes_dispatch(struct request *request, const char *method, const char *path);

route_fn get_traces, post_traces, get_trace, delete_trace;
route_fn get_lanes, get_tiles;
route_fn get_item, get_events, get_source;
route_fn get_spans, get_why;
route_fn get_reports, get_report, get_diff, get_flame;
route_fn get_run, post_run, post_run_stop, delete_run;
route_fn get_runs, post_runs_delete, post_runs_move;
route_fn get_experiments, post_experiments, delete_experiments;
route_fn get_instruments, get_files, get_processes, get_jar;
route_fn post_query;
route_fn post_control;

/** Call it when no request is left. Returns the path of the run's trace, to be freed, or NULL. */
char *workspace_end_run(struct workspace *workspace);

/* hosts.c */
route_fn get_hosts, post_hosts, delete_hosts, post_hosts_connect, post_hosts_disconnect;
route_fn post_hosts_resume, post_hosts_redirect, post_hosts_abandon;
route_fn post_agent, post_control_on_host;

/** To a host that the page has connected, or to this machine. Release *out even on failure. */
struct error *request_connection(struct request *request, const char *name,
				 struct connection **out);

/* questions.c */
route_fn get_questions, post_questions;

/* projects.c */
route_fn get_projects, post_projects, post_projects_import, post_projects_rename,
	post_projects_delete;
