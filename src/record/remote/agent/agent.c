#include "record/remote/agent/agent.h"

#include "base/lock.h"
#include "base/os/boot.h"
#include "base/os/clock.h"
#include "base/os/signals.h"
#include "record/remote/agent/agent_verbs.h"
#include "record/remote/agent/listings.h"
#include "record/remote/batch.h"
#include "record/sessions/client.h"
#include "record/sessions/control.h"

#include <errno.h>
#include <malloc.h>
#include <pwd.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#define CONCURRENT_LIMIT 64

static struct error *agent_verb_clock(struct agent_call *call)
{
	member_set_number(call->result, "monotonic_ns", monotonic_ns());
	return NULL;
}

static struct error *agent_verb_signal(struct agent_call *call)
{
	uint64_t pid = member_number(call->request, "pid"),
		 signal = member_number(call->request, "signal");
	if (!pid || pid > INT32_MAX || signal >= NSIG)
		return error_new(ERROR_USAGE, "there is no such process id or signal");
	return kill((pid_t)pid, (int)signal) < 0
		       ? error_os(errno, "signalling process %d", (pid_t)pid)
		       : NULL;
}

static struct error *agent_verb_processes(struct agent_call *call)
{
	return processes_describe(call->result);
}

static const struct verb {
	const char *name;
	agent_verb_fn *run;
	const char *shape;
} verbs[] = {
	{ "clock", agent_verb_clock, "" },
	{ "new-spool", agent_verb_new_spool, "streams:b" },
	{ "drop-spool", agent_verb_drop_spool, "spool:t!" },
	{ "spools", agent_verb_spools, "" },
	{ "start-job", agent_verb_start_job,
	  "spool:t! kind:t! arguments:T directory:t host:t rows:n columns:n" },
	{ "job", agent_verb_job,
	  "spool:t! stdout:n stderr:n wait_ms:n stdin:n close:b signal:n serial:n rows:n columns:n" },
	{ "pull", agent_verb_pull, "spool:t path:t have:o!" },
	{ "spool-starts", agent_verb_spool_starts, "spool:t!" },
	{ "list", agent_verb_list, "path:t" },
	{ "read", agent_verb_read, "path:t! offset:n" },
	{ "write", agent_verb_write, "path:t! offset:n replace:b" },
	{ "upload", agent_verb_upload, "path:t! upload:n offset:n more:b replace:b digest:t" },
	{ "drop-upload", agent_verb_drop_upload, "upload:n!" },
	{ "make-folder", agent_verb_make_folder, "path:t!" },
	{ "processes", agent_verb_processes, "" },
	{ "signal", agent_verb_signal, "pid:n! signal:n!" },
};

static pthread_mutex_t daemon_lock, output_lock;
static struct control_client daemon_client;
static sem_t free_threads;

struct error *agent_ask_daemon(json_object *request, json_object **reply)
{
	HOLD(&daemon_lock);
	struct error *err = control_client_ask(&daemon_client, request, reply);
	// An open connection would keep an idle daemon alive, and would not follow a new one.
	control_client_fini(&daemon_client);
	return err;
}

static const char *code_of(const struct error *err)
{
	if (err->kind == ERROR_USAGE || err->kind == ERROR_CORRUPT)
		return "invalid";
	return err->os_errno == EEXIST ? "exists" : "failed";
}

/* `code` may be NULL. */
static json_object *reply_of(json_object *result, struct error *err, const char *code)
{
	json_object *reply = json_object_new_object();
	member_list(reply, "warnings");
	if (!err) {
		member_set(reply, "result", json_object_get(result));
		return reply;
	}
	json_object *failure = member_object(reply, "error");
	member_set_text(failure, "code", code ?: code_of(err));
	member_set_text(failure, "message", err->message);
	error_free(err);
	return reply;
}

static const struct verb *find_verb(json_object *request)
{
	bool is_ours = member_number(request, "protocol") == CONTROL_PROTOCOL;
	for (size_t i = 0; is_ours && i < ARRAY_SIZE(verbs); i++)
		if (member_is(request, "verb", verbs[i].name))
			return &verbs[i];
	return NULL;
}

