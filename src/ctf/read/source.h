/*
 * Where a stream file's bytes come from. While a recording is live, a path does not name one file:
 * a rotation moves the file to archives/CHUNK, and it, a clearing or a limit on the number of files
 * gives the path to another. So such a file is known by its head, which no other file shares, and
 * that is checked each time it is opened.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/** In our packets, this takes in the trace's UUID, the stream, the times and the number. */
#define CTF_SOURCE_HEAD_BYTES 72

struct ctf_source {
	const char *path;  /* at which it was found */
	size_t top_length; /* of its live recording's path; 0 if it stays where it is */
	uint8_t head[CTF_SOURCE_HEAD_BYTES];
	char *_Atomic archived_path; /* NULL until it is found to have moved */
};

void ctf_source_fini(struct ctf_source *source);

/** Set `head`, and give the size of that same file. False, with errno 0 if it is too short. */
bool ctf_source_identify(struct ctf_source *source, uint64_t *size);

/** Open it wherever it now is. Any thread may call this. */
struct error *ctf_source_open(struct ctf_source *source, int *fd);
