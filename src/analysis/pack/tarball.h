/* Writes a .tar.zst of regular files, which does not reveal who owned them. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <signal.h>

struct tarball_member {
	const char *name; /* below the top folder */
	const char *path; /* of its contents */
};

typedef VECTOR(struct tarball_member) tarball_member_vector;

/** It unpacks to private files and folders. Gives up once *is_cancelled. */
struct error *tarball_write(int fd, const char *top, const tarball_member_vector *members,
			    const volatile sig_atomic_t *is_cancelled);
