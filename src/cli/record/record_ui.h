/* `record --ui`: the recorder runs as a child, while the second program serves its timeline. */
#pragma once

#include "cli/command.h"

/* The options that `ui` and `record --ui` share. */
struct serving {
	uint16_t port;
	bool opens_no_browser;
};

/** --port and --no-open, for INCLUDE_FOR() that structure. */
extern const struct option_row serving_options[];

/*
 * What the second program needs to serve a recording, as "PORT NO-OPEN RECORDER GO:PATH". RECORDER
 * is a process id. It waits for a byte to be written to the descriptor GO.
 */
#define SERVING_VARIABLE "TRACELIGHT_SERVING"

/**
 * Fork, and have the parent show the trace at `path`. The child returns once the page is being
 * served, with *is_recorder set, to record that trace. If serving failed, it is not set.
 */
struct error *serve_recording(struct command_line *line, const struct serving *serving,
			      const char *path, bool *is_recorder);
