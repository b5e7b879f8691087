#include "web/experiments/runner.h"

#include "base/lock.h"
#include "record/recorder/command/process_tree.h"
#include "web/experiments/self.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/ioctl.h>

#define OUTPUT_KEPT_BYTES (1 << 20)
#define INTERRUPT_TIMEOUT_MS 2000
#define KILL_TIMEOUT_MS 10000
#define STATUS_NOT_STARTED 125

struct runner {
	struct arena *arena;
	json_object *experiment;
	struct run run;
	int master, slave; /* a pty; the slave stays open, so the master never hangs up */
	struct self_process child;
	pthread_t watcher;
	bool has_watcher, is_remote;
	void (*on_end)(void *context);
	void *context;

	pthread_mutex_t lock; /* guards the rest, and keeps the child's pid from being reused */
	enum runner_state state;
	int status;
	struct text output;
	uint64_t output_dropped;
};

struct error *runner_new(json_object *experiment, struct runner **out)
{
	AUTO(runner_free) struct runner *runner = NEW(struct runner);
	struct arena *arena = runner->arena = arena_new();
	runner->experiment = json_object_get(experiment);
	runner->master = runner->slave = runner->child.pidfd = -1;
	TRY(run_create(arena, experiment, &runner->run));
	*out = TAKE(runner);
	return NULL;
}

/* Reads some output from the terminal. False if there was none. */
static bool take_output(struct runner *runner)
{
	char block[16384];
	ssize_t size = read(runner->master, block, sizeof(block));
	if (size <= 0)
		return false;
	HOLD(&runner->lock);
	struct text *output = &runner->output;
	text_append(output, block, size);
	if (output->length >= 2 * (size_t)OUTPUT_KEPT_BYTES) {
		size_t dropped = output->length - OUTPUT_KEPT_BYTES;
		text_drop(output, dropped);
		runner->output_dropped += dropped;
	}
	return true;
}

static void *watch(void *context)
{
	struct runner *runner = context;
	struct pollfd waits[] = { { runner->child.pidfd, POLLIN, 0 },
				  { runner->master, POLLIN, 0 } };
	while (poll(waits, ARRAY_SIZE(waits), -1) < 0 || !waits[0].revents)
		take_output(runner);
	// What the recorder left running may print for ever.
	for (int left = 64; left && take_output(runner);)
		left--;
	runner->on_end(runner->context);
	HOLD(&runner->lock);
	runner->status = self_wait(&runner->child);
	run_finish(&runner->run, runner->status);
	runner->state = RUNNER_FINISHED;
	return NULL;
}

static struct error *open_terminal(struct runner *runner, char *name, size_t size)
{
	struct termios modes;
	runner->master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
	if (runner->master < 0 || unlockpt(runner->master) != 0 ||
	    ptsname_r(runner->master, name, size) != 0 ||
	    (runner->slave = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 ||
	    tcgetattr(runner->slave, &modes) != 0)
		return error_os(errno, "opening a terminal");
	modes.c_oflag &= ~OPOST;
	tcsetattr(runner->slave, TCSANOW, &modes);
	return NULL;
}

struct error *runner_start(struct runner *runner, const char *prompt_address,
			   void (*on_end)(void *context), void *context)
{
	char terminal[64];
	AUTO_VECTOR string_vector words = { 0 };
	vector_push(&words, "record");
	vector_push(&words, arena_printf(runner->arena, "--output=%s", runner->run.trace_path));
	TRY(experiment_words(runner->arena, runner->experiment, &words));
	TRY(open_terminal(runner, terminal, sizeof(terminal)));
	const char *directory = member_text(member(runner->experiment, "target"), "directory");
	struct self_setting setting = { .terminal = terminal,
					.output = runner->slave,
					.errors = runner->slave };
	runner->is_remote = experiment_is_remote(runner->experiment);
	if (runner->is_remote)
		setting.prompt_address = prompt_address;
	else if (directory && *directory)
		setting.directory = directory;
	TRY(self_start(&words, &setting, &runner->child));

	runner->on_end = on_end;
	runner->context = context;
	int failure = pthread_create(&runner->watcher, NULL, watch, runner);
	runner->has_watcher = !failure;
	return failure ? error_os(failure, "watching the experiment") : NULL;
}

/* Only the target is killed, so that the recorder can finish the trace. */
void runner_stop(struct runner *runner)
{
	HOLD(&runner->lock);
	if (runner->state == RUNNER_FINISHED)
		return;
	// A recorder whose program is killed ends by itself, and with that status.
	bool kills = runner->state == RUNNER_STOPPING && !runner->is_remote;
	if (!kills || !descendants_signal(runner->child.pid, SIGKILL))
		ioctl(runner->master, TIOCSIG, SIGINT);
	runner->state = RUNNER_STOPPING;
}

static bool has_ended_within(const struct runner *runner, int timeout_ms)
{
	struct pollfd wait = { runner->child.pidfd, POLLIN, 0 };
	return TEMP_FAILURE_RETRY(poll(&wait, 1, timeout_ms)) != 0;
}

static void end_run(struct runner *runner)
{
	if (!runner->has_watcher)
		return;
	runner_stop(runner);
	if (!has_ended_within(runner, INTERRUPT_TIMEOUT_MS))
		runner_stop(runner);
	if (!has_ended_within(runner, KILL_TIMEOUT_MS))
		self_kill(&runner->child);
	pthread_join(runner->watcher, NULL);
	runner->has_watcher = false;
}

void runner_free(struct runner *runner)
{
	end_run(runner);
	self_fini(&runner->child);
	if (runner->run.folder && runner->state != RUNNER_FINISHED)
		run_finish(&runner->run, STATUS_NOT_STARTED);
	auto_close(&runner->master);
	auto_close(&runner->slave);
	text_fini(&runner->output);
	json_object_put(runner->experiment);
	arena_free(runner->arena);
	free(runner);
}

/* The length without a last UTF-8 character that still lacks some of its bytes. */
static size_t whole_length(const struct text *text)
{
	for (size_t back = 1; back <= MIN(text->length, 3); back++) {
		uint8_t byte = text->bytes[text->length - back];
		size_t announced = __builtin_clz(~((uint32_t)byte << 24));
		if (announced != 1)
			return announced > back ? text->length - back : text->length;
	}
	return text->length;
}

struct runner_view runner_get_view(struct runner *runner, uint64_t output_from)
{
	HOLD(&runner->lock);
	const struct text *output = &runner->output;
	size_t length = runner->state == RUNNER_FINISHED ? output->length : whole_length(output);
	struct runner_view view = { runner->state, runner->status,
				    .output_end = runner->output_dropped + length };
	uint64_t oldest = runner->output_dropped + length - MIN(length, OUTPUT_KEPT_BYTES);
	uint64_t start = MAX(output_from, oldest);
	view.output_skipped = start - output_from;
	if (start < view.output_end)
		text_append(&view.output, output->bytes + (start - runner->output_dropped),
			    view.output_end - start);
	return view;
}

json_object *runner_experiment(const struct runner *runner)
{
	return runner->experiment;
}

const struct run *runner_run(const struct runner *runner)
{
	return &runner->run;
}
