/* `session --host`: requests go to that host's daemon, and streamed traces are received here. */
#include "cli/remote/connecting.h"
#include "cli/session/session.h"
#include "web/projects/streamed.h"

#include <errno.h>
#include <fcntl.h>

#define RECEIVER_RETRY_NS (NS_PER_SEC * 24 * 3600)

struct error *session_connect(struct invocation *invocation, const char *host)
{
	TRY(connect_to_host(host, &invocation->link));
	AUTO_FREE char *directory = link_greeting_text(invocation->link, "directory");
	paths_start_from(arena_strdup(invocation->arena, directory));
	return NULL;
}

struct error *ask_host(struct invocation *invocation, json_object *request, json_object **reply)
{
	struct transfer *transfer;
	TRY(project_control(invocation->link, request, reply, &transfer));
	if (transfer) {
		auto_transfer_close(&invocation->to_receive);
		invocation->to_receive = transfer;
	}
	AUTO_FREE char *problem =
		session_delivery_problem(invocation->link, session_written(request, *reply));
	if (!problem)
		return NULL;
	json_object_put(TAKE(*reply));
	return error_new(ERROR_FAILED, "that is done, but %s", problem);
}

struct error *find_streamed(struct invocation *invocation, const char **path)
{
	json_object *result;
	AUTO(transfer_close) struct transfer *transfer = NULL;
	TRY(ask(invocation, request_on_operand(invocation, "describe"), &result));
	TRY(session_transfer(invocation->link, member(result, "description"), &transfer));
	if (!transfer || *path)
		return error_new(ERROR_FAILED,
				 "that trace is on %s; 'tracelight host fetch' brings it here",
				 invocation->host);
	TRY(transfer_catch_up(transfer));
	*path = arena_strdup(invocation->arena, transfer_state(transfer)->folder);
	return NULL;
}

/* It goes on with this connection, so no password is asked for twice. */
struct error *receive_in_background(struct invocation *invocation)
{
	fflush(NULL);
	// Not child_start(): the child goes on with our open connection, and calls no exec.
	pid_t child = fork();
	if (child < 0)
		return error_os(errno, "starting the receiver");
	if (child) {
		link_hand_over(invocation->link);
		return NULL;
	}
	setsid();
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	link_options(invocation->link)->ssh.never_prompts = true;
	// If it fails, the next verb on the session meets the same failure, and tells of it.
	struct error *err =
		transfer_follow(invocation->to_receive, invocation->link,
				&(struct retry_policy){ .timeout_ns = RECEIVER_RETRY_NS });
	link_free(invocation->link);
	_exit(err ? EXIT_FAILURE : EXIT_SUCCESS);
}
