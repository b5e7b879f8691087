/*
 * A cache file keeps what was worked out from a trace, so that the trace need not be read again.
 * The timeline has one, and so does each table of facts. They live in $TRACELIGHT_HOME/cache and
 * never beside the trace, which may be read-only and is not trusted.
 *
 * A file has three parts: a store (store.h) with the bulk of the data, the "contents" (which say
 * what is where in the store), and a trailer. The trailer has a "stamp", a hash of this program and
 * of the trace's files, so a file is ignored once either changes. A file gets its name only when it
 * is whole, and can be deleted at any time.
 */
#pragma once

#include "analysis/facts/store/store.h"
#include "base/text.h"

#include <string.h>

/** A trace with fewer events is quick to read again, and is not cached. */
#define CACHE_WORTHWHILE_EVENTS 100000

enum cache_use {
	CACHE_LARGE,
	CACHE_OFF,
	CACHE_ALWAYS,
};

/** What $TRACELIGHT_CACHE asks for. */
enum cache_use cache_use(void);

bool cache_is_worthwhile(uint64_t events);

struct cache_key {
	const char *trace_path, *suffix;
	uint64_t stamp;
};

/** Hash this program, and of each file under the folder its name, size, time and readability. */
uint64_t cache_stamp(const char *trace_path);

/** Hash the same of one file, which may be missing. */
uint64_t cache_file_stamp(const char *path);

/**
 * Open the file's store and return its contents, which the caller frees. Returns NULL, and leaves
 * *out alone, if the file is missing, out of date or damaged.
 */
char *cache_file_open(const struct cache_key *key, struct store *out);

/**
 * Give a store an unnamed file, which vanishes with the process unless it is kept. Set its
 * `need` first. Returns an errno, or 0.
 */
int cache_file_begin(struct store *store);

/**
 * Write the contents after a flushed store, give the file its name, and evict the least recently
 * used files if the cache is full. Failing is harmless: the store can still be read.
 */
void cache_file_keep(const struct store *store, const struct cache_key *key,
		     const struct text *contents);

#define CACHE_PUT(out, value) text_append(out, &(value), sizeof(value))

void cache_put_number(struct text *out, uint64_t number);
void cache_put_bytes(struct text *out, const void *bytes, size_t size);
void cache_put_text(struct text *out, const char *text); /* it may be NULL */

/* These read contents without bounds checks: the file is undamaged, and this build wrote it. */
#define CACHE_GET(at, type)                         \
	({                                          \
		type got_;                          \
		memcpy(&got_, *(at), sizeof(got_)); \
		*(at) += sizeof(got_);              \
		got_;                               \
	})

/** The text is in the contents. */
const char *cache_get_text(const char **at);
