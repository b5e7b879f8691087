/* What `ui` and `record --ui` share: serving the page until a signal comes. */
#pragma once

#include "cli/record/record_ui.h"

struct timeline_input;

/** Its path may be NULL. */
struct error *serve_trace(const struct serving *serving, const struct timeline_input *trace);

/** The second program's part of `record --ui`, which serve_recording() starts. */
extern const struct command show_recording_command;
