#include "record/sessions/client.h"

#include "base/os/child.h"
#include "base/os/clock.h"
#include "base/os/program.h"
#include "base/os/unix_socket.h"
#include "record/sessions/control.h"
#include "record/sessions/state_folder.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

/* Long enough for a daemon that is writing a large snapshot, or finishing its sessions. */
#define TIMEOUT_S 60
#define RETRY_US 10000

void control_client_fini(struct control_client *client)
{
	auto_fclose(&client->connection);
	client->connection = NULL;
}

/* *message stays NULL if the connection has ended. */
static struct error *receive(FILE *connection, json_object **message)
{
	AUTO_FREE char *line = NULL;
	ssize_t length = getline(&line, &(size_t){ 0 }, connection);
	return length > 0 && line[length - 1] == '\n' ? message_parse(line, length, message) : NULL;
}

/*
 * Leaves the client unconnected if no daemon is there. One that greets us will not end for being
 * idle, so a request is never sent to a daemon that is on its way out.
 */
static struct error *try_connecting(struct control_client *client)
{
	AUTO_CLOSE int folder = -1;
	TRY(state_folder_open(false, &folder));
	if (folder < 0)
		return NULL;
	AUTO_FREE char *where = state_folder_path();
	AUTO_CLOSE int fd = unix_connect(unix_address_in(folder));
	if (fd < 0)
		return errno == ENOENT || errno == ECONNREFUSED
			       ? NULL
			       : error_os(errno, "connecting to %s/socket", where);
	TRY(peer_check(fd));
	if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, TIMEOUT_S * 1000) == 0)
		return error_new(ERROR_FAILED, "the daemon does not answer; its pid is in %s/lock",
				 where);

	AUTO(fclose) FILE *connection = fdopen(TAKE_FD(fd), "r");
	AUTO_JSON json_object *greeting = NULL;
	TRY(receive(connection, &greeting));
	if (greeting)
		client->connection = TAKE(connection);
	return NULL;
}

static struct error *start_daemon(void)
{
	const char *words[] = { "tracelight", "session", "daemon", "--background", NULL };
	pid_t child;
	TRY(child_start(&(struct child_options){ .words = words, .program = program_path() },
			&child));
	return child_wait(child) ? error_new(ERROR_FAILED, "the daemon could not start") : NULL;
}

static struct error *start_and_connect(struct control_client *client)
{
	if (client->never_starts_daemon)
		return error_new(ERROR_FAILED, "no daemon is running, and none is to be started");
	for (uint64_t deadline_ns = monotonic_ns() + TIMEOUT_S * NS_PER_SEC;
	     monotonic_ns() < deadline_ns; usleep(RETRY_US)) {
		TRY(start_daemon());
		TRY(try_connecting(client));
		if (client->connection)
			return NULL;
	}
	AUTO_FREE char *where = state_folder_path();
	return error_new(ERROR_FAILED,
			 "a daemon holds %s/lock, which has its pid, but has no socket", where);
}

static struct error *exchange(FILE *connection, json_object *request, json_object **reply)
{
	AUTO_FREE char *line = xasprintf("%s\n", message_text(request));
	// If the daemon stops listening, its reply or its silence says why.
	write_all(fileno(connection), line, strlen(line));
	*reply = NULL;
	TRY(receive(connection, reply));
	if (*reply)
		return NULL;
	AUTO_FREE char *where = state_folder_path();
	return error_new(
		ERROR_FAILED,
		"the daemon ended without answering; see %s/log, and 'tracelight session recover'",
		where);
}

struct error *control_client_ask(struct control_client *client, json_object *request,
				 json_object **reply)
{
	if (!client->connection)
		TRY(try_connecting(client));
	if (!client->connection && request_needs_daemon(request))
		TRY(start_and_connect(client));
	if (client->connection)
		return exchange(client->connection, request, reply);
	AUTO(control_free) struct control *nothing_running = control_new();
	*reply = control_execute(nothing_running, request);
	return NULL;
}
