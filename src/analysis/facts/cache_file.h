/*
 * What has been worked out from a trace, kept in $TRACELIGHT_HOME/cache and never beside the trace,
 * which may be read-only and is not trusted. A file is a store, then its contents, then a trailer.
 * It is for one build of the program and one state of the trace's files, and can be deleted any
 * time.
 */
#pragma once

#include "analysis/facts/dict.h"
#include "analysis/facts/store.h"
#include "base/text.h"

#include <string.h>

#define CACHE_WORTHWHILE_EVENTS 100000

struct cache_key {
	const char *trace_path, *suffix;
	uint64_t stamp;
};

/** Of this program, and of the name, size and time of each file under the folder. */
uint64_t cache_stamp(const char *trace_path);

/** The contents, to be freed. NULL, with the store left alone, if there is no sound file. */
char *cache_file_open(const struct cache_key *key, struct store *out);

/** Give a store a file with no name, which goes with the process unless it is kept. */
struct error *cache_file_begin(struct store *store);

/** Add the contents to a flushed store. If that works, cache_file_keep() may follow. */
bool cache_file_seal(const struct store *store, const struct cache_key *key, struct text *contents);
void cache_file_keep(const struct store *store, const struct cache_key *key);

#define CACHE_PUT(out, value) text_append(out, &(value), sizeof(value))

void cache_put_number(struct text *out, uint64_t number);
void cache_put_bytes(struct text *out, const void *bytes, size_t size);
void cache_put_dict(struct text *out, const struct dict *dict);

/* These trust what they read: its hash has been checked, and this build wrote it. */
#define CACHE_GET(at, type)                         \
	({                                          \
		type got_;                          \
		memcpy(&got_, *(at), sizeof(got_)); \
		*(at) += sizeof(got_);              \
		got_;                               \
	})

void cache_get_dict(const char **at, struct dict *dict);
