#include "record/sessions/daemon.h"
#include "record/recorder/user/doorbell.h"

#include "base/os/clock.h"
#include "base/os/home.h"
#include "base/os/signals.h"
#include "base/os/sudo.h"
#include "base/os/unix_socket.h"
#include "base/text.h"
#include "record/sessions/control.h"
#include "record/sessions/state_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#define CLIENT_LIMIT 64
#define IDLE_NS NS_PER_SEC
#define READ_SIZE (64U << 10)

/* We never block on a client, since rings would fill. It has at most one reply under way. */
struct client {
	int fd;
	struct sudo_user user;
	struct text input, output;
	size_t sent;
	bool is_done; /* nothing more is to be read */
};

struct daemon {
	int folder, lock, listener, signals;
	struct control *control;
	VECTOR(struct client) clients;
};

static void client_fini(struct client *client)
{
	close(client->fd);
	text_fini(&client->input);
	text_fini(&client->output);
}

static void daemon_fini(struct daemon *daemon)
{
	vector_foreach(client, &daemon->clients)
		client_fini(client);
	vector_fini(&daemon->clients);
	auto_close(&daemon->listener);
	auto_control_free(&daemon->control);
	auto_close(&daemon->signals);
	auto_close(&daemon->lock);
	auto_close(&daemon->folder);
}

static void accept_client(struct daemon *daemon)
{
	AUTO_CLOSE int fd = accept4(daemon->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd < 0)
		return;
	AUTO(error_free) struct error *stranger = peer_check(fd);
	if (stranger)
		return;
	struct ucred peer = { 0 };
	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	struct client client = { .fd = TAKE_FD(fd), .user = sudo_user_of(peer.pid) };
	AUTO_JSON json_object *greeting = json_object_new_object();
	json_object_array_add(member_list(greeting, "protocols"),
			      json_object_new_int(CONTROL_PROTOCOL));
	member_set_text(greeting, "tracelight", TRACELIGHT_VERSION);
	text_printf(&client.output, "%s\n", message_text(greeting));
	vector_push(&daemon->clients, client);
}

static bool has_request(const struct client *client)
{
	const struct text *input = &client->input;
	return input->length > CONTROL_REQUEST_LIMIT ||
	       (input->length && memchr(input->bytes, '\n', input->length));
}

static void answer(struct daemon *daemon, struct client *client)
{
	struct text *input = &client->input;
	const char *end = memchr(input->bytes, '\n', input->length);
	size_t length = end ? (size_t)(end + 1 - input->bytes) : input->length;
	WORK_FOR(client->user);
	AUTO_JSON json_object *reply = control_execute_text(daemon->control, input->bytes, length);
	text_printf(&client->output, "%s\n", message_text(reply));
	input->length -= length;
	memmove(input->bytes, input->bytes + length, input->length);
	client->is_done |= !end;
}

/* False once the client is to be dropped. */
static bool serve(struct daemon *daemon, struct client *client)
{
	if (!client->output.length && !has_request(client)) {
		char bytes[READ_SIZE];
		ssize_t count = read(client->fd, bytes, sizeof(bytes));
		if (count > 0)
			text_append(&client->input, bytes, count);
		client->is_done = count == 0 || (count < 0 && errno != EAGAIN);
	}
	if (!client->output.length && has_request(client))
		answer(daemon, client);
	if (client->output.length) {
		ssize_t count = send(client->fd, client->output.bytes + client->sent,
				     client->output.length - client->sent, MSG_NOSIGNAL);
		if (count < 0)
			return errno == EAGAIN;
		client->sent += count;
		if (client->sent < client->output.length)
			return true;
		text_fini(&client->output);
		client->sent = 0;
	}
	return !client->is_done;
}

enum {
	WATCH_SIGNALS,
	WATCH_LISTENER,
	WATCH_DOORBELL,
	WATCH_CLIENTS,
};