static void execute(const struct wire_frame *request, struct wire_frame *reply)
{
	const struct verb *verb = find_verb(request->message);
	if (!verb) {
		struct error *err = agent_ask_daemon(request->message, &reply->message);
		if (err)
			reply->message = reply_of(NULL, err, NULL);
		return;
	}
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_JSON json_object *result = json_object_new_object();
	struct agent_call call = { .arena = arena,
				   .request = request->message,
				   .payload = &request->payload,
				   .result = result,
				   .result_payload = &reply->payload };
	struct error *err = shape_check(request->message,
					arena_printf(arena, "protocol:n verb:t %s", verb->shape))
				    ?: verb->run(&call);
	if (err)
		text_fini(&reply->payload);
	reply->message = reply_of(result, err, call.code);
}

static void send_reply(const struct wire_frame *reply)
{
	HOLD(&output_lock);
	// If the client has gone, the input ends too.
	wire_send(STDOUT_FILENO, reply->message, &reply->payload);
}

static void *answer(void *context)
{
	AUTO_FREE struct wire_frame *request = context;
	AUTO_FINI(wire_frame) reply = { 0 };
	json_object *tag = json_object_get(member(request->message, "tag"));
	json_object_object_del(request->message, "tag");
	execute(request, &reply);
	if (tag)
		member_set(reply.message, "tag", tag);
	send_reply(&reply);
	wire_frame_fini(request);
	sem_post(&free_threads);
	return NULL;
}

/* Those with no tag are answered in order; so is `clock`, since a thread's start would skew it. */
static void dispatch(struct wire_frame *request)
{
	pthread_t thread;
	TEMP_FAILURE_RETRY(sem_wait(&free_threads));
	if (member(request->message, "tag") && !member_is(request->message, "verb", "clock") &&
	    pthread_create(&thread, NULL, answer, request) == 0)
		pthread_detach(thread);
	else
		answer(request);
}

static void greet(void)
{
	AUTO_FINI(wire_frame) greeting = { json_object_new_object(), { 0 } };
	json_object *facts = greeting.message;
	json_object_array_add(member_list(facts, "protocols"),
			      json_object_new_int(CONTROL_PROTOCOL));
	member_set_text(facts, "tracelight", TRACELIGHT_VERSION);

	struct utsname system;
	uname(&system);
	AUTO_FREE char *kernel =
		xasprintf("%s %s %s", system.sysname, system.release, system.machine);
	AUTO_FREE char *folder = get_current_dir_name();
	const struct passwd *user = getpwuid(geteuid());
	AUTO(arena_free) struct arena *arena = arena_new();
	member_set_text(facts, "boot", boot_id(arena));
	member_set_text(facts, "hostname", system.nodename);
	member_set_text(facts, "system", kernel);
	member_set_text(facts, "user", user ? user->pw_name : NULL);
	member_set_text(facts, "directory", folder);
	send_reply(&greeting);
}

struct error *agent_run(void)
{
	prctl(PR_SET_NAME, "tracelight");
	signals_catch(SIGNALS_UNEXPECTED, NULL);
	// Otherwise each `pull` gets new pages for its buffers, which costs a third of its time.
	mallopt(M_MMAP_THRESHOLD, 2 * BATCH_SIZE);
	mallopt(M_TRIM_THRESHOLD, 4 * BATCH_SIZE);
	sem_init(&free_threads, 0, CONCURRENT_LIMIT);
	greet();

	AUTO_FINI(wire_parser) parser = { 0 };
	for (bool has_ended = false; !has_ended;) {
		AUTO_FREE struct wire_frame *request = NEW(struct wire_frame);
		struct error *err = wire_receive(&parser, STDIN_FILENO, request);
		has_ended = !err && !request->message;
		if (err) {
			request->message = reply_of(NULL, err, NULL);
			send_reply(request);
			wire_frame_fini(request);
		} else if (!has_ended) {
			dispatch(TAKE(request));
		}
	}
	for (int i = 0; i < CONCURRENT_LIMIT; i++)
		TEMP_FAILURE_RETRY(sem_wait(&free_threads));
	uploads_drop_all();
	return NULL;
}
