/*
 * Starting another program as a child process, and waiting for it. This is safe in a process that
 * has threads. By default a child gets the three standard descriptors and no others.
 *
 * Use this rather than fork(), unless the child must run code of ours before it calls exec, or
 * instead of calling it.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* In place of a descriptor for the child. */
#define CHILD_DEV_NULL (-1)
#define CHILD_INHERIT (-2)

enum child_group {
	CHILD_SAME_GROUP,
	CHILD_NEW_GROUP,   /* so that kill(-pid) also reaches what it starts */
	CHILD_NEW_SESSION, /* so that it is also out of our terminal's reach */
};

/* Only `words` is needed. A member that is left out gives the child what this process has. */
struct child_options {
	const char *const *words; /* its argv, which ends with NULL */
	const char *program;	  /* in place of words[0]; without a slash, it is found in PATH */
	const char *directory;
	const int *stdio; /* three descriptors: its stdin, stdout and stderr */
	/* Changes to our environment, ending with NULL: NAME=VALUE sets, and a bare NAME unsets. */
	const char *const *variables;
	enum child_group group;
	const char *terminal;	/* for a new session, the path of its controlling terminal */
	bool keeps_descriptors; /* it also gets those that we inherited */
	bool resets_signals;	/* it ignores and blocks none, whatever we do */
};

/** Fails if the program could not be run. The error names it. */
struct error *child_start(const struct child_options *options, pid_t *pid);

/** Wait for it to end, through any signal. Returns its status as a shell would give it. */
int child_wait(pid_t pid);
