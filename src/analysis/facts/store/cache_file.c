#include "analysis/facts/store/cache_file.h"

#include "base/hash.h"
#include "base/os/boot.h"
#include "base/os/files.h"
#include "base/os/paths.h"
#include "base/os/program.h"
#include "base/os/sudo.h"
#include "trace/cache_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>

#define CHECKED_AT_ONCE (256 << 10)

struct trailer {
	uint64_t stamp;
	uint64_t contents_bytes;
	uint64_t checksum; /* of all before it */
};

enum cache_use cache_use(void)
{
	const char *wish = getenv("TRACELIGHT_CACHE") ?: "";
	return strcasecmp(wish, "off") == 0	 ? CACHE_OFF
	       : strcasecmp(wish, "always") == 0 ? CACHE_ALWAYS
						 : CACHE_LARGE;
}

bool cache_is_worthwhile(uint64_t events)
{
	enum cache_use use = cache_use();
	return use == CACHE_LARGE ? events >= CACHE_WORTHWHILE_EVENTS : use == CACHE_ALWAYS;
}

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

/* A user's cache is also theirs under sudo, when they can read more. */
static uint64_t hash_input(const char *path, const struct stat *status)
{
	return hash_add(hash_file(path, status), access(path, R_OK) == 0);
}

uint64_t cache_stamp(const char *trace_path)
{
	struct stat program = program_status();
	uint64_t stamp = hash_file(TRACELIGHT_VERSION, &program);
	AUTO(fts_close)
	FTS *walk = walk_open(trace_path, FTS_LOGICAL);
	for (const FTSENT *entry; walk && (entry = fts_read(walk));)
		if (entry->fts_info == FTS_F)
			stamp += hash_input(entry->fts_path, entry->fts_statp);
	return stamp;
}

uint64_t cache_file_stamp(const char *path)
{
	struct stat status = path_status("%s", path);
	return hash_input(path, &status);
}

int cache_file_begin(struct store *store)
{
	store->fd = -1;
	if (cache_use() != CACHE_OFF) {
		AUTO_FREE char *folder = cache_folder();
		error_free(make_folders(folder, 0));
		store->fd = private_unnamed(folder);
	}
	store->is_temporary = store->fd < 0;
	if (store->is_temporary && store->need != STORE_FOR_LATER)
		store->fd = private_unnamed(temporary_folder());
	return store->fd < 0 ? errno : 0;
}

/*
 * Waiting for the disk would slow the first question, and a checksum of the whole file each later
 * one. But a file can be damaged only by a write or a crash. So one that is known to be whole gets
 * a mark in the nanoseconds of its time of modification, which a write or a new boot makes wrong.
 */
static long whole_mark(const struct stat *status)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	uint64_t hash =
		hash_add(hash_add_text(status->st_ino, boot_id(arena) ?: ""), status->st_size);
	return (long)(hash % NS_PER_SEC);
}

/* The seconds say when it was last used, less one, so that the time is not in the future. */
static void mark_as_whole(int fd, const struct stat *status)
{
	futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT },
					  { time(NULL) - 1, whole_mark(status) } });
}

static bool has_checksum(int fd, uint64_t size, uint64_t checksum)
{
	AUTO_FREE char *bytes = xmalloc(CHECKED_AT_ONCE);
	for (uint64_t at = 0; at < size; at += CHECKED_AT_ONCE) {
		size_t count = MIN(size - at, CHECKED_AT_ONCE);
		if (count % sizeof(uint64_t) ||
		    pread(fd, bytes, count, (off_t)at) != (ssize_t)count)
			return false;
		checksum -= store_checksum(at, bytes, count);
	}
	return !checksum;
}

char *cache_file_open(const struct cache_key *key, struct store *out)
{
	AUTO_FREE char *path = cache_path(key);
	AUTO_CLOSE int fd =
		cache_use() == CACHE_OFF ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	struct trailer trailer;
	if (fd < 0 || fstat(fd, &status) != 0 || !cache_entry_is_trusted(&status))
		return NULL;
	off_t end = status.st_size - (off_t)sizeof(trailer);
	if (pread(fd, &trailer, sizeof(trailer), end) != sizeof(trailer) ||
	    trailer.stamp != key->stamp || trailer.contents_bytes > (uint64_t)end)
		return NULL;
	if (status.st_mtim.tv_nsec != whole_mark(&status) &&
	    !has_checksum(fd, end + offsetof(struct trailer, checksum), trailer.checksum))
		return NULL;

	struct store store = { .fd = fd, .flushed = status.st_size };
	AUTO_FREE uint8_t *contents =
		store_read(&store, end - trailer.contents_bytes, trailer.contents_bytes);
	if (store.os_errno)
		return NULL;
	mark_as_whole(fd, &status);
	store.fd = TAKE_FD(fd);
	*out = store;
	return (char *)TAKE(contents);
}

/* It writes through a copy of the store, so that a full disk does not mark the open one as failed.
 */
static bool seal(const struct store *store, const struct cache_key *key,
		 const struct text *contents)
{
	struct store end = { .fd = store->fd,
			     .flushed = store->flushed,
			     .checksum = store->checksum };
	store_append(&end, contents->bytes, contents->length);
	const uint64_t head[] = { key->stamp, end.flushed + end.buffered - store->flushed };
	store_append(&end, head, sizeof(head));
	store_flush(&end);
	store_append(&end, &(uint64_t){ end.checksum }, sizeof(end.checksum));
	store_flush(&end);
	free(end.buffer);
	return !end.os_errno;
}

void cache_file_keep(const struct store *store, const struct cache_key *key,
		     const struct text *contents)
{
	struct stat status;
	if (store->is_temporary || !seal(store, key, contents) || fstat(store->fd, &status) != 0)
		return;
	mark_as_whole(store->fd, &status);
	AUTO_FREE char *path = cache_path(key);
	bool is_user = status.st_uid != geteuid() && sudo_user_enter();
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

void cache_put_text(struct text *out, const char *text)
{
	cache_put_bytes(out, text, text ? strlen(text) + 1 : 0);
}

const char *cache_get_text(const char **at)
{
	uint64_t size = CACHE_GET(at, uint64_t);
	*at += size;
	return size ? *at - size : NULL;
}
