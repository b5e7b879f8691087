/* A .tar.zst of regular files, which does not reveal who owned them. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <signal.h>
#include <stdbool.h>

struct tarball_member {
	const char *name; /* below the top folder */
	const char *path; /* of its contents */
};

typedef VECTOR(struct tarball_member) tarball_member_vector;

/** It unpacks to private files and folders. Gives up once *is_cancelled. */
struct error *tarball_write(int fd, const char *top, const tarball_member_vector *members,
			    const volatile sig_atomic_t *is_cancelled);

/**
 * Unpack one into an empty folder, as private files. It is not trusted: links, special files, paths
 * that lead out, and too many files or bytes are refused. The error is ERROR_OS only if the folder
 * is at fault, so that another might do. Gives up, and leaves what it made, unless is_wanted().
 */
struct error *tarball_extract(int fd, const char *folder, bool (*is_wanted)(void));
