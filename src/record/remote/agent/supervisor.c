#include "record/remote/agent/supervisor.h"

#include "base/os/child.h"
#include "base/os/clock.h"
#include "base/os/signals.h"
#include "base/os/unix_socket.h"
#include "record/remote/agent/agent.h"
#include "trace/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>

#define OUTPUT_LIMIT (4U << 20)
#define INPUT_LIMIT (1U << 20)
#define PART_SIZE (1U << 20)
#define READ_SIZE (64U << 10)
#define WAITER_LIMIT 16
#define WAIT_LIMIT_MS 10000
#define TICK_MS 250

/* After this long with no client, output is dropped rather than hold the job up. */
#define ABSENT_NS (5 * NS_PER_SEC)
/* After this long, a job that records nothing is ended. */
#define ABANDONED_NS (300 * NS_PER_SEC)
/* After this long, the status of a finished recording is forgotten. Its trace stays. */
#define FORGOTTEN_NS (NS_PER_SEC * 7 * 24 * 3600)

static const char *const output_names[] = { "stdout", "stderr" };

struct output {
	struct text bytes;
	uint64_t start; /* the offset of those bytes in all that the job has written */
};

/* A request that asks for output, and waits for some. */
struct waiter {
	int fd;
	uint64_t deadline_ns;
};

struct supervisor {
	const char *spool;
	struct job_process process;
	int listener, running, pidfd;
	int status; /* -1 until the job has exited */
	struct output outputs[2];
	struct text input;
	uint64_t input_end, signal_serial, last_request_ns;
	bool input_is_closed, is_dropped;
	VECTOR(struct waiter) waiters;
};

static void close_now(int *fd)
{
	auto_close(fd);
	*fd = -1;
}

static void forget_output(struct output *output, uint64_t until)
{
	size_t count = MIN(until - MIN(until, output->start), output->bytes.length);
	text_drop(&output->bytes, count);
	output->start += count;
}

static bool read_output(struct supervisor *supervisor, int which)
{
	struct output *output = &supervisor->outputs[which];
	char bytes[READ_SIZE];
	ssize_t count = read(supervisor->process.outputs[which], bytes, sizeof(bytes));
	if (count > 0)
		text_append(&output->bytes, bytes, count);
	else if (!count || errno != EAGAIN)
		close_now(&supervisor->process.outputs[which]);
	return count > 0;
}

static void write_input(struct supervisor *supervisor)
{
	int *fd = &supervisor->process.input;
	ssize_t count = supervisor->input.length
				? write(*fd, supervisor->input.bytes, supervisor->input.length)
				: 0;
	if (count < 0 && errno != EAGAIN)
		count = (ssize_t)supervisor->input.length;
	text_drop(&supervisor->input, MAX(count, 0));
	if (supervisor->input_is_closed && !supervisor->input.length)
		close_now(fd);
}

/* What it left running may hold its pipes open, so those are read only as far as they are full. */
static void reap(struct supervisor *supervisor)
{
	supervisor->status = child_wait(supervisor->process.pid);
	close_now(&supervisor->pidfd);
	close_now(&supervisor->running);
	for (int which = 0; which < 2; which++) {
		for (size_t i = 0; i < PART_SIZE / READ_SIZE && read_output(supervisor, which); i++)
			continue;
		close_now(&supervisor->process.outputs[which]);
	}
}

/* Tracelight passes a signal on to its command by itself. */
static void send_signal(const struct supervisor *supervisor, int number)
{
	const struct job_process *process = &supervisor->process;
	if (supervisor->status < 0)
		kill(process->kind < JOB_SHELL && number != SIGKILL ? process->pid : -process->pid,
		     number);
}

