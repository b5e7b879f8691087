/*
 * A mapping is a range of a process's memory that holds code. This finds the file behind one, even
 * if the process is in a container, or the file has since been deleted or replaced.
 */
#pragma once

#include "symbols/binary.h"

#include <sys/types.h>

struct mapping {
	uint64_t start, size;
	uint64_t file_offset;
	bool is_whole_object; /* all its segments, from the first, so there is no file_offset */
	const char *path;     /* as the process sees it; "[vdso]"; else it is generated code */
	uint64_t since_ns;    /* on CLOCK_MONOTONIC; 0 if it was there already */

	/* What tells the file from a later one of the same name. Either may be 0. */
	uint64_t inode;
	uint8_t build_id_size;
	uint8_t build_id[BUILD_ID_MAX_BYTES];

	/* Whose root folders the path may be under, as /proc names them. Either may be 0. */
	pid_t pid, parent_pid;
};

bool mapping_has_file(const struct mapping *mapping);

/** A descriptor for the very file that was mapped, or -1. The build id is the caller's to check. */
int mapping_open(const struct mapping *mapping);

/** From a line of /proc/PID/maps, into which the path points. False if it is not of code. */
bool mapping_parse(char *line, struct mapping *mapping);
