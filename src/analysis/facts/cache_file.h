/*
 * A cache file keeps what was worked out from a trace, so that the trace need not be read again.
 * The timeline has one, and so do the facts that `why` uses. They live in $TRACELIGHT_HOME/cache
 * and never beside the trace, which may be read-only and is not trusted.
 *
 * A file has three parts: a store (store.h) with the bulk of the data, the "contents" (the tables
 * that say what is where in the store), and a trailer that checks them. The trailer has a "stamp",
 * a hash of this program and of the trace's files, so a file is ignored once either changes. Any
 * cache file can be deleted at any time.
 */
#pragma once

#include "analysis/facts/dict.h"
#include "analysis/facts/store.h"
#include "base/text.h"

#include <string.h>

/** A trace with fewer events is quick to read again, and is not cached. */
#define CACHE_WORTHWHILE_EVENTS 100000

struct cache_key {
	const char *trace_path, *suffix;
	uint64_t stamp;
};

/** Hash this program, and the name, size and time of each file under the trace's folder. */
uint64_t cache_stamp(const char *trace_path);

/**
 * Open the file's store and return its contents, which the caller frees. Returns NULL, and leaves
 * *out alone, if the file is missing, out of date or damaged.
 */
char *cache_file_open(const struct cache_key *key, struct store *out);

/** Give a store an unnamed file, which vanishes with the process unless it is kept. */
struct error *cache_file_begin(struct store *store);

/** Write the contents and trailer after a flushed store. Returns false if that fails. */
bool cache_file_seal(const struct store *store, const struct cache_key *key, struct text *contents);
/** Link a sealed file into the cache, and evict the least recently used ones if it is full. */
void cache_file_keep(const struct store *store, const struct cache_key *key);

#define CACHE_PUT(out, value) text_append(out, &(value), sizeof(value))

void cache_put_number(struct text *out, uint64_t number);
void cache_put_bytes(struct text *out, const void *bytes, size_t size);
void cache_put_dict(struct text *out, const struct dict *dict);

/* These read contents without bounds checks: the hash was checked, and this build wrote them. */
#define CACHE_GET(at, type)                         \
	({                                          \
		type got_;                          \
		memcpy(&got_, *(at), sizeof(got_)); \
		*(at) += sizeof(got_);              \
		got_;                               \
	})

void cache_get_dict(const char **at, struct dict *dict);
