/*
 * The files of one stream: its packets, its index and, if it has a size limit, their successors.
 * Packets come here in blocks, and a block is written whole or not at all.
 */
#pragma once

#include "base/vector.h"
#include "ctf/write/layout.h"
#include "ctf/write/writer.h"

struct stream_files {
	const char *channel_name;
	uint64_t size_limit;  /* 0 for one file; otherwise they are numbered */
	uint64_t count_limit; /* 0 to keep all */
};

/* How much of its input a stream has written. Only the caller knows what the numbers mean. */
struct stream_bookmark {
	uint64_t position;
	uint64_t lost;
};

/*
 * A stream's journal lies in shared memory, which outlives the process. Each write is announced
 * there first, so that recovery knows exactly what the files hold, wherever the process was killed.
 */
struct stream_journal {
	struct stream_bookmark saved;
	/* The write in progress, unless `end` is 0. */
	struct stream_bookmark next;
	uint64_t begin, end;
	uint32_t stream_number;
	uint32_t file_count; /* one more than its file's number; 0 if they have none */
};

/**
 * How far the writer of a journal got with its stream in `folder`. With `may_repair`, a write that
 * it left half done is taken back.
 */
struct stream_bookmark stream_journal_settle(struct stream_journal *journal, const char *folder,
					     const char *channel_name, bool may_repair);

/* Whole packets, side by side. */
struct stream_block {
	uint8_t *bytes;
	size_t size, capacity;
	bool is_huge; /* it is one huge page, and is meant to go past the file cache */
	uint64_t events;
	uint64_t begin_ns;
	VECTOR(struct layout_index_entry) entries; /* with offsets in the block, in host order */
	struct stream_bookmark bookmark;	   /* of its end */
	struct stream_block *next;
};

/* Callers may write this far past the size that they asked for. */
#define STREAM_WRITER_SLACK 64

/* What direct I/O asks of addresses, offsets and sizes, on any common disk. */
#define DIRECT_ALIGNMENT 4096
#define HUGE_BLOCK_SIZE ((size_t)2 << 20)

/** Both kinds have room past their capacity for the slack, and to be padded to the alignment. */
struct stream_block *stream_block_new(size_t capacity);
struct stream_block *stream_block_new_huge(void); /* NULL without memory */
void stream_block_free(struct stream_block *block);

struct stream_file {
	struct trace_writer *trace;
	struct stream_files files;
	uint32_t stream_number;
	struct stream_journal *journal; /* NULL for none */
	uint64_t number;		/* of the current file */
	uint64_t size, index_size;
	bool has_failed; /* a later block would leave a hole that nothing counts */
	/* Any thread may read these. */
	_Atomic uint64_t written_events, written_bytes;
	_Atomic uint64_t saved_position; /* as in the journal */
};

#define BLOCKS_AT_ONCE 8

/** Write up to BLOCKS_AT_ONCE blocks as one, and empty them. A failure waits in the trace writer.
 */
void stream_file_write(struct stream_file *file, struct stream_block *const *blocks, int count,
		       bool is_direct);

/** Nothing is to be written for the input up to here. */
void stream_file_skip_to(struct stream_file *file, struct stream_bookmark bookmark);

/** A descriptor of the current file, or -1. */
int stream_file_open(const struct stream_file *file);
