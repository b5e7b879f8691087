/* Running one of this program's own commands as a child, in a session of its own. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <sys/types.h>

struct self_setting {
	const char *directory;	    /* may be NULL */
	const char *terminal;	    /* the path of its controlling one; may be NULL */
	const char *prompt_address; /* for the questions of its ssh; may be NULL */
	int output, errors;	    /* its stdout and stderr */
};

struct self_process {
	pid_t pid; /* 0 once it has been waited for */
	int pidfd; /* readable once it has ended; -1 if there is no child */
};

/** `words` begins with the command's name. */
struct error *self_start(const string_vector *words, const struct self_setting *setting,
			 struct self_process *child);

/** Its status, as a shell would give it. */
int self_wait(struct self_process *child);
void self_kill(const struct self_process *child);

/** Kills it, unless it has been waited for. */
void self_fini(struct self_process *child);
