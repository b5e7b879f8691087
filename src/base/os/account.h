/*
 * Running a command as another user. The account is looked up before the fork, since a lookup is
 * not safe in the child of a process that has threads.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct account {
	const char *name, *home, *shell;
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int group_count;
};

/** By name, or else by number. Fails unless we are root, or are that user. */
struct error *account_find(struct arena *arena, const char *name, const struct account **out);

/** In a child: take on the user's ids, groups and variables. False, with errno set, on failure. */
bool account_enter(const struct account *account);
