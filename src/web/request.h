/*
 * One request to the API, as the function that answers its route sees it: parameters, body, and a
 * writer for the answer. Each connection has a thread, so a route may wait.
 */
#pragma once

#include "web/connections.h"
#include "web/experiments/runner.h"
#include "web/open_traces.h"
#include "web/questions.h"

#include <microhttpd.h>

/** The server's state, which all requests share. */
struct workspace {
	struct open_traces traces;
	struct connections connections;
	struct questions questions;

	pthread_mutex_t tickets_lock;
	VECTOR(struct request *) with_tickets; /* those that are being answered */

	pthread_mutex_t run_lock; /* guards the rest */
	struct runner *runner;	  /* NULL while idle */
	struct open_trace *run_trace;
};

struct request {
	struct workspace *workspace;
	struct MHD_Connection *connection;
	struct arena *arena;
	const struct text *body;
	struct open_trace *trace;  /* under traces/ID; it stays open until the request is over */
	struct timeline *timeline; /* of `trace` */

	struct json_writer *json; /* inside the answer's object; dropped if the route fails */
	unsigned status; /* of a failure; if left 0, that is 400 for ERROR_USAGE, else 422 */

	/* For a route that reads facts. */
	int64_t ticket;		 /* by which the client asks for its progress, or 0 */
	_Atomic double progress; /* from 0 to 1; negative until it is known */
	unsigned readings_begun, reading_count; /* the count may be left 0 for one */
	string_vector notes;
};

typedef struct error *route_fn(struct request *request);

/** An error that is answered with this HTTP status. */
NEVER_NULL struct error *request_refuse(struct request *request, unsigned status,
					const char *format, ...) PRINTF_LIKE(3, 4);

/** A parameter of the query; NULL if it is absent or empty. */
const char *request_text(const struct request *request, const char *name);
struct error *request_need_text(const struct request *request, const char *name, const char **text);

/** Leaves *number as it is if the parameter is absent. */
struct error *request_integer(const struct request *request, const char *name, int64_t least,
			      int64_t most, int64_t *number);

/** `from` and `to`, cut to the times that a timeline can have. */
struct error *request_range(const struct request *request, int64_t *from_ns, int64_t *to_ns);
struct error *request_named_range(const struct request *request, const char *from_name,
				  const char *to_name, int64_t *from_ns, int64_t *to_ns);

typedef VECTOR(const struct lane *) lane_vector;

/** The lanes whose ids a parameter lists; none if it is absent. Hold the timeline's lock. */
struct error *request_lanes(struct request *request, const char *name, size_t most,
			    lane_vector *lanes);

/** The body, checked against `shape` unless that is NULL. Free *object even on failure. */
struct error *request_body(const struct request *request, const char *shape, json_object **object);

/** The client's socket, which shows POLLRDHUP once the client has gone. */
int request_socket(const struct request *request);
bool request_is_abandoned(const struct request *request);

/**
 * Options for asking a timeline's trace for facts. The reading tells the request of its progress
 * and warnings, and is cancelled once the client has gone.
 */
struct trace_set_options request_traces(struct request *request, struct timeline *timeline);

/** Keep a message for the answer's `notes`. */
void request_note(struct request *request, const char *format, ...) PRINTF_LIKE(2, 3);

/** The time on the trace's clock, for one from the start of its timeline. Takes the lock. */
int64_t timeline_clock_time(struct timeline *timeline, int64_t offset_ns);
