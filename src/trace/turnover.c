#include "trace/turnover.h"

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/os/paths.h"
#include "trace/side_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#define POLL_US 1000
#define MAX_POLLS 1000

int turnover_begin(const char *folder)
{
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	// Recording matters more than its readers, so it goes on if this fails.
	fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK });
	return fd;
}

bool turnover_is_under_way(const char *folder)
{
	AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct flock lock = { .l_type = F_WRLCK };
	return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool turnover_await(const char *folder)
{
	int polls = 0;
	for (; polls < MAX_POLLS && turnover_is_under_way(folder); polls++)
		usleep(POLL_US);
	return polls;
}

uint64_t turnover_stamp(const char *folder)
{
	// Each chunk has its own, which is written once. Its inode may be that of a deleted one.
	struct stat status = path_status("%s/" VERSION_FILE, folder);
	return hash_add(hash_add(status.st_ino, status.st_mtim.tv_sec), status.st_mtim.tv_nsec);
}
