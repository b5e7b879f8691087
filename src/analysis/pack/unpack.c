#include "analysis/pack/unpack.h"

#include "analysis/pack/tarball.h"
#include "base/os/files.h"
#include "base/text.h"
#include "trace/cache_folder.h"
#include "trace/pack_file.h"
#include "trace/tree.h"

#include <errno.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>

#define TEMPORARY_PREFIX "tracelight-pack-"

/* Others who find an entry empty, or remove it, hold it for a moment only. */
#define CLAIM_TRIES 200
#define CLAIM_PAUSE_US 1000

static bool command_has_gone(int wait_ms)
{
	struct pollfd socket = { .fd = STDOUT_FILENO, .events = POLLRDHUP };
	return TEMP_FAILURE_RETRY(poll(&socket, 1, wait_ms)) != 0;
}

static bool is_wanted(void)
{
	return !command_has_gone(0);
}

static struct error *fill_entry(const char *entry)
{
	AUTO_FREE char *files = xasprintf("%s/" UNPACKED_FILES, entry);
	AUTO_FREE char *stamp_path = xasprintf("%s/" UNPACKED_STAMP, entry);
	TRY(tree_remove(stamp_path));
	TRY(tree_remove(files));
	TRY(make_folders(files, 0));
	TRY(tarball_extract(STDIN_FILENO, files, is_wanted));
	uint64_t stamp = unpacked_stamp(entry);
	return write_whole_bytes(AT_FDCWD, stamp_path, &stamp, sizeof(stamp), 0);
}

/* Make the entry whole, unless another unpacker does, and give a descriptor that holds it. */
static struct error *unpack_into(const char *entry, int *hold)
{
	for (int tries = 0; tries < CLAIM_TRIES; tries++, usleep(CLAIM_PAUSE_US)) {
		if ((*hold = unpacked_hold(entry)) >= 0)
			return NULL;
		if (private_mkdir(AT_FDCWD, entry, 0) != 0 && errno != EEXIST)
			return error_os(errno, "creating %s", entry);
		AUTO_CLOSE int fd = open(entry, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		struct stat status;
		if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0 || fstat(fd, &status) != 0 ||
		    !status.st_nlink || !cache_entry_is_trusted(&status))
			continue;
		struct error *err = fill_entry(entry);
		if (err) {
			error_free(tree_remove(entry));
			return err;
		}
		// The next turn checks the entry, since it can be evicted while the lock changes.
	}
	return error_os(EBUSY, "locking %s", entry);
}

/* Remove what is not in use among the entries that match, but for one that is to stay. */
static void remove_unused(const char *folder, const char *pattern, bool (*must_stay)(const char *))
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR string_vector names = { 0 };
	folder_list(arena, AT_FDCWD, folder, pattern, NULL, &names);
	vector_foreach(name, &names) {
		const char *entry = arena_printf(arena, "%s/%s", folder, *name);
		if (!must_stay || !must_stay(entry))
			cache_remove_unused(entry);
	}
}

static bool has_stamp(const char *entry)
{
	return path_exists("%s/" UNPACKED_STAMP, entry);
}

static struct error *unpack_into_cache(const char *entry_name, char **entry, int *hold)
{
	AUTO_FREE char *cache = cache_folder();
	*entry = xasprintf("%s/%s", cache, entry_name);
	TRY(make_folders(cache, 0));
	remove_unused(cache, "*.pack", has_stamp); // which killed unpackers left
	TRY(unpack_into(*entry, hold));
	AUTO_FREE char *earlier_versions = xasprintf("%.16s.*.pack", entry_name);
	remove_unused(cache, earlier_versions, NULL);
	cache_evict();
	return NULL;
}

static struct error *unpack_for_now(char **entry, int *hold)
{
	remove_unused(temporary_folder(), TEMPORARY_PREFIX "??????", NULL);
	*entry = xasprintf("%s/" TEMPORARY_PREFIX "XXXXXX", temporary_folder());
	if (!private_mkdtemp(*entry, 0))
		return error_os(errno, "creating a folder in %s", temporary_folder());
	return unpack_into(*entry, hold);
}

static void answer(enum unpacker_answer kind, const char *text)
{
	AUTO_FREE char *line = xasprintf("%c%s", kind, text);
	write_all(STDOUT_FILENO, line, strlen(line));
	shutdown(STDOUT_FILENO, SHUT_WR);
}

void unpacker_run(const char *name, const char *entry_name)
{
	signal(SIGXFSZ, SIG_IGN);
	AUTO_FREE char *cached = NULL, *temporary = NULL;
	AUTO_CLOSE int hold = -1;
	AUTO(error_free) struct error *err = unpack_into_cache(entry_name, &cached, &hold);
	if (err && err->kind == ERROR_OS) {
		AUTO(error_free) struct error *in_cache = TAKE(err);
		err = unpack_for_now(&temporary, &hold);
		if (err && err->kind == ERROR_OS)
			err = error_wrap(err, "the cache cannot take it (%s), nor can $TMPDIR",
					 strerror(in_cache->os_errno));
	}
	if (err) {
		err = error_wrap(err, "unpacking %s", name);
		answer(UNPACKING_FAILED, err->message);
		return;
	}
	answer(temporary ? UNPACKED_FOR_NOW : UNPACKED_IN_CACHE, temporary ?: cached);
	command_has_gone(-1);
	if (temporary)
		error_free(tree_remove(temporary));
}
