#include "session/run.h"

#include "ring/ticks.h"
#include "session/process_tree.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>

/* After the command's exit on an interrupt, how long its descendants have for their last events. */
#define DESCENDANT_GRACE_NS (200 * NS_PER_MS)
#define TERMINATION_WAIT_NS (2 * NS_PER_SEC)
#define EXPLAIN_WAIT_NS NS_PER_SEC
#define WAIT_POLL_US 5000

/* One interrupt may arrive by two ways: `timeout` signals both its child and its process group. */
#define SAME_INTERRUPT_NS (100 * NS_PER_MS)

static const int taken_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD, SIGPIPE, SIGXFSZ };
static struct sigaction inherited_actions[NSIG];
static sigset_t inherited_mask;
static const char *command_directory;

static volatile sig_atomic_t received_signal, came_from_terminal;

struct watch {
	const struct session_config *session;
	struct process_tree tree;
	uint64_t deadline_ns;
	uint64_t exited_ns;
	uint64_t interrupted_ns;
	int interrupt;
	bool has_explained;
};

enum verdict {
	GO_ON,
	STOP,
	STOP_AND_TERMINATE,
};

static void on_signal(int signal, siginfo_t *info, void *context)
{
	(void)context;
	if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) {
		came_from_terminal = info->si_code == SI_KERNEL && signal != SIGHUP;
		received_signal = signal;
	}
}

/* The others are caught only to end a sleep, or to make a write fail rather than kill us. */
static void take_signals(void)
{
	sigset_t taken;
	sigemptyset(&taken);
	for (size_t i = 0; i < ARRAY_SIZE(taken_signals); i++) {
		int signal = taken_signals[i];
		sigaction(signal, NULL, &inherited_actions[signal]);
		if (signal == SIGHUP && inherited_actions[signal].sa_handler == SIG_IGN)
			continue; // under nohup
		sigaction(signal,
			  &(struct sigaction){ .sa_sigaction = on_signal,
					       .sa_flags = SA_SIGINFO | SA_RESTART },
			  NULL);
		sigaddset(&taken, signal);
	}
	sigprocmask(SIG_UNBLOCK, &taken, &inherited_mask);
}

