/*
 * signal_echo [own-group]: prints the number of each signal that it gets, with any value, and emits
 * it as an event. Answers each line of input with "pong", and exits with 0 when the input ends.
 */
#include "helpers.h"
#include "provider.h"

#include <signal.h>
#include <sys/syscall.h>

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	tracepoint(test, number, 0, number);
	if (info->si_code == SI_QUEUE)
		dprintf(STDOUT_FILENO, "%d=%d\n", number, info->si_value.sival_int);
	else
		dprintf(STDOUT_FILENO, "%d\n", number);
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1)
		setpgid(0, 0);
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	sigfillset(&action.sa_mask);
	for (int number = 1; number < NSIG; number++)
		sigaction(number, &action, NULL);
	// glibc refuses signal 32, which a program with another runtime may well use.
	long raw[4];
	syscall(SYS_rt_sigaction, SIGUSR1, NULL, raw, 8);
	syscall(SYS_rt_sigaction, 32, raw, NULL, 8);
	dprintf(STDOUT_FILENO, "ready\n");
	for (char byte; read(STDIN_FILENO, &byte, 1) == 1;)
		dprintf(STDOUT_FILENO, "pong\n");
	return 0;
}
