#include "record/sessions/state_folder.h"

#include "base/os/files.h"
#include "base/os/home.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

char *state_folder_path(void)
{
	return xasprintf("%s/sessions-%u", tracelight_home(), geteuid());
}

struct error *state_folder_open(bool may_create, int *folder)
{
	AUTO_FREE char *path = state_folder_path();
	if (may_create)
		TRY(make_folders(tracelight_home(), 0));
	// This one is root's own even under sudo, as root trusts what is in it.
	if (may_create && mkdir(path, 0700) < 0 && errno != EEXIST)
		return error_os(errno, "creating %s", path);
	*folder = -1;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (fd < 0 && errno == ENOENT && !may_create)
		return NULL;
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_os(errno, "opening %s", path);
	if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
		return error_new(ERROR_FAILED,
				 "%s belongs to another user, or others can write to it", path);
	*folder = TAKE_FD(fd);
	return NULL;
}
