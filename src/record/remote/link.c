#include "record/remote/link.h"

#include "base/lock.h"
#include "base/os/clock.h"
#include "record/remote/prompt.h"
#include "record/sessions/control.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define POLL_MS 100
#define SSH_ERRORS_LIMIT 8192
#define CHATTER_LIMIT 1000 /* lines that a login script may print before the greeting */

/* No request waits nearly as long at the agent, but a large snapshot takes a while. */
#define SILENCE_LIMIT_NS (120 * NS_PER_SEC)

struct waiter {
	uint64_t tag;
	struct wire_frame reply;
	struct waiter *next;
};

struct link {
	struct arena *arena;
	struct host host;
	struct link_options options;
	pthread_mutex_t connecting, sending;

	/* These belong to the thread that is connecting or reading. */
	struct ssh ssh;
	struct wire_parser parser;
	struct text ssh_errors; /* the end of ssh's stderr */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	bool is_up, has_reader;
	struct error *fault; /* that cut it */
	json_object *greeting;
	uint64_t last_tag;
	struct waiter *waiters;
};

struct link *link_new(const struct host *host, const struct link_options *options)
{
	struct link *link = NEW(struct link);
	link->arena = arena_new();
	link->host = *host;
	link->options = *options;
	host_keep_texts(link->arena, &link->host);
	return link;
}

static int stop_ssh(struct link *link)
{
	wire_parser_fini(&link->parser);
	return link->ssh.pid ? ssh_stop(&link->ssh) : 0;
}

void link_free(struct link *link)
{
	stop_ssh(link);
	text_fini(&link->ssh_errors);
	error_free(link->fault);
	json_object_put(link->greeting);
	arena_free(link->arena);
	free(link);
}

void link_hand_over(struct link *link)
{
	link->ssh.pid = 0;
	link->is_up = false;
}

const struct host *link_host(const struct link *link)
{
	return &link->host;
}

struct link_options *link_options(struct link *link)
{
	return &link->options;
}

bool link_is_up(struct link *link)
{
	HOLD(&link->lock);
	return link->is_up;
}

char *link_greeting_text(struct link *link, const char *key)
{
	HOLD(&link->lock);
	return xstrdup(member_text(link->greeting, key) ?: "");
}

json_object *link_host_info(struct link *link)
{
	static const char *const keys[] = { "tracelight", "user", "hostname", "system" };
	json_object *facts = json_object_new_object();
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		AUTO_FREE char *fact = link_greeting_text(link, keys[i]);
		member_set_text(facts, keys[i], fact);
	}
	return facts;
}

static struct error *cut_error(const char *message)
{
	struct error *err = error_new(ERROR_OS, "%s", message);
	err->os_errno = ECONNRESET;
	return err;
}

bool error_is_cut(const struct error *error)
{
	return error->kind == ERROR_OS && error->os_errno == ECONNRESET;
}

static bool read_ssh_errors(struct link *link)
{
	char bytes[SSH_ERRORS_LIMIT];
	ssize_t count = read(link->ssh.errors, bytes, sizeof(bytes));
	for (ssize_t i = 0; i < count; i++)
		text_append(&link->ssh_errors, bytes[i] ? &bytes[i] : " ", 1);
	text_drop(&link->ssh_errors,
		  link->ssh_errors.length - MIN(link->ssh_errors.length, SSH_ERRORS_LIMIT));
	return count > 0;
}

/* Wait until the agent or ssh has said more. */
static struct error *receive_more(struct link *link, uint64_t deadline_ns)
{
	struct pollfd watched[] = { { link->ssh.socket, POLLIN, 0 },
				    { link->ssh.errors, POLLIN, 0 } };
	while (!(link->options.is_cancelled && *link->options.is_cancelled)) {
		if (monotonic_ns() > deadline_ns)
			return cut_error("the agent does not answer");
		if (poll(watched, ARRAY_SIZE(watched), POLL_MS) <= 0)
			continue;
		if (watched[0].revents)
			return wire_parser_fill(&link->parser, link->ssh.socket)
				       ? NULL
				       : cut_error("the connection was lost");
		if (read_ssh_errors(link))
			return NULL;
		watched[1].fd = -1;
	}
	return error_new(ERROR_FAILED, "interrupted");
}