/* A request that comes again, since its reply was lost, has no second effect. */
static void apply_request(struct supervisor *supervisor, const struct wire_frame *frame)
{
	json_object *request = frame->message;
	for (int which = 0; which < 2; which++)
		forget_output(&supervisor->outputs[which],
			      member_number(request, output_names[which]));

	uint64_t from = member_number(request, "stdin"), end = from + frame->payload.length;
	if (from <= supervisor->input_end && end > supervisor->input_end &&
	    supervisor->input.length < INPUT_LIMIT) {
		text_append(&supervisor->input,
			    frame->payload.bytes + (supervisor->input_end - from),
			    end - supervisor->input_end);
		supervisor->input_end = end;
	}
	supervisor->input_is_closed |=
		member_flag(request, "close") && end == supervisor->input_end;
	write_input(supervisor);

	if (member_number(request, "serial") > supervisor->signal_serial) {
		supervisor->signal_serial = member_number(request, "serial");
		send_signal(supervisor, (int)MIN(member_number(request, "signal"), NSIG));
	}
	job_process_resize(&supervisor->process, request);
	supervisor->is_dropped |= member_is(request, "verb", "drop-spool");
}

static void reply(const struct supervisor *supervisor, int fd, bool with_output)
{
	AUTO_FINI(wire_frame) frame = { json_object_new_object(), { 0 } };
	bool is_all = with_output;
	for (int which = 0; with_output && which < 2; which++) {
		const struct output *output = &supervisor->outputs[which];
		json_object *part = member_object(frame.message, output_names[which]);
		size_t size = MIN(output->bytes.length, PART_SIZE);
		member_set_number(part, "offset", output->start);
		member_set_number(part, "size", size);
		text_append(&frame.payload, output->bytes.bytes, size);
		is_all &= size == output->bytes.length;
	}
	member_set_number(frame.message, "stdin", supervisor->input_end);
	member_set_number(frame.message, "serial", supervisor->signal_serial);
	if (is_all && supervisor->status >= 0)
		member_set_number(frame.message, "status", supervisor->status);
	wire_send(fd, frame.message, &frame.payload);
	close(fd);
}

/* Only our own user's agents get here, and they send a whole request at once. */
static void accept_request(struct supervisor *supervisor)
{
	AUTO_CLOSE int fd = accept4(supervisor->listener, NULL, NULL, SOCK_CLOEXEC);
	AUTO_FINI(wire_parser) parser = { 0 };
	AUTO_FINI(wire_frame) frame = { 0 };
	AUTO(error_free) struct error *err = wire_receive(&parser, fd, &frame);
	if (err || !frame.message)
		return;
	supervisor->last_request_ns = monotonic_ns();
	apply_request(supervisor, &frame);
	uint64_t wait_ms = supervisor->waiters.count < WAITER_LIMIT
				   ? MIN(member_number(frame.message, "wait_ms"), WAIT_LIMIT_MS)
				   : 0;
	if (member(frame.message, "stdout"))
		vector_push(&supervisor->waiters,
			    (struct waiter){ TAKE_FD(fd),
					     supervisor->last_request_ns + wait_ms * NS_PER_MS });
	else
		reply(supervisor, TAKE_FD(fd), false);
}

/* Returns how long the others can wait. */
static int answer_waiters(struct supervisor *supervisor)
{
	bool has_output = supervisor->status >= 0 || supervisor->outputs[0].bytes.length ||
			  supervisor->outputs[1].bytes.length;
	uint64_t now_ns = monotonic_ns(), wait_ms = TICK_MS;
	size_t kept = 0;
	vector_foreach(waiter, &supervisor->waiters) {
		supervisor->last_request_ns = now_ns;
		if (has_output || now_ns >= waiter->deadline_ns) {
			reply(supervisor, waiter->fd, true);
			continue;
		}
		wait_ms = MIN(wait_ms, (waiter->deadline_ns - now_ns) / NS_PER_MS + 1);
		supervisor->waiters.items[kept++] = *waiter;
	}
	supervisor->waiters.count = kept;
	return (int)wait_ms;
}

static int output_to_watch(struct supervisor *supervisor, int which)
{
	struct output *output = &supervisor->outputs[which];
	if (output->bytes.length >= OUTPUT_LIMIT &&
	    monotonic_ns() - supervisor->last_request_ns > ABSENT_NS)
		forget_output(output, output->start + OUTPUT_LIMIT / 2);
	return output->bytes.length < OUTPUT_LIMIT ? supervisor->process.outputs[which] : -1;
}

