/*
 * sessions-UID in the Tracelight home, which only its user can enter:
 *
 *   socket      the daemon's
 *   lock        the daemon holds a flock on it, and writes its pid there for people to read
 *   log         what a daemon in the background has to say between requests
 *   finished/   a description of each finished session
 *
 * Several users may share a home, so its files are reached through a descriptor of this folder,
 * whose owner has been checked.
 */
#pragma once

#include "base/os/files.h"

#include <stdbool.h>

/** Without `may_create`, *folder is -1 if there is none yet. */
struct error *state_folder_open(bool may_create, int *folder);

/** For messages. The caller frees it. */
char *state_folder_path(void);
