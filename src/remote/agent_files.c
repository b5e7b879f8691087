/* Browsing, reading and writing the host's files. */
#include "remote/agent_verbs.h"
#include "remote/listings.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define PART_SIZE (1U << 20)

struct error *errand_list(struct errand *errand)
{
	return folder_describe(member_text(errand->request, "path") ?: ".", errand->result);
}

/* A device or a pipe could hold us for ever. */
static struct error *open_regular(const char *path, int flags, int *out, struct stat *status)
{
	AUTO_CLOSE int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
	if (fd < 0 || fstat(fd, status) < 0)
		return error_os(errno, "opening %s", path);
	if (!S_ISREG(status->st_mode))
		return error_new(ERROR_FAILED, "%s is not a regular file", path);
	*out = TAKE_FD(fd);
	return NULL;
}

struct error *errand_read(struct errand *errand)
{
	const char *path = member_text(errand->request, "path");
	AUTO_CLOSE int fd = -1;
	struct stat status = { 0 };
	TRY(open_regular(path, O_RDONLY, &fd, &status));
	AUTO_FREE char *bytes = xmalloc(PART_SIZE);
	ssize_t count =
		pread(fd, bytes, PART_SIZE, (off_t)member_number(errand->request, "offset"));
	if (count < 0)
		return error_os(errno, "reading %s", path);
	text_append(errand->result_payload, bytes, count);
	member_set_number(errand->result, "size", status.st_size);
	return NULL;
}

struct error *errand_write(struct errand *errand)
{
	const char *path = member_text(errand->request, "path");
	off_t offset = (off_t)member_number(errand->request, "offset");
	int flags =
		offset ? 0 : O_CREAT | (member_flag(errand->request, "replace") ? O_TRUNC : O_EXCL);
	AUTO_CLOSE int fd = -1;
	struct stat status;
	TRY(open_regular(path, O_WRONLY | flags, &fd, &status));
	if (lseek(fd, offset, SEEK_SET) < 0 ||
	    (errand->payload->length &&
	     !write_all(fd, errand->payload->bytes, errand->payload->length)) ||
	    close(TAKE_FD(fd)) < 0)
		return error_os(errno, "writing %s", path);
	return NULL;
}

struct error *errand_make_folder(struct errand *errand)
{
	const char *path = member_text(errand->request, "path");
	return mkdir(path, 0777) < 0 ? error_os(errno, "creating %s", path) : NULL;
}
