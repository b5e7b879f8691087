#include "base/os/signals.h"

#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's own struct sigaction. What follows the handler differs between machines. */
struct raw_action {
	void (*handler)(int signal);
	unsigned long rest[3];
};

static struct sigaction inherited_actions[NSIG];
static struct raw_action inherited_raw_actions[NSIG];
static sigset_t inherited_mask, caught;
static bool has_begun;
static signal_fn *listener;

bool signal_is_interrupt(int signal)
{
	return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

static bool is_fatal(int signal)
{
	return signal != SIGCHLD && signal != SIGURG && signal != SIGWINCH && signal != SIGCONT &&
	       signal != SIGTSTP && signal != SIGTTIN && signal != SIGTTOU;
}

static bool is_fault(const siginfo_t *info)
{
	int signal = info->si_signo;
	return info->si_code > 0 && (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
				     signal == SIGFPE || signal == SIGTRAP || signal == SIGSYS);
}

static void handle(int signal, siginfo_t *info, void *context)
{
	int os_errno = errno;
	const struct sigaction *before = &inherited_actions[signal];
	bool is_from_self = info->si_code <= 0 && info->si_pid == getpid();
	if (is_fault(info) && before->sa_flags & SA_SIGINFO)
		before->sa_sigaction(signal, info, context); // a sanitizer's
	else if (is_fault(info))
		signal_act_by_default(signal);
	else if (listener && signal != SIGCHLD && !is_from_self)
		listener(info);
	errno = os_errno;
}

static bool is_in_range(int signal, enum signal_range range)
{
	if (range == SIGNALS_ALL)
		return true;
	if (signal_is_interrupt(signal))
		return range == SIGNALS_FATAL && !(signal == SIGHUP && signal_was_ignored(signal));
	return is_fatal(signal) && !signal_was_ignored(signal);
}

/* glibc keeps signals 32 and 33 for itself, and its sigaction() refuses them. */
static void raw_sigaction(int signal, const struct raw_action *action, struct raw_action *old)
{
	syscall(SYS_rt_sigaction, signal, action, old, (NSIG - 1) / CHAR_BIT);
}

/*
 * Give those the action of `model`. They kill until glibc needs them and installs its handlers over
 * ours, which ignore a signal from another process.
 */
static void catch_reserved(enum signal_range range, int model)
{
	struct raw_action ours = { 0 }, found = { 0 };
	raw_sigaction(model, NULL, &ours);
	for (int signal = FIRST_QUEUED_SIGNAL; signal < SIGRTMIN; signal++) {
		raw_sigaction(signal, NULL, &found);
		if (found.handler == SIG_DFL || (found.handler == SIG_IGN && range == SIGNALS_ALL))
			raw_sigaction(signal, &ours, NULL);
	}
}

void signals_catch(enum signal_range range, signal_fn *on_signal)
{
	if (!has_begun) {
		has_begun = true;
		pthread_sigmask(SIG_BLOCK, NULL, &inherited_mask);
		for (int signal = 1; signal < NSIG; signal++)
			sigaction(signal, NULL, &inherited_actions[signal]);
		for (int signal = FIRST_QUEUED_SIGNAL; signal < SIGRTMIN; signal++)
			raw_sigaction(signal, NULL, &inherited_raw_actions[signal]);
	}
	listener = on_signal;
	struct sigaction action = { .sa_sigaction = handle,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };
	sigfillset(&action.sa_mask);
	int last = 0;
	for (int signal = 1; signal < NSIG; signal++) {
		if (is_in_range(signal, range) && sigaction(signal, &action, NULL) == 0) {
			sigaddset(&caught, signal);
			last = signal;
		}
	}
	catch_reserved(range, last);
	pthread_sigmask(SIG_UNBLOCK, &caught, NULL);
}

void signals_restore(void)
{
	if (!has_begun)
		return;
	for (int signal = 1; signal < NSIG; signal++)
		sigaction(signal, &inherited_actions[signal], NULL);
	for (int signal = FIRST_QUEUED_SIGNAL; signal < SIGRTMIN; signal++)
		raw_sigaction(signal, &inherited_raw_actions[signal], NULL);
	pthread_sigmask(SIG_SETMASK, &inherited_mask, NULL);
}

bool signal_was_ignored(int signal)
{
	return inherited_actions[signal].sa_handler == SIG_IGN;
}

void signal_act_by_default(int signal)
{
	struct sigaction before = { 0 };
	sigset_t only, mask;
	sigemptyset(&only);
	sigaddset(&only, signal);
	sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, &before);
	pthread_sigmask(SIG_UNBLOCK, &only, &mask);
	raise(signal);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	sigaction(signal, &before, NULL);
}

int thread_start_without_signals(pthread_t *thread, void *(*body)(void *), void *argument)
{
	// A fault in shared memory has a handler, which must still run.
	sigset_t blocked;
	pthread_attr_t attributes;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS);
	pthread_attr_init(&attributes);
	int status = pthread_attr_setsigmask_np(&attributes, &blocked)
			     ?: pthread_create(thread, &attributes, body, argument);
	pthread_attr_destroy(&attributes);
	return status;
}
