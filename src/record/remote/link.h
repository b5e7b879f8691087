/*
 * A link is a connection to the agent (agent/agent.h) on a host, which is the machine to be traced.
 * Any number of threads may send requests at once, and each takes one round trip. It has no thread
 * of its own, so a process may fork and go on with it. A link that is lost is said to be cut, and
 * can be connected again.
 */
#pragma once

#include "record/remote/ssh.h"
#include "record/remote/wire.h"

#include <signal.h>
#include <stdatomic.h>

struct link_options {
	struct ssh_options ssh;
	const atomic_int *is_cancelled; /* while this is set, waiting cuts the link; or NULL */
};

struct link;

/** Not yet connected. It copies the host. */
NEVER_NULL struct link *link_new(const struct host *host, const struct link_options *options);
void link_free(struct link *link);
DEFINE_AUTO(link_free, struct link *)

/** Does nothing if it is up. The error is ERROR_OS if trying again may help. */
struct error *link_connect(struct link *link);

/** After a fork: leave the connection to the other process. */
void link_hand_over(struct link *link);

/** Requests under way fail. */
void link_cut(struct link *link);
bool link_is_up(struct link *link);

const struct host *link_host(const struct link *link);
struct link_options *link_options(struct link *link);

/** A text of the agent's greeting, such as "tracelight" or "directory"; empty if it had none. */
NEVER_NULL char *link_greeting_text(struct link *link, const char *key);

/** The greeting's `tracelight`, `user`, `hostname` and `system`, as a new object. */
NEVER_NULL json_object *link_host_info(struct link *link);

/** A new request, for the caller to free. */
NEVER_NULL json_object *request_for(const char *verb);

/**
 * An error means that no reply came, and that the link is now cut: ERROR_CORRUPT if the agent broke
 * the protocol. A refusal is a reply. `payload` may be NULL.
 */
struct error *link_exchange(struct link *link, json_object *request, const struct text *payload,
			    struct wire_frame *reply);

/** The same, but a refusal is an error, and the message of *result is the reply's `result`. */
struct error *link_ask(struct link *link, json_object *request, const struct text *payload,
		       struct wire_frame *result);

/** Whether the error says that the connection was lost, so that connecting again may help. */
bool error_is_cut(const struct error *error);

/** Remove a spool and end its job. If that fails the spool stays, and `host check` lists it. */
void spool_drop(struct link *link, const char *spool);
