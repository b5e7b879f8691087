/*
 * LTTng's `index/NAME.idx`, which lists the packets of the stream file NAME. It is only ever a
 * hint: it may be absent, stale or wrong, and the packets themselves have the last word.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ctf_index_entry {
	uint64_t offset; /* bytes */
	uint64_t begin_cycles;
};

struct ctf_index {
	int fd;
	uint64_t entry_bytes;
	uint64_t count; /* 0 if there is no usable index */
};

#define AUTO_INDEX __attribute__((cleanup(ctf_index_close)))

struct ctf_index ctf_index_open(const char *stream_path);
void ctf_index_close(struct ctf_index *index);

bool ctf_index_read(const struct ctf_index *index, uint64_t position,
		    struct ctf_index_entry *entry);

/** Whether the index lists a packet at or after byte `size`, which means that the file was cut. */
bool ctf_index_outruns(const char *stream_path, uint64_t size);
