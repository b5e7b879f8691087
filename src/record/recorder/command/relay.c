#include "record/recorder/command/relay.h"

#include "base/format/units.h"
#include "base/os/clock.h"
#include "base/os/signals.h"
#include "base/vector.h"
#include "record/recorder/command/signal_monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>

/* `timeout` signals its child and then its group, and a service manager one process at a time. */
#define INTERRUPT_WAIT_NS (30 * NS_PER_MS)

/* How long after the witness we may get a signal that was sent to us both. */
#define SIGHTING_LIFE_NS (100 * NS_PER_MS)
#define SYNC_ROUNDS 4

/* The handlers here and in the witnesses write these to one pipe. */
struct note {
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
	atomic_bool has_news;
	struct witness witness;
	struct witness lookout; /* in the child's group, once that has had the terminal */
	VECTOR(struct note) ours, sightings;
	size_t settled, taken; /* of `ours`: how many are known to be shared or not, and are gone */
} relay = { .terminal = -1 };

static void on_signal(const siginfo_t *info)
{
	// Our own write to the terminal would be tried again, and refused again, for ever.
	if (info->si_signo == SIGTTOU && info->si_code == SI_KERNEL && getpid() == relay.self)
		signal(SIGTTOU, SIG_IGN);
	struct note note = { .signal = { .number = info->si_signo,
					 .sender = info->si_code <= 0 ? info->si_pid ?: -1 : 0,
					 .is_queued = info->si_code == SI_QUEUE,
					 .value = info->si_value },
			     .receiver = getpid() };
	(void)!write(relay.pipe[1], &note, sizeof(note));
	relay.has_news = true;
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

void relay_meet_child(pid_t child)
{
	relay.child = child;
	relay.witness = witness_start(relay.pipe[1]);
	relay.terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

void relay_forget_child(void)
{
	relay_take_terminal_back();
	witness_end(&relay.witness);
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
static void take_from_lookout(struct note note)
{
	struct relayed_signal *signal = &note.signal;
	if (signal->sender && (signal->number != SIGTSTP || signal->sender == relay.self))
		return;
	kill(0, signal->number);
	signal->has_reached_child = true;
	vector_push(&relay.ours, note);
}

/* True if there were any of ours. */
static bool read_notes(void)
{
	size_t count_before = relay.ours.count;
	relay.has_news = false;
	for (struct note note; read(relay.pipe[0], &note, sizeof(note)) == sizeof(note);) {
		note.read_ns = monotonic_ns();
		bool is_lookouts = note.receiver == relay.lookout.pid;
		if (relay.lookout.pid && !note.signal.sender &&
		    is_for_terminal_access(note.signal.number) && is_in_foreground())
			resume_with_terminal(is_lookouts ? relay.child : getpgrp());
		else if (is_lookouts)
			take_from_lookout(note);
		else if (note.receiver != relay.self)
			vector_push(&relay.sightings, note);
		else if (!relay.witness.pid || note.signal.sender != relay.witness.pid)
			vector_push(&relay.ours, note);
	}
	return relay.ours.count > count_before;
}

void relay_share_terminal(bool is_child_stopped)
{
	if (relay.lookout.pid)
		read_notes();
	if (relay.terminal < 0 || relay.keeps_terminal || !has_taken_over_group() ||
	    tcgetpgrp(relay.terminal) != getpgrp() || getsid(relay.child) != getsid(0))
		return;
	if (!relay.lookout.pid) {
		relay.lookout = witness_start(relay.pipe[1]);
		if (!relay.lookout.pid)
			return;
		setpgid(relay.lookout.pid, relay.child);
	}
	// One of its group may have been stopped already, for using the terminal too soon.
	if (is_child_stopped)
		give_terminal(relay.child);
	else
		resume_with_terminal(relay.child);
}

static void reclaim_terminal(void)
{
	if (relay.lookout.pid && tcgetpgrp(relay.terminal) == relay.child)
		give_terminal(getpgrp());
}

static void hear_lookout(void)
{
	if (!relay.lookout.pid)
		return;
	witness_sync(&relay.lookout, 0);
	read_notes();
}

void relay_take_terminal_back(void)
{
	reclaim_terminal();
	hear_lookout();
	witness_end(&relay.lookout);
}

static bool is_same(const struct relayed_signal *a, const struct relayed_signal *b)
{
	return a->number == b->number && a->sender == b->sender;
}

/* Real-time signals queue, so they pair off. The kernel may merge repeats of the others. */
static bool take_sighting(const struct note *ours)
{
	bool is_seen = false;
	size_t kept = 0;
	vector_foreach(sighting, &relay.sightings) {
		bool is_stale = sighting->read_ns + SIGHTING_LIFE_NS < ours->read_ns;
		bool pairs = !is_stale && is_same(&sighting->signal, &ours->signal) &&
			     !(is_seen && ours->signal.number >= FIRST_QUEUED_SIGNAL);
		is_seen |= pairs;
		if (!pairs && !is_stale)
			relay.sightings.items[kept++] = *sighting;
	}
	relay.sightings.count = kept;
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

/* SIGCONT takes back a stop that is pending, so the witness may have missed that one. */
static bool is_taken_back(const struct note *note)
{
	int number = note->signal.number;
	if (number != SIGTSTP && !is_for_terminal_access(number))
		return false;
	while (++note < relay.ours.items + relay.ours.count)
		if (note->signal.number == SIGCONT)
			return true;
	return false;
}

static bool is_too_soon(void)
{
	vector_foreach(note, &relay.ours)
		if (signal_is_interrupt(note->signal.number) && note->signal.sender)
			return monotonic_ns() - note->read_ns < INTERRUPT_WAIT_NS;
	return false;
}

static void settle(void)
{
	for (int round = 0; round < SYNC_ROUNDS; round++) {
		witness_sync(&relay.witness, 0);
		if (!read_notes())
			break;
	}
	sigset_t shared;
	sigemptyset(&shared);
	vector_foreach(note, &relay.ours) {
		struct relayed_signal *signal = &note->signal;
		signal->is_shared = take_sighting(note) || sigismember(&shared, signal->number) ||
				    signal->has_reached_child || is_taken_back(note) ||
				    (!relay.witness.pid && relayed_signal_is_typed(signal));
		if (signal->is_shared && signal->number < FIRST_QUEUED_SIGNAL)
			sigaddset(&shared, signal->number);
	}
	relay.settled = relay.ours.count;
}

bool relay_next(struct relayed_signal *signal)
{
	if (relay.taken == relay.settled) {
		if (relay.settled)
			relay.ours.count = relay.settled = relay.taken = 0;
		if (relay.has_news)
			read_notes();
		if (!relay.ours.count || (relay.witness.pid && is_too_soon()))
			return false;
		settle();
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
	// It meant to tell its parent something, and the echo might kill it.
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
	if (relay.lookout.pid && signal != SIGSTOP) {
		// With no shell above it, a session leader's group is not stopped by Ctrl-Z.
		if (is_in_foreground() &&
		    (is_for_terminal_access(signal) || getsid(0) == relay.job))
			return resume_with_terminal(relay.child);
		hear_lookout();
	}
	reclaim_terminal(); // so that a relay above us can tell that this is job control
	witness_sync(&relay.witness, relay.child);
	signal_act_by_default(signal);
	witness_sync(&relay.witness, 0);
}
