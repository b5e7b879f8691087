#include "session/private_hub.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define FOLDER_PREFIX SHARED_MEMORY "/tracelight-%u-record-"

struct private_folder {
	char *path;
	int fd;
};

static void remove_folder(const char *path, int folder)
{
	DIR *entries = fdopendir(openat(folder, ".", O_RDONLY | O_CLOEXEC));
	for (const struct dirent *entry; entries && (entry = readdir(entries));)
		unlinkat(folder, entry->d_name, 0);
	if (entries)
		closedir(entries);
	rmdir(path);
}

/* A folder is opened to others only once it is locked, so a new one is not taken for abandoned. */
static void remove_abandoned_folders(void)
{
	AUTO_FREE char *pattern = xasprintf(FOLDER_PREFIX "*", geteuid());
	glob_t found = { 0 };
	glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_CLOSE int folder =
			open(found.gl_pathv[i], O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		struct stat status;
		if (folder >= 0 && fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
		    status.st_mode & S_IXOTH && flock(folder, LOCK_EX | LOCK_NB) == 0)
			remove_folder(found.gl_pathv[i], folder);
	}
	globfree(&found);
}

static struct error *export_hub(const char *name)
{
	const char *outer = getenv(HUB_VARIABLE) ?: "";
	int depth = 1 + (*outer != '\0');
	for (const char *at = outer; (at = strchr(at, ':')); at++)
		depth++;
	if (depth > PRIVATE_HUB_LIMIT)
		return error_new(ERROR_FAILED, "recordings can be nested at most %d deep",
				 PRIVATE_HUB_LIMIT);
	AUTO_FREE char *names = xasprintf("%s%s%s", name, *outer ? ":" : "", outer);
	return setenv(HUB_VARIABLE, names, true) < 0 ? error_os(errno, "setting " HUB_VARIABLE)
						     : NULL;
}

struct error *private_folder_create(struct private_folder **out, struct hub_path *hub_path)
{
	remove_abandoned_folders();
	AUTO_FREE char *path = xasprintf(FOLDER_PREFIX "XXXXXX", geteuid());
	if (!mkdtemp(path))
		return error_os(errno, "creating a folder in " SHARED_MEMORY);
	struct private_folder *folder = NEW(struct private_folder);
	folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	folder->path = TAKE(path);

	uint64_t secret[2];
	arc4random_buf(secret, sizeof(secret));
	AUTO_FREE char *name =
		xasprintf("%s/%016" PRIx64 "%016" PRIx64, folder->path, secret[0], secret[1]);
	snprintf(hub_path->text, HUB_PATH_LIMIT, "%s" HUB_SUFFIX, name);
	struct error *err =
		folder->fd < 0 || flock(folder->fd, LOCK_EX) < 0 || fchmod(folder->fd, 0711) < 0
			? error_os(errno, "locking %s", folder->path)
			: export_hub(name);
	if (err)
		private_folder_remove(folder);
	else
		*out = folder;
	return err;
}

void private_folder_remove(struct private_folder *folder)
{
	remove_folder(folder->path, folder->fd);
	auto_close(&folder->fd);
	free(folder->path);
	free(folder);
}
