/*
 * The control protocol on a link, with streamed sessions. Such a session records into a spool, and
 * its `destination` is our folder that receives that.
 */
#pragma once

#include "record/remote/transfer.h"

/**
 * Put a request to the host's daemon. An error means that no reply came; a refusal is a reply.
 *
 * A `create` with a `destination` gets its spool and its folder. After a verb that writes to a
 * streamed trace, all that is written is here, if a folder awaits it. If nobody else is receiving
 * that trace and it is not whole, *to_follow is set, for the caller to follow.
 *
 * Until all of a streamed trace is here, its description has a `delivery` (docs/web-api.md). A
 * `delete` that would lose some of it fails, unless the request has `abandon`.
 */
struct error *remote_control(struct link *link, json_object *request, json_object **reply,
			     struct transfer **to_follow);

/** The description in the reply to a verb that writes to a trace; NULL for any other verb. */
json_object *session_written(json_object *request, json_object *reply);

/** What is left undelivered with nobody receiving it, and how to get it; or NULL. To be freed. */
char *session_delivery_problem(struct link *link, json_object *description);

/** The transfer of a session that is streamed to a folder of ours. Leaves *out alone for others. */
struct error *session_transfer(struct link *link, json_object *description, struct transfer **out);
