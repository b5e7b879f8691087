/*
 * The kernel does not say whether a signal was sent to one process or to its whole group. A signal
 * monitor is an idle child in our group, with our signal handlers: what reaches it too was sent to
 * the group. As it does not stop with us, it can also wake us.
 *
 * waitpid() does not see it without __WCLONE. `ps` shows it as `signal-witness`, with neither our
 * name nor our program, so pkill and pidof pass it by.
 */
#pragma once

#include <sys/types.h>

struct signal_monitor {
	pid_t pid; /* 0 if there is none */
	int socket;
};

/** `kept_fd` is the one descriptor that its signal handlers may use. It ends when we do. */
struct signal_monitor signal_monitor_start(int kept_fd);
void signal_monitor_end(struct signal_monitor *monitor);

/**
 * Wait until it has handled the signals sent to it so far. From then until the next call, unless
 * `stopped` is 0, it sends us SIGCONT once that process is no longer stopped.
 */
void signal_monitor_sync(const struct signal_monitor *monitor, pid_t stopped);
