#include "record/collectors/private_folder.h"

#include "base/os/private_paths.h"
#include "inprocess/ring/region.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#define FOLDER_PREFIX SHARED_MEMORY "/tracelight-%u-record-"

struct private_folder {
	char *path, *secret;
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

struct error *private_folder_create(struct private_folder **out)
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
	folder->secret = xasprintf("%s/" SECRET_PREFIX "%016" PRIx64 "%016" PRIx64, folder->path,
				   secret[0], secret[1]);
	if (folder->fd < 0 || flock(folder->fd, LOCK_EX) < 0 || fchmod(folder->fd, 0711) < 0) {
		struct error *err = error_os(errno, "locking %s", folder->path);
		private_folder_remove(folder);
		return err;
	}
	*out = folder;
	return NULL;
}

const char *private_folder_secret(const struct private_folder *folder)
{
	return folder->secret;
}

void private_folder_remove(struct private_folder *folder)
{
	remove_folder(folder->path, folder->fd);
	auto_close(&folder->fd);
	free(folder->path);
	free(folder->secret);
	free(folder);
}
