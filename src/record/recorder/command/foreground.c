#include "record/recorder/command/foreground.h"

#include "base/os/clock.h"
#include "base/os/signals.h"
#include "record/kernel/proc.h"
#include "record/recorder/command/process_tree.h"
#include "record/recorder/command/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* After the command's exit on an interrupt, how long its descendants have for their last events. */
#define DESCENDANT_GRACE_NS (200 * NS_PER_MS)
#define TERMINATION_WAIT_NS (2 * NS_PER_SEC)
#define EXPLAIN_WAIT_NS NS_PER_SEC
#define WAIT_POLL_US 5000

/* A command that lives this long after any interrupt but SIGTERM has used it for something else. */
#define INTERRUPT_LIFE_NS (5 * NS_PER_SEC)

struct watch {
	const struct session_config *session;
	const struct foreground_run *run;
	struct recorder *recorder;
	struct rlimit files; /* as they were before the recorder raised them */
	struct process_tree tree;
	uint64_t deadline_ns;
	uint64_t exited_ns;
	struct relayed_signal interrupt; /* the latest */
	uint64_t interrupted_ns;
	uint64_t asked_to_end_ns; /* by the first SIGINT or SIGTERM for the recorder alone */
	bool is_asked_twice;
	bool is_out_of_time;
	bool has_explained;
};

enum verdict {
	GO_ON,
	STOP,
	STOP_AND_TERMINATE,
};

/* The loader would complain on the command's stderr, and run it without the helper. */
static bool may_read_helpers(const struct watch *watch)
{
	AUTO_FREE char *list = xstrdup(getenv("LD_PRELOAD") ?: "");
	for (char *rest = list, *path; (path = strsep(&rest, ": "));) {
		if (*path != '/' || access(path, R_OK) == 0 || errno != EACCES)
			continue;
		watch->session->notify("%s may not read %s; install Tracelight where they may",
				       watch->run->account->name, path);
		errno = EACCES;
		return false;
	}
	return true;
}

static bool prepare_command(void *context)
{
	const struct watch *watch = context;
	const struct foreground_run *run = watch->run;
	if ((run->account && !(account_enter(run->account) && may_read_helpers(watch))) ||
	    (run->directory && chdir(run->directory) < 0))
		return false;
	setrlimit(RLIMIT_NOFILE, &watch->files);
	signals_restore();
	return true;
}

static bool command_ignores(const struct watch *watch, int signal)
{
	AUTO_TEXT struct text status = { 0 };
	if (!signal_was_ignored(signal) || !proc_read(watch->tree.command, "status", &status))
		return signal_was_ignored(signal);
	const char *mask = strstr(status.bytes, "\nSigIgn:");
	return mask && strtoull(mask + strlen("\nSigIgn:"), NULL, 16) >> (signal - 1) & 1;
}

/* The hard limit would kill us with the trace unwritten. */
static bool is_out_of_cpu_time(const struct relayed_signal *signal)
{
	struct rlimit limit;
	return signal->number == SIGXCPU && !signal->sender && getrlimit(RLIMIT_CPU, &limit) == 0 &&
	       limit.rlim_max != RLIM_INFINITY;
}

static enum verdict on_signal(struct watch *watch, const struct relayed_signal *signal,
			      uint64_t now_ns)
{
	int number = signal->number;
	if (number == SIGUSR2 && watch->session->mode == MODE_SNAPSHOT)
		return GO_ON;
	bool asks_to_end = (number == SIGINT || number == SIGTERM) && !signal->is_shared;
	bool is_repeat =
		watch->asked_to_end_ns && now_ns - watch->asked_to_end_ns < SAME_INTERRUPT_NS;
	if (signal_is_interrupt(number) && (asks_to_end || !signal_was_ignored(number))) {
		watch->interrupt = *signal;
		watch->interrupted_ns = now_ns;
	}
	if (watch->tree.has_exited && number == SIGTSTP)
		signal_act_by_default(number);
	if (watch->tree.has_exited)
		return GO_ON;
	if (asks_to_end && watch->asked_to_end_ns && !is_repeat) {
		watch->is_asked_twice = true;
		return STOP;
	}
	// As in a script's background job: the command has inherited that, and would never end.
	if (asks_to_end && command_ignores(watch, number))
		return STOP_AND_TERMINATE;
	if (asks_to_end && !is_repeat)
		watch->asked_to_end_ns = now_ns;
	relay_pass_on(signal);
	watch->tree.is_stopped &= number != SIGCONT;
	return GO_ON;
}

static void explain_wait(struct watch *watch, uint64_t now_ns)
{
	uint64_t since_ns = watch->exited_ns ?: watch->asked_to_end_ns;
	if (watch->has_explained || !since_ns || now_ns - since_ns < EXPLAIN_WAIT_NS)
		return;
	watch->has_explained = true;
	if (watch->exited_ns)
		watch->session->notify(
			"the command has exited, but not all that it started; Ctrl-C ends the recording");
	else
		watch->session->notify(
			"waiting for the command to exit; Ctrl-C again only goes to it, and 'kill %d' ends the recording now",
			getpid());
}

