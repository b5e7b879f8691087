/*
 * The relay passes signals on to a child, so that it acts as if we were not in between. Whoever
 * signals us means the child, so it gets each signal once: from us, unless it was sent to a process
 * group that holds us both. When the child stops for job control, we stop too, since it is us that
 * the shell watches.
 *
 * Where we lead our process group, the child would have, and setpgid(0, 0) would have changed
 * nothing. If it makes that call, as `timeout` does, we make the two groups act as one job: the
 * terminal goes to the one that needs it, and what is typed reaches both.
 *
 * A process has one relay, which one thread drives.
 */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stdbool.h>

struct relayed_signal {
	int number;
	pid_t sender;	/* 0 for the kernel, and -1 for a process outside our pid namespace */
	bool is_shared; /* it was sent to our whole process group */
	bool has_reached_child; /* in a group of its own, from the terminal */
	bool is_queued;		/* by sigqueue(), with `value` */
	union sigval value;
};

/** Take over this process's signals. Without `follows_stops`, job control is left as it is. */
struct error *relay_open(bool follows_stops);

/** Before forking a process that will open a relay: its child stands for this process. */
void relay_delegate(void);

/** Call it as soon as the child is forked. */
void relay_set_child(pid_t child);
void relay_unset_child(void);

/** Call it often while the child lives, before relay_next(). */
void relay_share_terminal(bool is_child_stopped);

/** The child has exited. What was typed at it is ready for relay_next() afterwards. */
void relay_take_terminal_back(void);

/** Take the next signal that has come. False if none has. Costs no system call then. */
bool relay_next(struct relayed_signal *signal);

/** Send it to the child, unless the child has had it. The child must not have been reaped. */
void relay_pass_on(const struct relayed_signal *signal);

/** It asks us to end, and is not SIGHUP under nohup. */
bool relayed_signal_interrupts(const struct relayed_signal *signal);

/** Ctrl-C or Ctrl-\. */
bool relayed_signal_is_typed(const struct relayed_signal *signal);

/** The child was stopped by this signal. If that is job control, return once it is continued. */
void relay_follow_stop(int signal);
