#include "record/collectors/shared_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct error *shared_file_create(const char *variable, size_t size, size_t backed_size,
				 struct shared_file *file)
{
	TRY(private_folder_create(&file->folder));
	const char *path = private_folder_secret(file->folder);
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || fchmod(fd, 0666) < 0 || ftruncate(fd, size) < 0 ||
	    fallocate(fd, 0, 0, backed_size) < 0)
		return error_os(errno, "creating a file for a helper in shared memory");
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (bytes == MAP_FAILED)
		return error_os(errno, "mapping a file for a helper");
	file->bytes = bytes;
	file->size = size;
	setenv(variable, path, true);
	return NULL;
}

void shared_file_close(struct shared_file *file)
{
	if (file->bytes)
		munmap(file->bytes, file->size);
	if (file->folder)
		private_folder_remove(file->folder);
}
