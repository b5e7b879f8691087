/*
 * The cache is a private folder in the user's home, for what can be made again from a trace. Each
 * entry's name begins with 16 hexadecimal digits, and its time of modification is its last use.
 *
 * An entry is a file, or a folder. A file can be deleted under its readers, but a folder cannot, so
 * whoever reads one holds a shared flock on it, and whoever fills or empties it an exclusive one.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#define CACHE_LIMIT_BYTES (8ULL << 30)

/** The caller frees it. It may not exist yet. */
char *cache_folder(void);

/** For what the cache cannot take. As in SQLite, /tmp comes last, since it is often memory. */
const char *temporary_folder(void);

/** Whether an entry is this user's, so that what it says can be believed. */
bool cache_entry_is_trusted(const struct stat *status);

/** Remove a folder with all that is in it, unless it is in use or is someone else's. */
bool cache_remove_unused(const char *path);

/** After adding an entry: remove the least recently used until the cache is within its limit. */
void cache_evict(void);
