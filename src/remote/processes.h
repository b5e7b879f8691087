/* The running processes that this user can make a target. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <sys/types.h>

struct running_process {
	pid_t pid;
	const char *name, *user;
	const char *command; /* its arguments, cut at 4 KiB */
};

typedef VECTOR(struct running_process) running_process_vector;

/** By pid, without this one and the kernel's own threads. The texts are in the arena. */
struct error *processes_list(struct arena *arena, running_process_vector *processes);
