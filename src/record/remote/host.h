/* A machine to trace, and how to reach its agent. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

/** Names this machine, whose agent is started without ssh. */
#define LOCAL_HOST "local"

/** Tells a command that --host runs which host it is on. */
#define HOST_VARIABLE "TRACELIGHT_HOST"

struct host {
	const char *name;    /* for messages, and for finding it again */
	const char *address; /* anything that ssh accepts; NULL for this machine */
	const char *user;    /* NULL, and a port of 0, leave the choice to ssh */
	uint16_t port;
	const char *program; /* Tracelight's path there; NULL to look for it */
	bool uses_sudo;
	bool skips_key_check;
};

/** Copy its texts into the arena. */
static inline void host_keep_texts(struct arena *arena, struct host *host)
{
	const char **texts[] = { &host->name, &host->address, &host->user, &host->program };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (*texts[i])
			*texts[i] = arena_strdup(arena, *texts[i]);
}
