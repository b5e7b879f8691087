#include "trace/cache_folder.h"

#include "base/os/home.h"
#include "base/os/paths.h"
#include "base/os/sudo.h"
#include "trace/tree.h"

#include <string.h>
#include <sys/file.h>

char *cache_folder(void)
{
	return xasprintf("%s/cache", tracelight_home());
}

const char *temporary_folder(void)
{
	const char *chosen = getenv("TMPDIR");
	return chosen && *chosen ? chosen : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

bool cache_entry_is_trusted(const struct stat *status)
{
	return status->st_uid == geteuid() || status->st_uid == (sudo_user().uid ?: geteuid());
}

bool cache_remove_unused(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	// One that was removed before the lock came may have a successor, which is not locked by
	// it.
	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0 || fstat(fd, &status) != 0 ||
	    !status.st_nlink || !cache_entry_is_trusted(&status))
		return false;
	AUTO(error_free) struct error *err = tree_remove(path);
	return !err;
}

struct entry {
	const char *path;
	struct timespec used;
	uint64_t bytes;
	bool is_folder;
};

static int compare_by_use(const void *left, const void *right)
{
	const struct timespec *a = &((const struct entry *)left)->used;
	const struct timespec *b = &((const struct entry *)right)->used;
	return a->tv_sec != b->tv_sec ? (a->tv_sec > b->tv_sec) - (a->tv_sec < b->tv_sec)
				      : (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

static uint64_t folder_bytes(const char *path)
{
	uint64_t bytes = 0;
	AUTO(fts_close) FTS *walk = walk_open(path, FTS_PHYSICAL | FTS_NOCHDIR);
	for (const FTSENT *file; walk && (file = fts_read(walk));)
		bytes += file->fts_info == FTS_F ? file->fts_statp->st_size : 0;
	return bytes;
}

void cache_evict(void)
{
	AUTO_FREE char *folder = cache_folder();
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR string_vector names = { 0 };
	AUTO_VECTOR VECTOR(struct entry) entries = { 0 };
	uint64_t total = 0;
	folder_list(arena, AT_FDCWD, folder, VISIBLE_NAMES, NULL, &names);
	vector_foreach(name, &names) {
		const char *path = arena_printf(arena, "%s/%s", folder, *name);
		struct stat status = link_status(AT_FDCWD, path);
		if (strspn(*name, "0123456789abcdef") != 16 || !status.st_mode)
			continue;
		bool is_folder = S_ISDIR(status.st_mode);
		uint64_t bytes = is_folder ? folder_bytes(path) : (uint64_t)status.st_size;
		vector_push(&entries, (struct entry){ path, status.st_mtim, bytes, is_folder });
		total += bytes;
	}
	vector_sort(&entries, compare_by_use);
	// The newest stays, however large it is.
	for (size_t i = 0; i + 1 < entries.count && total > CACHE_LIMIT_BYTES; i++) {
		const struct entry *entry = &entries.items[i];
		if (entry->is_folder ? cache_remove_unused(entry->path) : unlink(entry->path) == 0)
			total -= entry->bytes;
		else if (entry->bytes > CACHE_LIMIT_BYTES / 2)
			total -= entry->bytes -
				 CACHE_LIMIT_BYTES / 2; // so it leaves room for its facts
	}
}
