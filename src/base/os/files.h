/*
 * Creating and replacing files. Whatever the umask, a new file has mode 0600 and a new folder 0700.
 *
 * Under sudo, each call is first tried with the rights of the user who ran it (base/os/sudo.h), so
 * what it makes is theirs. Only where they may not write does root do it, and root follows no link
 * but its own. What root makes goes to the user if it is in a folder of theirs, or is an output.
 *
 * `folder` is what a relative path starts from, as for openat().
 */
#pragma once

#include "base/error.h"
#include "base/os/paths.h"

enum file_flags {
	FILE_REPLACE = 1 << 0, /* without it, a file that exists fails with EEXIST */
	FILE_OUTPUT = 1 << 1,  /* the user asked for it by name, so it is theirs wherever it is */
	FILE_UMASK = 1 << 2,   /* nothing made from a trace: the umask decides a new one's mode */
};

/** As openat() with O_CLOEXEC and O_NOFOLLOW, for a file of ours. */
int private_open(int folder, const char *path, int open_flags);

/** Open an output, which may be a link or a device, to append to it. Returns as open() does. */
int output_append(const char *path);

/** A file with no name, for reading and writing, in the folder at `path`. */
int private_unnamed(const char *path);

/** As mkdirat(). */
int private_mkdir(int folder, const char *path, enum file_flags flags);

/** As mkdtemp(), symlink() and remove(). */
char *private_mkdtemp(char *pattern, enum file_flags flags);
int private_symlink(const char *target, const char *path);
int private_remove(const char *path);

/** As `mkdir -p`. A folder that exists is left as it is. */
struct error *make_folders(const char *path, enum file_flags flags);

/** Let this process open as many descriptors as its hard limit allows. */
void raise_descriptor_limit(void);

struct fd_path {
	char text[32];
};

/** A path that leads to what `fd` has open, even once that is moved or deleted. */
struct fd_path fd_path(int fd);

/** To a file, pipe or socket, which raises no SIGPIPE. False, with errno set, on failure. */
bool write_all(int fd, const void *bytes, size_t size);

/*
 * A draft is a new file that takes its name only once it is whole. If it replaces a file, it keeps
 * that file's mode and, where it can, its owner. A symbolic link is followed, and stays. A device
 * or a pipe cannot be replaced, so it is written to directly.
 */
struct draft;

struct error *draft_open(int folder, const char *path, enum file_flags flags, struct draft **out);

/** Where to write. The draft owns it. */
int draft_fd(const struct draft *draft);

/** Give the file its name. The descriptor stays open, so a live output may go on growing. */
struct error *draft_commit(struct draft *draft);

/** A draft that was not committed leaves nothing behind. */
void draft_free(struct draft *draft);
DEFINE_AUTO(draft_free, struct draft *)

/** Write a file whole or not at all, through a draft. */
struct error *write_whole_bytes(int folder, const char *path, const void *bytes, size_t size,
				enum file_flags flags);
struct error *write_whole_file(int folder, const char *path, const char *text, bool may_replace);
