/* The processes above this one, as /proc shows them. All of it is safe in signal handlers. */
#pragma once

#include "inprocess/ring/hub.h"

#pragma GCC visibility push(hidden)

#define ANCESTOR_LIMIT 256

/** 0 if there is none, or it cannot be told. */
pid_t parent_of(pid_t pid);

/**
 * Call `found` with the hub of each `record` above this process. `elsewhere` is the same file by
 * way of that recorder's root, for a process that has another /dev/shm.
 */
void find_recorders(void (*found)(const struct hub_path *path, const struct hub_path *elsewhere));

#pragma GCC visibility pop
