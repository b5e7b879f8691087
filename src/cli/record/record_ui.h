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

struct error *serving_parse_port(struct serving *serving, const char *text);

/**
 * Fork, and have the parent show the trace at `path`. The child returns once the page is being
 * served, with *is_recorder set, to record that trace. If serving failed, it is not set.
 */
struct error *serve_recording(const struct serving *serving, const char *path, bool *is_recorder);
