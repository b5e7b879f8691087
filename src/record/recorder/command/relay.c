#include "record/recorder/command/relay.h"

#include "base/os/clock.h"
#include "base/os/signals.h"
#include "base/vector.h"
#include "record/recorder/command/signal_monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>

/* `timeout` signals its child and then its group, and a service manager one process at a time. */
#define INTERRUPT_WAIT_NS (30 * NS_PER_MS)

/* How long after the monitor we may get a signal that was sent to us both. */
#define PAIRING_WINDOW_NS (100 * NS_PER_MS)
#define SYNC_ROUNDS 4

/* A signal that one process got. Our handlers and the monitors' write these to one pipe. */
struct signal_report {
	struct relayed_signal signal;
	pid_t receiver;
	uint64_t read_ns;
};

static struct {
	pid_t self, child;
	pid_t job, job_parent; /* the process that the child would be untraced, and its parent */
	int pipe[2];
	int terminal;	     /* -1 if there is none */
	bool keeps_terminal; /* another member of our group, such as a pager, needed it last */
	atomic_bool has_reports;
	struct signal_monitor monitor;
	struct signal_monitor
		child_monitor; /* in the child's group, once that has had the terminal */
	VECTOR(struct signal_report) ours, monitor_reports;
	size_t classified, taken; /* how many of `ours` are classified, and handed out */
} relay = { .terminal = -1 };

static void on_signal(const siginfo_t *info)
{
	// Our own write to the terminal would be tried again, and refused again, for ever.
	if (info->si_signo == SIGTTOU && info->si_code == SI_KERNEL && getpid() == relay.self)
		signal(SIGTTOU, SIG_IGN);
	struct signal_report report = {
		.signal = { .number = info->si_signo,
			    .sender = info->si_code <= 0 ? info->si_pid ?: -1 : 0,
			    .is_queued = info->si_code == SI_QUEUE,
			    .value = info->si_value },
		.receiver = getpid()
	};
	(void)!write(relay.pipe[1], &report, sizeof(report));
	relay.has_reports = true;
}

void relay_delegate(void)
{
	relay.job = getpid();
	relay.job_parent = getppid();
}

struct error *relay_open(bool follows_stops)
{
	if (pipe2(relay.pipe, O_CLOEXEC | O_NONBLOCK) < 0)
		return error_os(errno, "watching for signals");
	relay.self = getpid();
	if (!relay.job)
		relay_delegate();
	signals_catch(follows_stops ? SIGNALS_ALL : SIGNALS_FATAL, on_signal);
	return NULL;
}

