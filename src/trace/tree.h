/* Folders with all that is below them. Links are not followed, unless that is said. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

#define TREE_FILE_LIMIT 20000

struct tree_file {
	const char *name; /* its path from the root */
	uint64_t size;
};

typedef VECTOR(struct tree_file) tree_file_vector;

/** The regular files. The root itself may be a link. */
struct error *tree_list(struct arena *arena, const char *root, tree_file_vector *files);

/** Also those of traces that are linked to, as from a project. Readers take them as a part. */
struct error *tree_list_to_copy(struct arena *arena, const char *root, tree_file_vector *files);

/** Of a link, only the link. It stays on one file system. What is not there is no error. */
struct error *tree_remove(const char *path);

/** Fails unless one of the files is a trace's metadata. */
struct error *tree_check_trace(const char *root, const tree_file_vector *files);

/** What a folder holds, but for what is hidden, by name. */
void tree_list_names(struct arena *arena, const char *folder, string_vector *names);

/** Whether a process holds an exclusive flock on it. */
bool file_is_locked(const char *folder, const char *name);
