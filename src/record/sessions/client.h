/*
 * The client's side of the control protocol: it sends requests to this user's daemon over a Unix
 * socket, and starts the daemon when one is needed.
 */
#pragma once

#include "base/format/json.h"

/** A zeroed one is ready, and connects at its first request. */
struct control_client {
	bool never_starts_daemon;
	FILE *connection;
};

void control_client_fini(struct control_client *client);

/**
 * A daemon is started only for a request that needs one. While there is none, there are no sessions
 * either, and any other request is answered in this process.
 *
 * An error means that no reply came; a refusal is a reply. *reply is the caller's.
 */
struct error *control_client_ask(struct control_client *client, json_object *request,
				 json_object **reply);