static void prepare_command(void)
{
	if (command_directory && chdir(command_directory) < 0)
		_exit(EXIT_FAILURE); // it has gone since it was checked
	for (size_t i = 0; i < ARRAY_SIZE(taken_signals); i++)
		sigaction(taken_signals[i], &inherited_actions[taken_signals[i]], NULL);
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

static enum verdict on_interrupt(struct watch *watch, int signal, uint64_t now_ns)
{
	if (watch->interrupt)
		return now_ns - watch->interrupted_ns < SAME_INTERRUPT_NS ? GO_ON : STOP;
	watch->interrupt = signal;
	watch->interrupted_ns = now_ns;
	watch->has_explained = false;
	// As in a script's background job: the command has inherited that, and would never end.
	if (inherited_actions[signal].sa_handler == SIG_IGN)
		return STOP_AND_TERMINATE;
	if (!came_from_terminal && !watch->tree.has_exited)
		kill(watch->tree.command, signal);
	return GO_ON;
}

static void explain_wait(struct watch *watch, uint64_t now_ns)
{
	uint64_t since_ns = watch->interrupted_ns ?: watch->exited_ns;
	if (watch->has_explained || !since_ns || now_ns - since_ns < EXPLAIN_WAIT_NS)
		return;
	watch->has_explained = true;
	if (watch->interrupt)
		watch->session->notify(
			"waiting for the command to exit; Ctrl-C again ends the recording now");
	else
		watch->session->notify(
			"the command has exited, but not all that it started; Ctrl-C ends the recording");
}

static enum verdict watch_check(struct watch *watch)
{
	uint64_t now_ns = monotonic_ns();
	process_tree_update(&watch->tree);
	if (watch->tree.is_empty)
		return STOP;
	if (watch->tree.has_exited && !watch->exited_ns)
		watch->exited_ns = now_ns;

	int signal = __atomic_exchange_n(&received_signal, 0, __ATOMIC_RELAXED);
	if (signal)
		return on_interrupt(watch, signal, now_ns);
	if (now_ns >= watch->deadline_ns)
		return STOP_AND_TERMINATE;
	if (watch->interrupt &&
	    (watch->tree.is_stopped ||
	     (watch->exited_ns &&
	      now_ns - MAX(watch->exited_ns, watch->interrupted_ns) > DESCENDANT_GRACE_NS)))
		return STOP;
	explain_wait(watch, now_ns);
	return GO_ON;
}

static void terminate(struct watch *watch)
{
	struct process_tree *tree = &watch->tree;
	bool had_exited = tree->has_exited;
	process_tree_signal(tree, SIGTERM);
	process_tree_signal(tree, SIGCONT);
	for (uint64_t start_ns = monotonic_ns();
	     !tree->is_empty && monotonic_ns() - start_ns < TERMINATION_WAIT_NS;) {
		usleep(WAIT_POLL_US);
		process_tree_update(tree);
	}
	// The death that we asked for is no failure.
	if (!had_exited && tree->status == 128 + SIGTERM)
		tree->status = 0;
}

static struct error *step(struct recorder *recorder)
{
	uint64_t wait_ns;
	TRY(recorder_poll(recorder, &wait_ns));
	recorder_wait(recorder, wait_ns);
	return NULL;
}

static struct error *finish(const struct session_config *session, struct recorder *recorder)
{
	struct error *err = recorder_finish(recorder);
	if (session->mode == MODE_SNAPSHOT)
		err = error_first(err,
				  recorder_snapshot(recorder, &(struct snapshot_request){
								      .path = session->path }));
	return err;
}

static struct error *follow_command(struct watch *watch, struct recorder *recorder, int *status)
{
	const struct session_config *session = watch->session;
	struct error *err = NULL;
	enum verdict verdict = GO_ON;
	while (!err && (verdict = watch_check(watch)) == GO_ON)
		err = step(recorder);
	err = error_first(err, finish(session, recorder));

	if (verdict == GO_ON)
		session->notify("%s; the command runs on, untraced", err->message);
	while (verdict == GO_ON && !watch->tree.has_exited) {
		usleep(WAIT_POLL_US);
		verdict = watch_check(watch);
	}
	if (verdict == STOP_AND_TERMINATE)
		terminate(watch);
	if (!watch->tree.has_exited)
		session->notify("the command (pid %d) is still there, untraced",
				watch->tree.command);
	*status = watch->tree.has_exited || !watch->interrupt ? watch->tree.status
							      : 128 + watch->interrupt;
	return err;
}

/* What we did not start, we leave running. `process` is a pidfd, or -1 for the whole system. */
static struct error *follow_others(const struct watch *watch, struct recorder *recorder,
				   int process)
{
	struct error *err = NULL;
	watch->session->notify("recording; Ctrl-C ends it");
	while (!err && !received_signal && monotonic_ns() < watch->deadline_ns &&
	       poll(&(struct pollfd){ .fd = process, .events = POLLIN }, 1, 0) <= 0)
		err = step(recorder);
	return error_first(err, finish(watch->session, recorder));
}

/* A flight recorder writes at the end, which is too late to find that it may not. */
static struct error *try_folder(const struct session_config *session)
{
	struct folder *folder = folder_new(session->name);
	struct error *err =
		folder_begin(folder, session->path, false) ?: folder_discard(folder, false);
	folder_free(folder);
	return err;
}

static struct error *meet_command(void *recorder, pid_t command)
{
	return recorder_meet_child(recorder, command);
}

struct error *run_recorded(const struct session_config *session, struct run *run)
{
	AUTO_CLOSE int process = session->scope == SCOPE_PROCESS ? pidfd_open(session->pid, 0) : -1;
	if (session->scope == SCOPE_PROCESS && process < 0)
		return error_os(errno, "finding process %d", session->pid);
	command_directory = run->directory;
	AUTO_FREE char *inside = xasprintf("%s/.", run->directory ?: "");
	if (run->directory && access(inside, X_OK) < 0)
		return error_os(errno, "entering %s", run->directory);
	if (session->mode == MODE_SNAPSHOT)
		TRY(try_folder(session));

	static const char *const ignored[] = { "LTTNG_UST_CLOCK_PLUGIN",
					       "LTTNG_UST_GETCPU_PLUGIN" };
	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		if (getenv(ignored[i]))
			session->notify("%s is not supported, and has no effect", ignored[i]);

	take_signals();
	AUTO(recorder_close) struct recorder *recorder = NULL;
	TRY(recorder_open(session, &recorder));
	struct watch watch = { .session = session, .deadline_ns = UINT64_MAX };
	struct error *err = recorder_start(recorder);
	if (!err && run->command)
		err = process_tree_start(&watch.tree, run->command, prepare_command, meet_command,
					 recorder);
	if (err) {
		run->status = watch.tree.status;
		recorder_discard(recorder);
		return err;
	}

	if (run->duration_ns)
		watch.deadline_ns = monotonic_ns() + MIN(run->duration_ns, UINT64_MAX / 2);
	err = run->command ? follow_command(&watch, recorder, &run->status)
			   : follow_others(&watch, recorder, process);
	run->recorder = TAKE(recorder);
	return err;
}
