/*
 * Inside files.h: resolving a path safely, which matters when root works in a folder that a user
 * can change. A place is a name in a folder that is held open, so that what is checked there is
 * what is then used.
 */
#pragma once

#include "base/os/files.h"

#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <sys/stat.h>

struct place {
	int folder;
	char name[NAME_MAX + 1];
	bool is_root_for_user; /* the user who ran sudo could not do this, so root does */
	int links;	       /* how many have been followed */
};

/* Does something at a place. Returns a descriptor or 0, or else -1 with errno set. */
typedef int place_fn(struct place *place, void *context);

static inline int fail_with(int os_errno)
{
	errno = os_errno;
	return -1;
}

/** Find a path's place and act there: under sudo first as the user, and if refused, as root. */
int place_act(int folder, const char *path, place_fn *act, void *context);

/** Move to where the name leads, if it is a link that is safe to follow. -1 if it is unsafe. */
int place_follow(struct place *place);

/** As openat(), following no link but those of /proc. */
int place_open(const struct place *place, int flags);

/** Whether this is another user's file or link in a folder such as /tmp, and so may be a trap. */
bool place_is_planted(const struct place *place, const struct stat *status);

/** Whether what root makes here must then be given to the user who ran sudo. */
bool place_is_for_user(const struct place *place, enum file_flags flags);

/** Give a new file the mode and the owner that files.h promises. */
void set_new_file_rights(const struct place *place, int fd, enum file_flags flags);

/** Failure is ignored: on a file system with no owners, the file is still worth having. */
void try_chown(int fd, uid_t uid, gid_t gid);

/** For a temporary name. Never waits for entropy. */
uint64_t random_name_bits(void);
