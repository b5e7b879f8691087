#include "analysis/facts/cache_file.h"

#include "base/hash.h"
#include "base/os/files.h"
#include "base/os/paths.h"
#include "base/os/program.h"
#include "base/os/sudo.h"
#include "trace/cache_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#define CACHE_VERSION 1

struct trailer {
	uint64_t version, stamp;
	uint64_t contents_bytes, contents_hash;
};

static char *cache_path(const struct cache_key *key)
{
	AUTO_FREE char *folder = cache_folder();
	return xasprintf("%s/%016" PRIx64 "%s", folder, hash_add_text(0, key->trace_path),
			 key->suffix);
}

static uint64_t hash_file(const char *path, const struct stat *status)
{
	uint64_t hash = hash_add(hash_add_text(0, path), status->st_size);
	return hash_add(hash_add(hash, status->st_ctim.tv_sec), status->st_ctim.tv_nsec);
}

uint64_t cache_stamp(const char *trace_path)
{
	struct stat program = program_status();
	uint64_t stamp = hash_file(TRACELIGHT_VERSION, &program);
	AUTO(fts_close)
	FTS *walk = walk_open(trace_path, FTS_LOGICAL);
	for (const FTSENT *entry; walk && (entry = fts_read(walk));)
		if (entry->fts_info == FTS_F)
			stamp += hash_file(entry->fts_path, entry->fts_statp);
	return stamp;
}

struct error *cache_file_begin(struct store *store)
{
	AUTO_FREE char *folder = cache_folder();
	error_free(make_folders(folder, 0));
	const char *places[] = { folder, cache_spare_folder() };
	for (size_t i = 0; i < ARRAY_SIZE(places) && store->fd < 0; i++)
		store->fd = private_unnamed(places[i]);
	return store->fd < 0 ? error_os(errno, "making room for summaries in %s or %s", places[0],
					places[1])
			     : NULL;
}

char *cache_file_open(const struct cache_key *key, struct store *out)
{
	AUTO_FREE char *path = cache_path(key);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	struct trailer trailer;
	if (fd < 0 || fstat(fd, &status) != 0 || !cache_entry_is_trusted(&status))
		return NULL;
	off_t end = status.st_size - (off_t)sizeof(trailer);
	if (pread(fd, &trailer, sizeof(trailer), end) != sizeof(trailer) ||
	    trailer.version != CACHE_VERSION || trailer.stamp != key->stamp ||
	    trailer.contents_bytes > (uint64_t)end)
		return NULL;

	struct store store = { .fd = fd, .flushed = status.st_size };
	AUTO_FREE uint8_t *contents =
		store_read(&store, end - trailer.contents_bytes, trailer.contents_bytes);
	if (hash_bytes(contents, trailer.contents_bytes) != trailer.contents_hash)
		return NULL;
	futimens(fd, NULL);
	store.fd = TAKE_FD(fd);
	*out = store;
	return (char *)TAKE(contents);
}

bool cache_file_seal(const struct store *store, const struct cache_key *key, struct text *contents)
{
	struct trailer trailer = { CACHE_VERSION, key->stamp, contents->length,
				   hash_bytes(contents->bytes, contents->length) };
	CACHE_PUT(contents, trailer);
	// This bypasses the store's own writes, so a full disk does not mark the open store as
	// failed.
	return pwrite(store->fd, contents->bytes, contents->length, (off_t)store->flushed) ==
	       (ssize_t)contents->length;
}

void cache_file_keep(const struct store *store, const struct cache_key *key)
{
	if (fdatasync(store->fd) != 0)
		return;
	AUTO_FREE char *path = cache_path(key);
	struct stat status;
	bool is_user =
		fstat(store->fd, &status) == 0 && status.st_uid != geteuid() && sudo_user_enter();
	unlink(path);
	if (linkat(AT_FDCWD, fd_path(store->fd).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
		cache_evict();
	if (is_user)
		sudo_user_leave();
}

void cache_put_number(struct text *out, uint64_t number)
{
	CACHE_PUT(out, number);
}

void cache_put_bytes(struct text *out, const void *bytes, size_t size)
{
	cache_put_number(out, size);
	if (size)
		text_append(out, bytes, size);
}

void cache_put_dict(struct text *out, const struct dict *dict)
{
	cache_put_number(out, dict->entries.count);
	vector_foreach(entry, &dict->entries)
		cache_put_bytes(out, entry->bytes, entry->size);
}

void cache_get_dict(const char **at, struct dict *dict)
{
	for (uint64_t left = CACHE_GET(at, uint64_t), size; left; left--, *at += size) {
		size = CACHE_GET(at, uint64_t);
		dict_add(dict, *at, size);
	}
}
