/*
 * A user's long-lived sessions and triggers, and the verbs that act on them. A request and its
 * reply are JSON objects, which docs/control-protocol.md defines. Nothing here prints or knows of a
 * connection. One thread makes all the calls.
 */
#pragma once

#include "base/format/json.h"
#include "trace/own_files.h"

#define CONTROL_PROTOCOL 1
#define CONTROL_REQUEST_LIMIT (4U << 20)
#define NEVER UINT64_MAX
#define ABANDONED_ADVICE \
	"session %s lost its daemon; 'tracelight session recover' saves what its buffers hold"

struct control;

NEVER_NULL struct control *control_new(void);

/** Finishes the sessions that are left. What goes wrong with them goes to stderr. */
void control_free(struct control *control);
DEFINE_AUTO(control_free, struct control *)

/** The reply, which is the caller's. A request that fails changes nothing, unless it is to stop. */
NEVER_NULL json_object *control_execute(struct control *control, json_object *request);

/** The same, for the text of a request. */
NEVER_NULL json_object *control_execute_text(struct control *control, const char *text,
					     size_t length);

/** Drain, rotate and act on triggers. Returns when to call again, on CLOCK_MONOTONIC, or NEVER. */
uint64_t control_tick(struct control *control);

/** A ring is filling somewhere, so the next tick is to poll every session. */
void control_hurry(struct control *control);

/** With no session and no trigger, it holds nothing that a new one would lack. */
bool control_is_empty(const struct control *control);

/** Whether the request would leave something to be kept running. */
bool request_needs_daemon(json_object *request);

/** LTTng's name for a log level, without its prefix; NULL if it has none. */
const char *level_name(uint64_t level);

/** Takes a number or a name, in any letter case and with or without LTTng's prefixes. */
struct error *level_parse(const char *text, int *level);

/** For names that become part of a file's. `what` is "session", say. */
struct error *name_check(const char *what, const char *name);

/** Where lttng-traces and .lttng are: $LTTNG_HOME, or else the user's home. */
const char *lttng_home(void);
