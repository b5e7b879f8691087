/* This machine's files and processes, as both the agent and the web API give them. */
#pragma once

#include "base/format/json.h"

/** Set `path`, `parent`, `cut` and `entries`. Given a file, it lists that file's folder. */
struct error *folder_describe(const char *given, json_object *to);

/** Set `processes`: those that this user may trace, by pid, but for this one and the kernel's. */
struct error *processes_describe(json_object *to);
