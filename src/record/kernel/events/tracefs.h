/* Opens tracefs, the file system in which the kernel lists its tracepoints and their formats. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/** Open the system's tracefs or, failing that, a mount of our own that no one else can see. */
struct error *tracefs_open(int *fd);

/** Append a file's text. */
struct error *tracefs_read(int tracefs, const char *path, struct text *text);
