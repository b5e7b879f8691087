/* The API, which docs/web-api.md defines. A new route is a function and a row in routes.c. */
#pragma once

#include "web/request.h"

/** `path` is what follows /api/v1/. */
struct error *routes_dispatch(struct request *request, const char *method, const char *path);

/* traces.c */
route_fn get_traces, post_traces, get_trace, delete_trace;

/* lanes.c */
route_fn get_lanes;

/* tiles.c */
route_fn get_tiles;

/** Under the timeline's lock. */
void out_label(struct json_out *out, const char *key, const struct names *names, uint32_t number);
