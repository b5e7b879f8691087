/*
 * Looking at what is in the file system. Creating and replacing files is in files.h.
 *
 * `at` is the folder that a relative path starts from, as for openat().
 */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <stdbool.h>
#include <sys/stat.h>

DEFINE_AUTO(closedir, DIR *)
DEFINE_AUTO(fts_close, FTS *)

/* These two take the path as printf() would print it, and follow links. */
bool path_exists(const char *format, ...) PRINTF_LIKE(1, 2);

/** All zero if stat() fails, so that S_ISREG() and the like are then false. */
struct stat path_status(const char *format, ...) PRINTF_LIKE(1, 2);

/** The same, but of a link itself. */
struct stat link_status(int at, const char *path);

/** The pattern for names that do not start with a dot. */
#define VISIBLE_NAMES "[!.]*"

/**
 * Add the names in a folder that match a pattern of fnmatch() with FNM_EXTMATCH, but never "." or
 * "..". `order` is alphasort, versionsort or NULL. False, with errno set, if it cannot be listed.
 */
bool folder_list(struct arena *arena, int at, const char *path, const char *pattern,
		 int (*order)(const struct dirent **, const struct dirent **),
		 string_vector *names);

/** As fts_open(), from one root. */
FTS *walk_open(const char *root, int options);

/*
 * A folder of ours can stand in for something that the user named, as an unpacked one does for its
 * pack. What is shown to the user then has that name in the place of the folder's path.
 */
void path_alias_add(const char *folder, const char *alias);

/** Take a message or a path from malloc(), and return it with the aliases put in. */
NEVER_NULL char *with_path_aliases(char *text);
