/* The server's connections to hosts, and the threads that receive their streamed sessions. */
#pragma once

#include "record/remote/transfer.h"

struct connection {
	struct connections *owner;
	struct link *link;
	atomic_int is_closed;

	/* Under the owner's lock. */
	unsigned holds;
	unsigned attempts;   /* attempts to connect that are under way */
	char *problem;	     /* the last failure that came outside a request */
	json_object *spools; /* ids of the page's shells and terminals, which end with it */
};

/** A zeroed one is empty. */
struct connections {
	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t released;
	VECTOR(struct connection *) open;
	size_t count; /* with those that are closed, but still held */
	bool is_ending;
};

/** Close them all, and wait until none is held. No more can be opened. */
void connections_end(struct connections *connections);

/* Each connection that these give is held, and must be released. */

/** Connects, unless it is up. ssh's questions go to `prompt_address`. */
struct error *connections_open(struct connections *connections, const char *name,
			       const char *prompt_address, struct connection **out);

/** NULL if it has not been opened. */
struct connection *connections_find(struct connections *connections, const char *name);

void connection_release(struct connection *connection);
DEFINE_AUTO(connection_release, struct connection *)

/** Whatever waits for it fails. Its sessions go on, and their traces wait on the host. */
void connection_close(struct connection *connection);

/** Follow a transfer on a thread of its own, which takes it over. */
void connection_receive(struct connection *connection, struct transfer *transfer);
