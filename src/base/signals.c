#include "base/signals.h"

#include <errno.h>
#include <unistd.h>

static struct sigaction inherited_actions[NSIG];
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

void signals_catch(enum signal_range range, signal_fn *on_signal)
{
	if (!has_begun) {
		has_begun = true;
		pthread_sigmask(SIG_BLOCK, NULL, &inherited_mask);
		for (int signal = 1; signal < NSIG; signal++)
			sigaction(signal, NULL, &inherited_actions[signal]);
	}
	listener = on_signal;
	struct sigaction action = { .sa_sigaction = handle,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };
	sigfillset(&action.sa_mask);
	for (int signal = 1; signal < NSIG; signal++)
		if (is_in_range(signal, range) && sigaction(signal, &action, NULL) == 0)
			sigaddset(&caught, signal);
	pthread_sigmask(SIG_UNBLOCK, &caught, NULL);
}

void signals_restore(void)
{
	if (!has_begun)
		return;
	for (int signal = 1; signal < NSIG; signal++)
		sigaction(signal, &inherited_actions[signal], NULL);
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
