/* Deleting a trace that a project or a run holds. Whatever else is in its folder stays. */
#pragma once

#include "base/error.h"

/**
 * Every recording at or below `path` goes, and so does another tracer's CTF, which an import has
 * copied there. Then the folders that are empty go. Of a link, only the link does.
 */
struct error *traces_remove_below(const char *path);
