/*
 * Recording in the foreground, as `tracelight record` does without a daemon: a command until the
 * last of its descendants exits, a running process until it does, or the whole system.
 *
 * Signals go to the command (relay.h), and recording goes on while it shuts down. A second SIGINT
 * or SIGTERM that is sent to the recorder alone ends the recording at once. When the duration is
 * up, recording ends and the tree is sent SIGTERM. If the trace cannot be written, the command runs
 * on untraced.
 */
#pragma once

#include "base/os/account.h"
#include "record/recorder/recorder.h"

struct foreground_run {
	char *const *command;	       /* for SCOPE_CHILDREN */
	const char *directory;	       /* to run that in; may be NULL */
	const struct account *account; /* to run it as; may be NULL */
	uint64_t duration_ns;	       /* 0 for no limit */

	/* The results. */
	int status;		   /* the command's, as a shell would give it */
	bool is_ended_by_ctrl_c;   /* which a shell must be able to tell, to end its script */
	struct recorder *recorder; /* finished, and the caller's to close; NULL if nothing ran */
};

/** Takes over this process's signals. In snapshot mode, it ends by writing a snapshot. */
struct error *record_in_foreground(const struct session_config *session,
				   struct foreground_run *run);
