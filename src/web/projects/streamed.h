/* Streamed sessions that belong to a project. */
#pragma once

#include "record/remote/sessions.h"

/**
 * remote_control(), where a `create` may have a `project`. The trace is streamed into that or, if
 * there is a `destination` too, linked to from it.
 */
struct error *project_control(struct link *link, json_object *request, json_object **reply,
			      struct transfer **to_follow);
