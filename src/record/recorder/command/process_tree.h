/*
 * The traced command, and everything that it starts in turn. This process becomes a subreaper, so
 * it inherits the tree's orphans and can tell when the last descendant has ended.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct process_tree {
	pid_t command;
	int status; /* as a shell would give it, once the command has exited */
	bool has_exited;
	bool is_stopped;
	int stop_signal; /* of a stop that the caller has yet to act on */
	int end_signal;	 /* that killed the command */
	bool is_empty;	 /* no descendant is left either */
};

/**
 * Before the exec, `attach` runs here while the child waits, and then `prepare` in the child, which
 * has every signal blocked and returns false, with errno set, on failure. If that or the exec
 * fails, `status` is 126 or 127, as for env.
 */
struct error *process_tree_start(struct process_tree *tree, char *const *argv,
				 bool (*prepare)(void *context),
				 struct error *(*attach)(void *context, pid_t child),
				 void *context);

/** Take note of whatever has ended or stopped. Never waits. */
void process_tree_update(struct process_tree *tree);

/** Signal the command and all its descendants. */
void process_tree_signal(const struct process_tree *tree, int signal);

/** Of any process, as far as /proc shows them. False if it shows none. */
bool descendants_signal(pid_t ancestor, int signal);
