/*
 * Where `record` keeps the hub for its command: a folder of its own in shared memory.
 *
 * Anyone who knows the files' random name may use them, so a child that changes user is still
 * traced; only its ancestors' environment holds the name. The recorder holds a lock on the folder
 * and removes it. If it is killed, the user's next recording finds the lock free and does so.
 */
#pragma once

#include "base/error.h"
#include "ring/hub.h"

struct private_folder;

/** Also sets HUB_VARIABLE, for children to inherit. The hub's file is the caller's to create. */
struct error *private_folder_create(struct private_folder **out, struct hub_path *hub_path);
void private_folder_remove(struct private_folder *folder);
