/* The source files that stacks name. A trace can name any file, so one must also look like source.
 */
#pragma once

#include "base/text.h"
#include "ctf/read/reader.h"

/** Its name below PACKED_SOURCES, which no ".." can leave. To be freed. */
NEVER_NULL char *source_file_packed_name(const char *file);

/**
 * The copy that was packed with one of the reader's traces, or else the file itself. *path, to be
 * freed, has no links in it. Fails with ERROR_OS if there is none, and with ERROR_USAGE if it is
 * not source.
 */
struct error *source_file_read(const struct ctf_reader *reader, const char *file, char **path,
			       struct text *text);
