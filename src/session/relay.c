#include "session/relay.h"

#include "base/signals.h"
#include "base/units.h"
#include "base/vector.h"
#include "ring/ticks.h"
#include "session/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>

/* `timeout` signals its child and then its group, and a service manager one process at a time. */
#define INTERRUPT_WAIT_NS (30 * NS_PER_MS)

/* How long after the witness we may get a signal that was sent to us both. */
#define SIGHTING_LIFE_NS (100 * NS_PER_MS)
#define SYNC_ROUNDS 4

/* The handlers here and in the witness write these to one pipe. */
struct note {
	struct relayed_signal signal;
	bool is_sighting; /* by the witness */
	uint64_t read_ns;
};

static struct {
	pid_t self, child;
	int pipe[2];
	atomic_bool has_news;
	struct witness witness;
	VECTOR(struct note) ours, sightings;
	size_t settled, taken; /* of `ours`: how many are known to be shared or not, and are gone */
} relay;

static void on_signal(const siginfo_t *info)
{
	// Our own write to the terminal would be tried again, and refused again, for ever.
	if (info->si_signo == SIGTTOU && info->si_code == SI_KERNEL)
		signal(SIGTTOU, SIG_IGN);
	struct note note = { .signal = { .number = info->si_signo,
					 .sender = info->si_code <= 0 ? info->si_pid ?: -1 : 0,
					 .is_queued = info->si_code == SI_QUEUE,
					 .value = info->si_value },
			     .is_sighting = getpid() != relay.self };
	(void)!write(relay.pipe[1], &note, sizeof(note));
	relay.has_news = true;
}

struct error *relay_open(bool follows_stops)
{
	if (pipe2(relay.pipe, O_CLOEXEC | O_NONBLOCK) < 0)
		return error_os(errno, "watching for signals");
	relay.self = getpid();
	signals_catch(follows_stops ? SIGNALS_ALL : SIGNALS_FATAL, on_signal);
	return NULL;
}

void relay_meet_child(pid_t child)
{
	relay.child = child;
	relay.witness = witness_start(relay.pipe[1]);
}

void relay_forget_child(void)
{
	witness_end(&relay.witness);
	relay.child = 0;
}

/* True if there were any of ours. */
static bool read_notes(void)
{
	size_t count_before = relay.ours.count;
	relay.has_news = false;
	for (struct note note; read(relay.pipe[0], &note, sizeof(note)) == sizeof(note);) {
		note.read_ns = monotonic_ns();
		if (note.is_sighting)
			vector_push(&relay.sightings, note);
		else if (!relay.witness.pid || note.signal.sender != relay.witness.pid)
			vector_push(&relay.ours, note);
	}
	return relay.ours.count > count_before;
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
			     !(is_seen && ours->signal.number >= SIGRTMIN);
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
	if (number != SIGTSTP && number != SIGTTIN && number != SIGTTOU)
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
				    is_taken_back(note) ||
				    (!relay.witness.pid && relayed_signal_is_typed(signal));
		if (signal->is_shared && signal->number < SIGRTMIN)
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

/* Untraced, it would have led our group, so it could not have left it as `timeout` does. */
static bool has_taken_over_group(void)
{
	return getpgrp() == relay.self && getpgid(relay.child) == relay.child;
}

void relay_pass_on(const struct relayed_signal *signal)
{
	int number = signal->number;
	// It meant to tell its parent something, and the echo might kill it.
	bool is_childs = signal->sender == relay.child && !signal_is_interrupt(number);
	bool is_our_limit = number == SIGXCPU && !signal->sender;
	if (!relay.child || is_childs || is_our_limit ||
	    (signal->is_shared && getpgid(relay.child) == getpgrp()))
		return;
	if (signal->is_queued)
		sigqueue(relay.child, number, signal->value);
	else
		kill(signal->is_shared && has_taken_over_group() ? -relay.child : relay.child,
		     number);
}

void relay_follow_stop(int signal)
{
	AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	pid_t foreground = tcgetpgrp(terminal);
	// With no shell waiting to take the terminal back, the rest of the tree needs us more.
	if (signal == SIGSTOP && foreground != getpgrp() && foreground != getpgid(relay.child))
		return;
	witness_sync(&relay.witness, relay.child);
	signal_act_by_default(signal);
	witness_sync(&relay.witness, 0);
}
