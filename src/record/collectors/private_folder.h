/*
 * Where `record` keeps what it shares with its command: a folder of its own in shared memory.
 *
 * Anyone who knows the files' random name may use them, so a child that changes user is still
 * traced; only its ancestors' environment holds the name, and base/os/private_paths.h keeps it out
 * of traces. The recorder holds a lock on the folder and removes it. If it is killed, the user's
 * next recording finds the lock free and does so.
 */
#pragma once

#include "base/error.h"

struct private_folder;

struct error *private_folder_create(struct private_folder **out);

/** A path in the folder that nobody can guess. Files of that name are the caller's to create. */
const char *private_folder_secret(const struct private_folder *folder);
void private_folder_remove(struct private_folder *folder);