static void wait_and_serve(struct supervisor *supervisor)
{
	enum {
		WATCH_STDOUT,
		WATCH_STDERR,
		WATCH_STDIN,
		WATCH_EXIT,
		WATCH_LISTENER
	};
	int wait_ms = answer_waiters(supervisor);
	struct pollfd watched[] = {
		[WATCH_STDOUT] = { output_to_watch(supervisor, 0), POLLIN, 0 },
		[WATCH_STDERR] = { output_to_watch(supervisor, 1), POLLIN, 0 },
		[WATCH_STDIN] = { supervisor->input.length ? supervisor->process.input : -1,
				  POLLOUT, 0 },
		[WATCH_EXIT] = { supervisor->pidfd, POLLIN, 0 },
		[WATCH_LISTENER] = { supervisor->listener, POLLIN, 0 },
	};
	if (poll(watched, ARRAY_SIZE(watched), wait_ms) <= 0)
		return;
	for (int which = 0; which < 2; which++)
		if (watched[which].revents)
			read_output(supervisor, which);
	if (watched[WATCH_STDIN].revents)
		write_input(supervisor);
	if (watched[WATCH_EXIT].revents)
		reap(supervisor);
	if (watched[WATCH_LISTENER].revents)
		accept_request(supervisor);
}

static bool is_wanted(const struct supervisor *supervisor)
{
	uint64_t silence_ns = monotonic_ns() - supervisor->last_request_ns;
	if (supervisor->is_dropped || access(supervisor->spool, F_OK) < 0)
		return false;
	if (supervisor->process.kind == JOB_RECORDING)
		return supervisor->status < 0 || silence_ns < FORGOTTEN_NS;
	return silence_ns < ABANDONED_NS;
}

static struct error *set_up(struct supervisor *supervisor, json_object *request)
{
	AUTO_CLOSE int folder = open(supervisor->spool, O_PATH | O_DIRECTORY | O_CLOEXEC);
	supervisor->running =
		openat(folder, JOB_RUNNING_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (supervisor->running < 0 || flock(supervisor->running, LOCK_EX) < 0)
		return error_os(errno, "writing in %s", supervisor->spool);
	supervisor->listener = unix_listen(unix_address_in(folder), 0);
	if (supervisor->listener < 0)
		return error_os(errno, "listening in %s", supervisor->spool);
	TRY(job_process_start(request, &supervisor->process));
	supervisor->pidfd = pidfd_open(supervisor->process.pid, 0);
	return supervisor->pidfd < 0 ? error_os(errno, "watching the job") : NULL;
}

struct error *agent_supervise_job(void)
{
	AUTO_FINI(wire_parser) parser = { 0 };
	AUTO_FINI(wire_frame) request = { 0 };
	TRY(wire_receive(&parser, STDIN_FILENO, &request));
	struct supervisor supervisor = { .spool = member_text(request.message, "path"),
					 .status = -1,
					 .last_request_ns = monotonic_ns() };
	if (!supervisor.spool)
		return error_new(ERROR_USAGE, "only the agent starts a supervisor");
	// Not child_start(): this process detaches, so that the agent need not wait for it.
	pid_t child = fork();
	if (child)
		return child < 0 ? error_os(errno, "starting the job's supervisor") : NULL;
	setsid();
	prctl(PR_SET_NAME, "tracelight");
	signals_catch(SIGNALS_UNEXPECTED, NULL);

	AUTO(error_free) struct error *err = set_up(&supervisor, request.message);
	AUTO_JSON json_object *outcome = json_object_new_object();
	member_set_text(outcome, "failure", err ? err->message : NULL);
	wire_send(STDIN_FILENO, outcome, NULL);
	while (!err && is_wanted(&supervisor))
		wait_and_serve(&supervisor);
	if (!err)
		send_signal(&supervisor, supervisor.process.kind < JOB_SHELL ? SIGTERM : SIGHUP);
	if (!err && !supervisor.is_dropped && supervisor.process.kind != JOB_RECORDING)
		error_free(tree_remove(supervisor.spool));
	_exit(EXIT_SUCCESS);
}
