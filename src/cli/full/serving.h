/* What `ui` and `record --ui` share: the options, and serving until a signal comes. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct timeline_source;

struct serving {
	uint16_t port;
	bool opens_no_browser;
};

struct error *serving_parse_port(struct serving *serving, const char *text);

/** Its path may be NULL. */
struct error *serve_trace(const struct serving *serving, const struct timeline_source *trace);

/**
 * Fork. The child returns at once with *is_recorder set, to record into `path`. The parent shows
 * that trace, and returns with the child's exit status when it has been told to end.
 */
struct error *serve_recording(const struct serving *serving, const char *path, bool *is_recorder,
			      int *status);
