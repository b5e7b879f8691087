/* What both ends know of the reply to `pull`: pieces of a trace's files, compressed together. */
#pragma once

#include "trace/side_files.h"

#include <stdbool.h>
#include <string.h>

/** The agent's aim, before compression. */
#define BATCH_SIZE (4U << 20)

/** What a client accepts. */
#define BATCH_LIMIT (16U << 20)

/** Each end keeps these side files for itself, wherever in the folder they are. */
static inline bool is_never_sent(const char *name)
{
	const char *side = strstr(name, ".tracelight/");
	return side && (strcmp(side, LIVE_FILE) == 0 || strcmp(side, SOURCE_FILE) == 0);
}
