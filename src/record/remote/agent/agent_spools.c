/*
 * A spool is sessions-UID/spools/ID in the Tracelight home. It holds what is on its way: files for
 * a job, its supervisor's socket, and a trace that is being streamed.
 */
#include "base/os/child.h"
#include "base/os/files.h"
#include "base/os/program.h"
#include "base/os/unix_socket.h"
#include "record/remote/agent/agent_verbs.h"
#include "record/remote/agent/supervisor.h"
#include "record/remote/link.h"
#include "record/sessions/state_folder.h"
#include "trace/side_files.h"
#include "trace/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define ID_LETTERS "0123456789abcdef"

static struct error *spools_folder(struct agent_call *call, const char **path)
{
	AUTO_CLOSE int folder = -1;
	TRY(state_folder_open(true, &folder));
	AUTO_FREE char *state = state_folder_path();
	AUTO_FREE char *absolute = realpath(state, NULL);
	*path = arena_printf(call->arena, "%s/spools", absolute ?: state);
	return make_folders(*path, 0);
}

bool is_spool_id(const char *name)
{
	return *name && !name[strspn(name, ID_LETTERS)];
}

struct error *spool_find(struct agent_call *call, const char **path)
{
	const char *id = member_text(call->request, "spool"), *all = NULL;
	TRY(spools_folder(call, &all));
	*path = arena_printf(call->arena, "%s/%s", all, id);
	if (!is_spool_id(id) || access(*path, F_OK) < 0)
		return error_new(ERROR_FAILED,
				 "there is no spool %.64s: it was finished, or removed", id);
	return NULL;
}

static struct error *check_holes(const char *path)
{
	AUTO_FREE char *name = xasprintf("%s/probe", path);
	AUTO_CLOSE int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_os(errno, "writing in %s", path);
	unlink(name);
	if (fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 1) == 0 ||
	    errno != EOPNOTSUPP)
		return NULL;
	return error_new(
		ERROR_FAILED,
		"the file system of %s cannot free part of a file, so it cannot hold a spool: link that folder to one on tmpfs, ext4, XFS or Btrfs, or keep the trace on the host",
		path);
}

struct error *agent_verb_new_spool(struct agent_call *call)
{
	const char *all = NULL;
	TRY(spools_folder(call, &all));
	if (member_flag(call->request, "streams"))
		TRY(check_holes(all));
	const char *id = arena_printf(call->arena, "%08x%08x", arc4random(), arc4random());
	const char *path = arena_printf(call->arena, "%s/%s", all, id);
	if (mkdir(path, 0700) < 0)
		return error_os(errno, "creating %s", path);
	member_set_text(call->result, "spool", id);
	member_set_text(call->result, "path", path);
	return NULL;
}

struct error *spool_is_in_use(struct agent_call *call, const char *path, bool *is_in_use)
{
	*is_in_use = file_is_locked(path, JOB_RUNNING_FILE) ||
		     file_is_locked(path, SPOOL_TRACE "/" LIVE_FILE);
	if (*is_in_use)
		return NULL;
	AUTO_JSON json_object *request = request_for("sessions");
	AUTO_JSON json_object *reply = NULL;
	TRY(agent_ask_daemon(request, &reply));
	const char *trace = arena_printf(call->arena, "%s/" SPOOL_TRACE, path);
	list_foreach(session, member(member(reply, "result"), "sessions"))
		*is_in_use |= member_is(session, "path", trace);
	return NULL;
}

struct error *agent_verb_spools(struct agent_call *call)
{
	const char *all = NULL;
	TRY(spools_folder(call, &all));
	json_object *list = member_list(call->result, "spools");
	AUTO(closedir) DIR *folder = opendir(all);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		const char *path = arena_printf(call->arena, "%s/%s", all, entry->d_name);
		const char *trace = arena_printf(call->arena, "%s/" SPOOL_TRACE, path);
		bool is_in_use;
		if (!is_spool_id(entry->d_name) || access(trace, F_OK) < 0)
			continue;
		TRY(spool_is_in_use(call, path, &is_in_use));
		json_object *spool = list_add_object(list);
		member_set_text(spool, "spool", entry->d_name);
		member_set_text(spool, "path", path);
		member_set_number(spool, "bytes", spool_waiting_bytes(call->arena, trace));
		member_set_flag(spool, "recording", is_in_use);
	}
	return NULL;
}

/* Put a request to a supervisor, and take its reply. */
static struct error *ask_supervisor(int connection, json_object *request, struct agent_call *call)
{
	AUTO_FINI(wire_parser) parser = { 0 };
	AUTO_FINI(wire_frame) reply = { 0 };
	wire_send(connection, request, call->payload);
	TRY(wire_receive(&parser, connection, &reply));
	if (!reply.message || member(reply.message, "failure"))
		return error_new(ERROR_FAILED, "%s",
				 member_text(reply.message, "failure")
					 ?: "the job's supervisor has ended");
	members_copy(call->result, reply.message, "stdout stderr stdin serial status");
	text_append(call->result_payload, reply.payload.bytes, reply.payload.length);
	return NULL;
}

static int connect_to_supervisor(const char *spool)
{
	AUTO_CLOSE int folder = open(spool, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return unix_connect(unix_address_in(folder));
}

struct error *agent_verb_job(struct agent_call *call)
{
	const char *path = NULL;
	TRY(spool_find(call, &path));
	AUTO_CLOSE int supervisor = connect_to_supervisor(path);
	if (supervisor < 0)
		return error_new(ERROR_FAILED, "the job is gone: was the host restarted?");
	return ask_supervisor(supervisor, call->request, call);
}

struct error *agent_verb_start_job(struct agent_call *call)
{
	const char *path = NULL;
	TRY(spool_find(call, &path));
	// The first reply was lost with its connection.
	AUTO_CLOSE int running = connect_to_supervisor(path);
	if (running >= 0)
		return NULL;

	int sockets[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
		return error_os(errno, "starting the job");
	AUTO_CLOSE int ours = sockets[0], theirs = sockets[1];
	struct child_options options = {
		.words = (const char *[]){ "tracelight", "agent", "--keep-job", NULL },
		.program = program_path(),
		.stdio = (int[]){ theirs, CHILD_DEV_NULL, CHILD_DEV_NULL },
	};
	pid_t child;
	TRY(child_start(&options, &child));
	close(TAKE_FD(theirs));
	member_set_text(call->request, "path", path);
	struct error *err = ask_supervisor(ours, call->request, call);
	child_wait(child);
	return err;
}

struct error *agent_verb_drop_spool(struct agent_call *call)
{
	const char *path = NULL;
	AUTO(error_free) struct error *absent = spool_find(call, &path);
	if (absent)
		return NULL;
	AUTO_CLOSE int supervisor = connect_to_supervisor(path);
	if (supervisor >= 0)
		error_free(ask_supervisor(supervisor, call->request, call));
	return tree_remove(path);
}