/* False on a signal to end. */
static bool wait_and_serve(struct daemon *daemon, uint64_t due_ns)
{
	size_t count = daemon->clients.count;
	struct pollfd watched[WATCH_CLIENTS + CLIENT_LIMIT] = {
		[WATCH_SIGNALS] = { .fd = daemon->signals, .events = POLLIN },
		[WATCH_DOORBELL] = { .fd = doorbell_descriptor(), .events = POLLIN },
		[WATCH_LISTENER] = { .fd = daemon->listener,
				     .events = count < CLIENT_LIMIT ? POLLIN : 0 },
	};
	for (size_t i = 0; i < count; i++) {
		const struct client *client = &daemon->clients.items[i];
		bool is_our_turn = client->output.length || has_request(client);
		watched[WATCH_CLIENTS + i] =
			(struct pollfd){ .fd = client->fd,
					 .events = is_our_turn ? POLLOUT : POLLIN };
	}
	uint64_t now_ns = monotonic_ns(), wait_ns = due_ns - MIN(due_ns, now_ns);
	struct timespec wait = { wait_ns / NS_PER_SEC, wait_ns % NS_PER_SEC };
	if (ppoll(watched, WATCH_CLIENTS + count, due_ns == NEVER ? NULL : &wait, NULL) <= 0)
		return true;

	if (watched[WATCH_DOORBELL].revents) {
		doorbell_answer();
		control_hurry(daemon->control);
	}
	daemon->clients.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct client client = daemon->clients.items[i];
		if (!watched[WATCH_CLIENTS + i].revents || serve(daemon, &client))
			daemon->clients.items[daemon->clients.count++] = client;
		else
			client_fini(&client);
	}
	// A daemon runs for months, so it returns the memory of large replies and old sessions.
	if (count && !daemon->clients.count)
		malloc_trim(0);
	if (watched[WATCH_LISTENER].revents)
		accept_client(daemon);
	return !watched[WATCH_SIGNALS].revents;
}

static void run_loop(struct daemon *daemon, bool ends_when_idle)
{
	for (uint64_t idle_ends_ns = NEVER;;) {
		uint64_t due_ns = control_tick(daemon->control);
		if (!ends_when_idle || daemon->clients.count || !control_is_empty(daemon->control))
			idle_ends_ns = NEVER;
		else if (idle_ends_ns == NEVER)
			idle_ends_ns = monotonic_ns() + IDLE_NS;
		if (monotonic_ns() >= idle_ends_ns ||
		    !wait_and_serve(daemon, MIN(due_ns, idle_ends_ns)))
			return;
	}
}

/* Whatever a dead daemon left is ours once we hold the lock. */
static struct error *open_socket(struct daemon *daemon)
{
	struct sockaddr_un address = unix_address_in(daemon->folder);
	AUTO_FREE char *where = state_folder_path();
	unlink(address.sun_path);
	daemon->listener = unix_listen(address, SOCK_NONBLOCK);
	if (daemon->listener < 0)
		return error_os(errno, "listening on %s/socket", where);
	return NULL;
}

static void leave_terminal(const struct daemon *daemon)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	AUTO_CLOSE int log =
		openat(daemon->folder, "log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	setsid();
	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	dup2(log < 0 ? nothing : log, STDERR_FILENO);
	// Keep no file system busy, unless the home is found from here.
	if (*tracelight_home() == '/')
		(void)!chdir("/");
}

static struct error *prepare_process(struct daemon *daemon)
{
	prctl(PR_SET_NAME, "tracelight");
	raise_descriptor_limit();
	signals_catch(SIGNALS_UNEXPECTED, NULL);

	sigset_t endings;
	sigemptyset(&endings);
	sigaddset(&endings, SIGTERM);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGHUP);
	sigaddset(&endings, SIGQUIT);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	daemon->signals = signalfd(-1, &endings, SFD_CLOEXEC);
	if (daemon->signals < 0)
		return error_os(errno, "watching for signals");
	if (ftruncate(daemon->lock, 0) == 0)
		dprintf(daemon->lock, "%d\n", getpid());
	return NULL;
}

struct error *daemon_run(bool in_background)
{
	AUTO_FINI(daemon) daemon = { .folder = -1, .lock = -1, .listener = -1, .signals = -1 };
	AUTO_FREE char *where = state_folder_path();
	umask(077); // traces are their user's alone
	TRY(state_folder_open(true, &daemon.folder));
	daemon.lock = openat(daemon.folder, "lock", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (daemon.lock < 0 || flock(daemon.lock, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return error_os(errno, "locking %s/lock", where);
		return in_background
			       ? NULL
			       : error_new(ERROR_FAILED,
					   "a daemon is already running; its pid is in %s/lock",
					   where);
	}
	TRY(open_socket(&daemon));
	if (in_background) {
		// Not child_start(): the daemon is this process, detached, with its lock and
		// socket.
		pid_t child = fork();
		if (child)
			return child < 0 ? error_os(errno, "starting the daemon") : NULL;
		leave_terminal(&daemon);
	}
	TRY(prepare_process(&daemon));
	daemon.control = control_new();
	run_loop(&daemon, in_background);
	unlinkat(daemon.folder, "socket", 0);
	(void)!ftruncate(daemon.lock, 0);
	return NULL;
}