static void answer_sudo(struct link *link, int *times_asked)
{
	const struct ssh_options *options = &link->options.ssh;
	if (!link->host.uses_sudo || !link->ssh_errors.length ||
	    !strstr(link->ssh_errors.bytes, SUDO_QUESTION))
		return;
	AUTO_FREE char *question =
		xasprintf("%sPassword for sudo on %s: ", (*times_asked)++ ? "That was wrong. " : "",
			  link->host.name);
	text_fini(&link->ssh_errors);
	text_printf(&link->ssh_errors, SSH_LOGGED_IN "\n");
	AUTO(secret_free)
	char *answer = options->never_prompts
			       ? NULL
			       : prompt_ask(options->prompt_address ?: getenv(PROMPT_VARIABLE),
					    NULL, question);
	if (!answer || !prompt_answer(link->ssh.socket, answer))
		shutdown(link->ssh.socket, SHUT_WR);
}

static struct error *check_greeting(json_object *greeting)
{
	list_foreach(protocol, member(greeting, "protocols"))
		if (json_object_get_int64(protocol) == CONTROL_PROTOCOL)
			return NULL;
	return error_new(
		ERROR_FAILED,
		"its Tracelight %.40s speaks the protocols %.40s, and ours speaks %d: install Tracelight " TRACELIGHT_VERSION
		" on it",
		member_text(greeting, "tracelight") ?: "?",
		message_text(member(greeting, "protocols")), CONTROL_PROTOCOL);
}

static struct error *await_greeting(struct link *link, json_object **greeting)
{
	for (int lines = 0, times_asked = 0; lines < CHATTER_LIMIT;) {
		// Chatter may lack its line end.
		struct text *input = &link->parser.input;
		AUTO_FINI(wire_frame) frame = { 0 };
		const char *start = input->length && !link->parser.message
					    ? strstr(input->bytes, "{\"protocols\"")
					    : NULL;
		if (start) {
			text_drop(input, start - input->bytes);
			link->parser.searched = 0;
		}
		bool is_flood = input->length > WIRE_LINE_LIMIT;
		AUTO(error_free) struct error *chatter = wire_parse(&link->parser, &frame);
		if (member(frame.message, "protocols")) {
			*greeting = TAKE(frame.message);
			return check_greeting(*greeting);
		}
		// The greeting has no payload, so a line that announces one is chatter too.
		if (chatter || frame.message || link->parser.message) {
			json_object_put(TAKE(link->parser.message));
			lines += is_flood ? CHATTER_LIMIT : 1;
			continue;
		}
		// The user may be looking for a password, so there is no deadline.
		TRY(receive_more(link, UINT64_MAX));
		answer_sudo(link, &times_asked);
	}
	return error_new(ERROR_CORRUPT, "what answers there is not Tracelight's agent");
}

static struct error *greet(struct link *link, json_object **greeting)
{
	text_fini(&link->ssh_errors);
	TRY(ssh_start(&link->host, &link->options.ssh, &link->ssh));
	AUTO(error_free) struct error *err = await_greeting(link, greeting);
	if (!err)
		return NULL;
	// ssh may close its output before it says why.
	for (int reads = 0; error_is_cut(err) && reads < CHATTER_LIMIT &&
			    poll(&(struct pollfd){ link->ssh.errors, POLLIN, 0 }, 1, POLL_MS) > 0 &&
			    read_ssh_errors(link);
	     reads++)
		continue;
	int status = stop_ssh(link);
	return error_is_cut(err) ? ssh_explain(&link->host, status, link->ssh_errors.bytes ?: "")
				 : TAKE(err);
}

/* Unless it is up, wait until nobody uses the old connection. */
static bool is_up_or_unused(struct link *link)
{
	HOLD(&link->lock);
	while (!link->is_up && link->waiters)
		pthread_cond_wait(&link->changed, &link->lock);
	return link->is_up;
}

static void come_up(struct link *link, json_object *greeting)
{
	HOLD(&link->lock);
	json_object_put(link->greeting);
	link->greeting = greeting;
	link->is_up = true;
}

struct error *link_connect(struct link *link)
{
	HOLD(&link->connecting);
	if (is_up_or_unused(link))
		return NULL;
	stop_ssh(link);
	AUTO_JSON json_object *greeting = NULL;
	struct error *err = greet(link, &greeting);
	if (err)
		return error_wrap(err, "connecting to %s", link->host.name);
	come_up(link, TAKE(greeting));
	return NULL;
}

