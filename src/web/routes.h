/* The API, which docs/web-api.md defines. A new route is a function and a row in routes.c. */
#pragma once

#include "web/request.h"

/** `path` is what follows /api/v1/. */
struct error *routes_dispatch(struct request *request, const char *method, const char *path);

route_fn get_traces, post_traces, get_trace, delete_trace;
route_fn get_lanes, get_tiles;
route_fn get_item, get_events, get_source;
route_fn get_report, get_flame;
route_fn get_run, post_run, post_run_stop, delete_run;
route_fn get_experiments, post_experiments, delete_experiments;
route_fn get_instruments, get_files, get_processes, get_jar;
route_fn post_control;

/** When no request is left. Gives where the run's trace stays, to be freed; NULL if there is none.
 */
char *workspace_end_run(struct workspace *workspace);
