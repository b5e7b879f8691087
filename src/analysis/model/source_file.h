/*
 * Reads the source files that stacks name, for the page and for packs. A trace is not trusted and
 * can name any file, so only one that looks like source code is read.
 */
#pragma once

#include "base/text.h"
#include "ctf/read/reader.h"

/**
 * The file's name below PACKED_SOURCES in a pack, with every ".." resolved. The caller frees it.
 */
NEVER_NULL char *source_file_packed_name(const char *file);

/**
 * Read the copy that was packed with one of the reader's traces, or else the file itself. *path
 * becomes its real path, which the caller frees. Fails with ERROR_OS if there is no such file, and
 * with ERROR_USAGE if it is not source code.
 */
struct error *source_file_read(const struct ctf_reader *reader, const char *file, char **path,
			       struct text *text);
