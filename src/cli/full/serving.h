/* What `ui` and `record --ui` share: serving the page until a signal comes. */
#pragma once

#include "cli/record/record_ui.h"

struct timeline_source;

/** Its path may be NULL. */
struct error *serve_trace(const struct serving *serving, const struct timeline_source *trace);