/* Under the lock. */
static void fail(struct link *link, struct error *fault)
{
	if (!link->is_up) {
		error_free(fault);
		return;
	}
	error_free(link->fault);
	link->fault = fault;
	link->is_up = false;
	shutdown(link->ssh.socket, SHUT_RDWR);
	pthread_cond_broadcast(&link->changed);
}

void link_cut(struct link *link)
{
	HOLD(&link->lock);
	fail(link, error_new(ERROR_FAILED, "the connection was closed"));
}

static struct error *read_frame(struct link *link, struct wire_frame *frame)
{
	for (;;) {
		struct error *err = wire_parse(&link->parser, frame);
		if (err || frame->message)
			return err ? error_wrap(err, "the agent broke the protocol") : NULL;
		TRY(receive_more(link, monotonic_ns() + SILENCE_LIMIT_NS));
	}
}

/* One waiting thread reads replies for all of them. It releases the lock while it reads. */
static void read_for_all(struct link *link)
{
	AUTO_FINI(wire_frame) frame = { 0 };
	link->has_reader = true;
	pthread_mutex_unlock(&link->lock);
	struct error *err = read_frame(link, &frame);
	pthread_mutex_lock(&link->lock);
	link->has_reader = false;
	pthread_cond_broadcast(&link->changed);

	struct waiter *waiter = link->waiters;
	while (waiter &&
	       (waiter->tag != member_number(frame.message, "tag") || waiter->reply.message))
		waiter = waiter->next;
	if (!waiter) {
		fail(link,
		     err
			     ?: error_new(ERROR_CORRUPT,
					  "the agent broke the protocol: it answered no request"));
		return;
	}
	json_object_object_del(frame.message, "tag");
	waiter->reply = frame;
	frame = (struct wire_frame){ 0 };
}

static void send_request(struct link *link, json_object *request, const struct text *payload)
{
	HOLD(&link->sending);
	// If ssh has stopped listening, reading finds that out.
	wire_send(link->ssh.socket, request, payload);
}

struct error *link_exchange(struct link *link, json_object *request, const struct text *payload,
			    struct wire_frame *reply)
{
	HOLD(&link->lock);
	struct waiter waiter = { .tag = ++link->last_tag, .next = link->waiters }, **place;
	link->waiters = &waiter;
	if (link->is_up) {
		pthread_mutex_unlock(&link->lock);
		member_set_number(request, "tag", waiter.tag);
		send_request(link, request, payload);
		json_object_object_del(request, "tag");
		pthread_mutex_lock(&link->lock);
	}
	while (link->is_up && !waiter.reply.message) {
		if (link->has_reader)
			pthread_cond_wait(&link->changed, &link->lock);
		else
			read_for_all(link);
	}
	for (place = &link->waiters; *place && *place != &waiter;)
		place = &(*place)->next;
	*place = waiter.next;
	pthread_cond_broadcast(&link->changed);

	*reply = waiter.reply;
	if (reply->message)
		return NULL;
	struct error *err = cut_error(link->fault ? link->fault->message : "it is not connected");
	err->kind = link->fault ? link->fault->kind : ERROR_OS;
	return error_wrap(err, "%s", link->host.name);
}

json_object *request_for(const char *verb)
{
	json_object *request = json_object_new_object();
	member_set_number(request, "protocol", CONTROL_PROTOCOL);
	member_set_text(request, "verb", verb);
	return request;
}

struct error *link_ask(struct link *link, json_object *request, const struct text *payload,
		       struct wire_frame *result)
{
	TRY(link_exchange(link, request, payload, result));
	AUTO_JSON json_object *reply = result->message;
	result->message = json_object_get(member(reply, "result"));
	if (json_object_is_type(result->message, json_type_object))
		return NULL;
	return error_new(ERROR_FAILED, "%s: %.1000s", link->host.name,
			 member_text(member(reply, "error"), "message")
				 ?: "the agent gave no reason");
}

void spool_drop(struct link *link, const char *spool)
{
	AUTO_JSON json_object *request = request_for("drop-spool");
	AUTO_FINI(wire_frame) result = { 0 };
	member_set_text(request, "spool", spool);
	error_free(link_ask(link, request, NULL, &result));
}
