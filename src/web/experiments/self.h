/* Running one of this program's own commands as a child, in a session of its own. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <sys/types.h>

struct child_setting {
	const char *directory; /* may be NULL */
	const char *terminal;  /* its controlling one, which takes all that it prints; or NULL */
	const char *prompt_address; /* for the questions of its ssh; may be NULL */
	int output, errors;	    /* where it prints without one */
};

struct child {
	pid_t pid; /* 0 once it has been waited for */
	int pidfd; /* readable once it has ended; -1 if there is no child */
};

/** `words` begins with the command's name. */
struct error *self_start(const string_vector *words, const struct child_setting *setting,
			 struct child *child);

/** Its status, as a shell would give it. */
int child_wait(struct child *child);
void child_kill(const struct child *child);

/** Kills it, unless it has been waited for. */
void child_fini(struct child *child);
