/*
 * A pack (analysis/pack/pack.h) can be named wherever a trace's folder can. It is unpacked once,
 * into a folder of the cache, and trace_open() reads that folder in its place. All other code goes
 * on knowing the trace by the pack's own path, and messages show that path too.
 *
 * Unpacking needs libarchive, so a child process does it: the "unpacker" (analysis/pack/unpack.h).
 * Its standard input is the pack, and its standard output a socket. It answers with one of the
 * letters below and a text, and ends when the socket closes. If the cache could not take the pack,
 * it first removes the temporary folder that it used, so that goes even if we are killed.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define PACK_SUFFIX ".tar.zst"

/* The unpacker's first argument. The second is the pack's name, and the third its entry's. */
#define UNPACKER_VERB "unpack"

enum unpacker_answer {
	UNPACKED_IN_CACHE = 'C', /* the text is the entry's path */
	UNPACKED_FOR_NOW = 'T',	 /* the same, of a temporary one */
	UNPACKING_FAILED = 'E',	 /* the text is the message */
};

/*
 * An entry is a folder with the pack's files under UNPACKED_FILES, and a file UNPACKED_STAMP that
 * is written last. It holds a hash of their names, sizes and times.
 */
#define UNPACKED_FILES "trace"
#define UNPACKED_STAMP "stamp"

/** Finds the unpacker's program, or says why there is none. Set it before any pack is opened. */
extern struct error *(*find_unpacker)(char **path);

bool is_named_as_pack(const char *path);

bool begins_as_pack(const char *path);

/** Whether it is a regular file that is named as a pack, or begins as one. */
bool is_pack_file(const char *path);

/**
 * The folder to read for a trace's path: the same path, unless that is a pack. The folder and its
 * name then last until this process ends. Any thread may call it.
 */
struct error *trace_folder(const char *path, const char **folder);

/** What an entry's UNPACKED_STAMP should hold now. */
uint64_t unpacked_stamp(const char *entry);

/** If the entry is whole, mark it as used, and return a descriptor that keeps it so. Else -1. */
int unpacked_hold(const char *entry);
