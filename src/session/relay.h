/*
 * Standing in for a child. Whoever signals us means the child, so it gets each signal once: from
 * us, unless it was sent to a process group that holds us both. When the child stops for job
 * control, we stop too, since it is us that the shell watches.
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
	bool is_queued; /* by sigqueue(), with `value` */
	union sigval value;
};

/** Take over this process's signals. Without `follows_stops`, job control is left as it is. */
struct error *relay_open(bool follows_stops);

/** Call it as soon as the child is forked. */
void relay_meet_child(pid_t child);
void relay_forget_child(void);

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
