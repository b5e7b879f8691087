#include "web/connections.h"

#include "base/lock.h"
#include "record/remote/retry.h"
#include "web/projects/hosts.h"

#include <string.h>

#define CONNECTION_LIMIT 64

void connection_release(struct connection *connection)
{
	struct connections *owner = connection->owner;
	HOLD(&owner->lock);
	if (--connection->holds)
		return;
	link_free(connection->link);
	json_object_put(connection->spools);
	free(connection->problem);
	free(connection);
	owner->count--;
	pthread_cond_broadcast(&owner->released);
}

/* Under the lock. */
static struct connection *hold_named(struct connections *connections, const char *name)
{
	vector_foreach(connection, &connections->open) {
		if (!name || strcmp(link_host((*connection)->link)->name, name) == 0) {
			(*connection)->holds++;
			return *connection;
		}
	}
	return NULL;
}

struct connection *connections_find(struct connections *connections, const char *name)
{
	HOLD(&connections->lock);
	return hold_named(connections, name);
}

static struct error *begin_attempt(struct connections *connections, const struct host *host,
				   const char *prompt_address, struct connection **out)
{
	HOLD(&connections->lock);
	struct connection *connection = hold_named(connections, host->name);
	if (!connection && (connections->is_ending || connections->open.count == CONNECTION_LIMIT))
		return error_new(ERROR_FAILED, "no more than %d hosts can be connected at once",
				 CONNECTION_LIMIT);
	if (!connection) {
		connection = NEW(struct connection);
		*connection = (struct connection){ .owner = connections,
						   .holds = 2,
						   .spools = json_object_new_object() };
		connection->link = link_new(
			host, &(struct link_options){ .ssh.prompt_address =
							      host->address ? prompt_address : NULL,
						      .is_cancelled = &connection->is_closed });
		vector_push(&connections->open, connection);
		connections->count++;
	}
	connection->attempts++;
	free(TAKE(connection->problem));
	*out = connection;
	return NULL;
}

static void end_attempt(struct connection *connection)
{
	HOLD(&connection->owner->lock);
	connection->attempts--;
}

struct error *connections_open(struct connections *connections, const char *name,
			       const char *prompt_address, struct connection **out)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct host host;
	AUTO(connection_release) struct connection *connection = NULL;
	TRY(host_find(arena, name, &host));
	TRY(begin_attempt(connections, &host, prompt_address, &connection));
	struct error *err = link_connect(connection->link);
	end_attempt(connection);
	if (err)
		connection_close(connection);
	else
		*out = TAKE(connection);
	return err;
}

/* Takes it off the list. Returns its spools, or NULL if it was not on the list. */
static json_object *unlist(struct connection *connection)
{
	struct connections *owner = connection->owner;
	HOLD(&owner->lock);
	vector_foreach(other, &owner->open) {
		if (*other == connection) {
			*other = owner->open.items[--owner->open.count];
			connection->holds--;
			return TAKE(connection->spools);
		}
	}
	return NULL;
}

void connection_close(struct connection *connection)
{
	AUTO_JSON json_object *spools = unlist(connection);
	if (!spools)
		return;
	json_object_object_foreach(spools, id, unused) {
		(void)unused;
		spool_drop(connection->link, id);
	}
	connection->is_closed = true;
	link_cut(connection->link);
}

static struct connection *find_any_to_end(struct connections *connections)
{
	HOLD(&connections->lock);
	connections->is_ending = true;
	return hold_named(connections, NULL);
}

void connections_end(struct connections *connections)
{
	for (struct connection *connection; (connection = find_any_to_end(connections));) {
		connection_close(connection);
		connection_release(connection);
	}
	HOLD(&connections->lock);
	while (connections->count)
		pthread_cond_wait(&connections->released, &connections->lock);
	vector_fini(&connections->open);
}

struct receiver {
	struct connection *connection;
	struct transfer *transfer;
};

static void end_receiver(struct receiver *receiver, struct error *err)
{
	AUTO(connection_release) struct connection *connection = receiver->connection;
	transfer_close(receiver->transfer);
	free(receiver);
	HOLD(&connection->owner->lock);
	if (err) {
		free(connection->problem);
		connection->problem = xasprintf("receiving a trace: %s", err->message);
	}
	error_free(err);
}

static void *receive(void *context)
{
	struct receiver *receiver = context;
	end_receiver(receiver, transfer_follow(receiver->transfer, receiver->connection->link,
					       &(struct retry_policy){ .timeout_ns = UINT64_MAX }));
	return NULL;
}

static void hold(struct connection *connection)
{
	HOLD(&connection->owner->lock);
	connection->holds++;
}

void connection_receive(struct connection *connection, struct transfer *transfer)
{
	struct receiver *receiver = NEW(struct receiver);
	*receiver = (struct receiver){ connection, transfer };
	hold(connection);
	pthread_t thread;
	int failure = pthread_create(&thread, NULL, receive, receiver);
	if (failure)
		end_receiver(receiver, error_os(failure, "starting a thread"));
	else
		pthread_detach(thread);
}