static enum verdict watch_check(struct watch *watch)
{
	struct process_tree *tree = &watch->tree;
	uint64_t now_ns = monotonic_ns();
	process_tree_update(tree);
	if (!tree->has_exited)
		relay_share_terminal(tree->is_stopped);
	if (tree->has_exited && !watch->exited_ns) {
		relay_take_terminal_back();
		watch->exited_ns = now_ns;
		watch->has_explained = false;
		if (watch->interrupt.number != SIGTERM && !watch->asked_to_end_ns &&
		    now_ns - watch->interrupted_ns > INTERRUPT_LIFE_NS)
			watch->interrupted_ns = 0;
	}
	for (struct relayed_signal signal; relay_next(&signal);) {
		watch->is_out_of_time |= is_out_of_cpu_time(&signal);
		enum verdict verdict = on_signal(watch, &signal, now_ns);
		if (verdict != GO_ON)
			return verdict;
	}
	// A command that stays stopped cannot act on the request, and its sender is waiting for us.
	if (tree->is_empty || (tree->is_stopped && watch->asked_to_end_ns == now_ns))
		return STOP;
	if (now_ns >= watch->deadline_ns)
		return STOP_AND_TERMINATE;
	if (watch->exited_ns && watch->interrupted_ns &&
	    now_ns - MAX(watch->exited_ns, watch->interrupted_ns) > DESCENDANT_GRACE_NS)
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

static struct error *step(const struct watch *watch)
{
	if (watch->is_out_of_time)
		return error_new(ERROR_FAILED, "the recorder has used up its CPU time (ulimit -t)");
	uint64_t wait_ns;
	TRY(recorder_poll(watch->recorder, &wait_ns));
	recorder_wait(watch->recorder, wait_ns);
	return NULL;
}

static void follow_stop(struct process_tree *tree)
{
	if (tree->stop_signal)
		relay_follow_stop(tree->stop_signal);
	tree->stop_signal = 0;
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

static struct error *follow_command(struct watch *watch, struct foreground_run *run)
{
	const struct session_config *session = watch->session;
	struct process_tree *tree = &watch->tree;
	struct error *err = NULL;
	enum verdict verdict = GO_ON;
	while (!err && (verdict = watch_check(watch)) == GO_ON) {
		follow_stop(tree);
		err = step(watch);
	}
	err = error_first(err, finish(session, watch->recorder));

	if (verdict == GO_ON)
		session->notify("%s; the command runs on, untraced", err->message);
	while (verdict == GO_ON && !tree->has_exited) {
		follow_stop(tree);
		usleep(WAIT_POLL_US);
		verdict = watch_check(watch);
	}
	if (verdict == STOP_AND_TERMINATE)
		terminate(watch);
	if (watch->is_asked_twice)
		relay_pass_on(&watch->interrupt);
	if (!tree->has_exited)
		session->notify("the command (pid %d) is still there, untraced", tree->command);
	run->status = tree->has_exited || !watch->interrupt.number ? tree->status
								   : 128 + watch->interrupt.number;
	run->is_ended_by_ctrl_c =
		tree->end_signal == SIGINT && relayed_signal_is_typed(&watch->interrupt);
	return err;
}

static bool is_interrupted(struct watch *watch)
{
	for (struct relayed_signal signal; relay_next(&signal);) {
		watch->is_out_of_time |= is_out_of_cpu_time(&signal);
		if (relayed_signal_interrupts(&signal))
			return true;
	}
	return false;
}

/* What we did not start, we leave running. `process` is a pidfd, or -1 for the whole system. */
static struct error *follow_others(struct watch *watch, int process)
{
	struct error *err = NULL;
	watch->session->notify("recording; Ctrl-C ends it");
	while (!err && !is_interrupted(watch) && monotonic_ns() < watch->deadline_ns &&
	       poll(&(struct pollfd){ .fd = process, .events = POLLIN }, 1, 0) <= 0)
		err = step(watch);
	return error_first(err, finish(watch->session, watch->recorder));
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

static struct error *attach_command(void *context, pid_t command)
{
	const struct watch *watch = context;
	relay_set_child(command);
	return recorder_attach_child(watch->recorder, command);
}

/* The other end of a pipe must see it close when the command closes it. We use neither of these. */
static void let_go_of_pipes(void)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct stat status;
	for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO && nothing >= 0; fd++)
		if (fstat(fd, &status) == 0 &&
		    (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
			dup2(nothing, fd);
}

struct error *record_in_foreground(const struct session_config *session, struct foreground_run *run)
{
	AUTO_CLOSE int process = session->scope == SCOPE_PROCESS ? pidfd_open(session->pid, 0) : -1;
	if (session->scope == SCOPE_PROCESS && process < 0)
		return error_os(errno, "finding process %d", session->pid);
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

	struct watch watch = { .session = session, .run = run, .deadline_ns = UINT64_MAX };
	getrlimit(RLIMIT_NOFILE, &watch.files);
	TRY(relay_open(run->command));
	AUTO(recorder_close) struct recorder *recorder = NULL;
	TRY(recorder_open(session, &recorder));
	watch.recorder = recorder;
	struct error *err = recorder_start(recorder);
	if (!err && run->command)
		err = process_tree_start(&watch.tree, run->command, prepare_command, attach_command,
					 &watch);
	if (err) {
		relay_unset_child();
		run->status = watch.tree.status;
		recorder_discard(recorder);
		return err;
	}

	if (run->command)
		let_go_of_pipes();
	if (run->duration_ns)
		watch.deadline_ns = monotonic_ns() + MIN(run->duration_ns, UINT64_MAX / 2);
	err = run->command ? follow_command(&watch, run) : follow_others(&watch, process);
	relay_unset_child();
	run->recorder = TAKE(recorder);
	return err;
}
