/*
 * Where `tracelight` is. Its commands that need large libraries are in a second program, so that
 * the others start quickly. Both find installed files, and start children, from the first.
 */
#pragma once

#include "base/error.h"

#include <sys/stat.h>

/** The first program, as a path that this process and its children can run. */
const char *program_path(void);

/** Its file as it was when we began, though an upgrade may have replaced it since. */
struct stat program_status(void);

/** For the second program, as it starts. */
void program_set_path(const char *path);

/** The real path of an installed file. `folder` is relative to that of the first program. */
struct error *program_find_file(const char *folder, const char *name, char **path);