void relay_set_child(pid_t child)
{
	relay.child = child;
	relay.monitor = signal_monitor_start(relay.pipe[1]);
	relay.terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

void relay_unset_child(void)
{
	relay_take_terminal_back();
	signal_monitor_end(&relay.monitor);
	if (relay.terminal >= 0)
		close(TAKE_FD(relay.terminal));
	relay.child = 0;
}

/* Untraced, it would have led our group, so it could not have left it as `timeout` does. */
static bool has_taken_over_group(void)
{
	return getpgrp() == relay.job && getpgid(relay.child) == relay.child;
}

static bool is_in_foreground(void)
{
	pid_t foreground = tcgetpgrp(relay.terminal);
	return foreground > 0 && (foreground == getpgrp() || foreground == getpgid(relay.child));
}

static bool is_for_terminal_access(int signal)
{
	return signal == SIGTTIN || signal == SIGTTOU;
}

/* From the background, the kernel allows this only with SIGTTOU blocked. */
static void give_terminal(pid_t group)
{
	sigset_t only, mask;
	sigemptyset(&only);
	sigaddset(&only, SIGTTOU);
	pthread_sigmask(SIG_BLOCK, &only, &mask);
	tcsetpgrp(relay.terminal, group);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void resume_with_terminal(pid_t group)
{
	give_terminal(group);
	relay.keeps_terminal = group != relay.child;
	kill(-group, SIGCONT);
}

/* An editor reads Ctrl-Z as a key, and sends SIGTSTP to its group itself. */
static void take_from_child_monitor(struct signal_report report)
{
	struct relayed_signal *signal = &report.signal;
	if (signal->sender && (signal->number != SIGTSTP || signal->sender == relay.self))
		return;
	kill(0, signal->number);
	signal->has_reached_child = true;
	vector_push(&relay.ours, report);
}

/* True if there were any of ours. */
static bool read_reports(void)
{
	size_t count_before = relay.ours.count;
	relay.has_reports = false;
	for (struct signal_report report;
	     read(relay.pipe[0], &report, sizeof(report)) == sizeof(report);) {
		report.read_ns = monotonic_ns();
		bool is_in_childs_group = report.receiver == relay.child_monitor.pid;
		if (relay.child_monitor.pid && !report.signal.sender &&
		    is_for_terminal_access(report.signal.number) && is_in_foreground())
			resume_with_terminal(is_in_childs_group ? relay.child : getpgrp());
		else if (is_in_childs_group)
			take_from_child_monitor(report);
		else if (report.receiver != relay.self)
			vector_push(&relay.monitor_reports, report);
		else if (!relay.monitor.pid || report.signal.sender != relay.monitor.pid)
			vector_push(&relay.ours, report);
	}
	return relay.ours.count > count_before;
}

void relay_share_terminal(bool is_child_stopped)
{
	if (relay.child_monitor.pid)
		read_reports();
	if (relay.terminal < 0 || relay.keeps_terminal || !has_taken_over_group() ||
	    tcgetpgrp(relay.terminal) != getpgrp() || getsid(relay.child) != getsid(0))
		return;
	if (!relay.child_monitor.pid) {
		relay.child_monitor = signal_monitor_start(relay.pipe[1]);
		if (!relay.child_monitor.pid)
			return;
		setpgid(relay.child_monitor.pid, relay.child);
	}
	// One of its group may have been stopped already, for using the terminal too soon.
	if (is_child_stopped)
		give_terminal(relay.child);
	else
		resume_with_terminal(relay.child);
}

static void reclaim_terminal(void)
{
	if (relay.child_monitor.pid && tcgetpgrp(relay.terminal) == relay.child)
		give_terminal(getpgrp());
}

static void sync_child_monitor(void)
{
	if (!relay.child_monitor.pid)
		return;
	signal_monitor_sync(&relay.child_monitor, 0);
	read_reports();
}

void relay_take_terminal_back(void)
{
	reclaim_terminal();
	sync_child_monitor();
	signal_monitor_end(&relay.child_monitor);
}

static bool is_same(const struct relayed_signal *a, const struct relayed_signal *b)
{
	return a->number == b->number && a->sender == b->sender;
}

/* Real-time signals queue, so they pair off. The kernel may merge repeats of the others. */
static bool pair_with_monitor(const struct signal_report *ours)
{
	bool is_seen = false;
	size_t kept = 0;
	vector_foreach(other, &relay.monitor_reports) {
		bool is_stale = other->read_ns + PAIRING_WINDOW_NS < ours->read_ns;
		bool pairs = !is_stale && is_same(&other->signal, &ours->signal) &&
			     !(is_seen && ours->signal.number >= FIRST_QUEUED_SIGNAL);
		is_seen |= pairs;
		if (!pairs && !is_stale)
			relay.monitor_reports.items[kept++] = *other;
	}
	relay.monitor_reports.count = kept;
	return is_seen;
}

bool relayed_signal_is_typed(const struct relayed_signal *signal)
{
	return !signal->sender && (signal->number == SIGINT || signal->number == SIGQUIT);
}

bool relayed_signal_interrupts(const struct relayed_signal *signal)
{
	return signal_is_interrupt(signal->number) &&
	       !(signal->number == SIGHUP && signal_was_ignored(SIGHUP));
}

/* SIGCONT takes back a stop that is pending, so the monitor may have missed that one. */
static bool is_cancelled(const struct signal_report *report)
{
	int number = report->signal.number;
	if (number != SIGTSTP && !is_for_terminal_access(number))
		return false;
	while (++report < relay.ours.items + relay.ours.count)
		if (report->signal.number == SIGCONT)
			return true;
	return false;
}

static bool is_too_soon(void)
{
	vector_foreach(report, &relay.ours)
		if (signal_is_interrupt(report->signal.number) && report->signal.sender)
			return monotonic_ns() - report->read_ns < INTERRUPT_WAIT_NS;
	return false;
}

/* Decide, for each signal of ours, whether the monitor got it too. */
static void classify(void)
{
	for (int round = 0; round < SYNC_ROUNDS; round++) {
		signal_monitor_sync(&relay.monitor, 0);
		if (!read_reports())
			break;
	}
	sigset_t shared;
	sigemptyset(&shared);
	vector_foreach(report, &relay.ours) {
		struct relayed_signal *signal = &report->signal;
		signal->is_shared = pair_with_monitor(report) ||
				    sigismember(&shared, signal->number) ||
				    signal->has_reached_child || is_cancelled(report) ||
				    (!relay.monitor.pid && relayed_signal_is_typed(signal));
		if (signal->is_shared && signal->number < FIRST_QUEUED_SIGNAL)
			sigaddset(&shared, signal->number);
	}
	relay.classified = relay.ours.count;
}

bool relay_next(struct relayed_signal *signal)
{
	if (relay.taken == relay.classified) {
		if (relay.classified)
			relay.ours.count = relay.classified = relay.taken = 0;
		if (relay.has_reports)
			read_reports();
		if (!relay.ours.count || (relay.monitor.pid && is_too_soon()))
			return false;
		classify();
	}
	*signal = relay.ours.items[relay.taken++].signal;
	return true;
}

/*
 * Whether a signal to our group has missed the child, and untraced would not have. A parent such as
 * `timeout` signals both its child and its group, and the two may reach us as one.
 */
static bool has_missed_child(const struct relayed_signal *signal)
{
	return !signal->has_reached_child && getpgid(relay.child) != getpgrp() &&
	       (getpgrp() == relay.job || (signal->sender && signal->sender == relay.job_parent));
}

void relay_pass_on(const struct relayed_signal *signal)
{
	int number = signal->number;
	// A signal that the child sent to its parent might kill it if it were sent back.
	bool is_childs = signal->sender == relay.child && !signal_is_interrupt(number);
	bool is_our_limit = number == SIGXCPU && !signal->sender;
	if (!relay.child || is_childs || is_our_limit ||
	    (signal->is_shared && !has_missed_child(signal)))
		return;
	if (signal->is_queued)
		sigqueue(relay.child, number, signal->value);
	else
		kill(signal->is_shared && has_taken_over_group() ? -relay.child : relay.child,
		     number);
}

void relay_follow_stop(int signal)
{
	// With no shell waiting to take the terminal back, the rest of the tree needs us more.
	if (signal == SIGSTOP && !is_in_foreground())
		return;
	if (relay.child_monitor.pid && signal != SIGSTOP) {
		// With no shell above it, a session leader's group is not stopped by Ctrl-Z.
		if (is_in_foreground() &&
		    (is_for_terminal_access(signal) || getsid(0) == relay.job))
			return resume_with_terminal(relay.child);
		sync_child_monitor();
	}
	reclaim_terminal(); // so that a relay above us can tell that this is job control
	signal_monitor_sync(&relay.monitor, relay.child);
	signal_act_by_default(signal);
	signal_monitor_sync(&relay.monitor, 0);
}
