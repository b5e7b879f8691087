/*
 * Sessions in LTTng's .lttng files, which either tracer loads. What only we have, and the version
 * of that, is a processing instruction in each session, which LTTng passes over.
 */
#pragma once

#include "base/format/json.h"

#define SAVED_SUFFIX ".lttng"

/** From a session's description. *xml is the caller's to free. */
struct error *saved_session_format(json_object *description, char **xml);

/** Adds to `requests` the members of a `create` for each session. Errors name the line. */
struct error *saved_sessions_parse(const char *bytes, size_t size, json_object *requests);

/** The same for a file. Errors name it. */
struct error *saved_sessions_read(const char *path, json_object *requests);
