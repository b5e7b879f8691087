/*
 * Under sudo we run as root, but write files for the user who ran it. A thread takes on that
 * user's rights over files while it creates one: the file is then theirs from the start, and a link
 * of theirs leads nowhere that they could not write themselves.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct sudo_user {
	uid_t uid; /* 0 if there is none */
	gid_t gid;
};

/** The user who ran sudo or pkexec, if we are root. */
struct sudo_user sudo_user(void);

/** The same for another process. */
struct sudo_user sudo_user_of(pid_t pid);

/** In this thread, for a server that works for several users in turn. Returns the one before. */
struct sudo_user sudo_user_set(struct sudo_user user);

static inline void sudo_user_restore(const struct sudo_user *before)
{
	sudo_user_set(*before);
}

/** Until the end of the block. */
#define WORK_FOR(user)                                                                      \
	__attribute__((cleanup(sudo_user_restore), unused)) struct sudo_user user_before_ = \
		sudo_user_set(user)

/** Take on that user's rights over files, in this thread. False if there is no such user. */
bool sudo_user_enter(void);

/** Go back to root's rights. Keeps errno. */
void sudo_user_leave(void);
