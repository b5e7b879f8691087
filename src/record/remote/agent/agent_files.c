/* Browsing, reading and writing the host's files. */
#include "base/hash.h"
#include "record/remote/agent/agent_verbs.h"
#include "record/remote/agent/listings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#define PART_SIZE (1U << 20)

struct error *agent_verb_list(struct agent_call *call)
{
	return folder_describe(member_text(call->request, "path") ?: ".", call->result);
}

struct error *file_check_regular(const char *path, const struct stat *status)
{
	return S_ISREG(status->st_mode) ? NULL
					: error_new(ERROR_FAILED, "%s is not a regular file", path);
}

static struct error *open_regular(const char *path, int flags, int *out, struct stat *status)
{
	AUTO_CLOSE int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || fstat(fd, status) < 0)
		return error_os(errno, "opening %s", path);
	TRY(file_check_regular(path, status));
	*out = TAKE_FD(fd);
	return NULL;
}

struct error *file_read_part(const char *path, uint64_t offset, struct text *part,
			     json_object *facts)
{
	AUTO_CLOSE int fd = -1;
	struct stat status = { 0 };
	TRY(open_regular(path, O_RDONLY, &fd, &status));
	// The kernel's files have no size, and come a page at a time. One more byte shows the end.
	AUTO_FREE char *bytes = xmalloc(PART_SIZE + 1);
	size_t size = 0;
	for (ssize_t count = 1; count && size <= PART_SIZE; size += count) {
		count = pread(fd, bytes + size, PART_SIZE + 1 - size, (off_t)(offset + size));
		if (count < 0 && errno == EAGAIN && size)
			break;
		if (count < 0)
			return error_os(errno, "reading %s", path);
	}
	text_append(part, bytes, MIN(size, PART_SIZE));
	AUTO_FREE char *digest =
		xasprintf("%zu-%016" PRIx64, part->length, hash_bytes(bytes, part->length));
	AUTO_FREE char *inode = xasprintf("%ju", (uintmax_t)status.st_ino);
	AUTO_FREE char *modified =
		xasprintf("%jd.%09ld", (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
	member_set_number(facts, "size", status.st_size);
	member_set_flag(facts, "more", size > PART_SIZE);
	member_set_text(facts, "digest", digest);
	member_set_text(facts, "inode", inode);
	member_set_text(facts, "modified", modified);
	return NULL;
}

struct error *agent_verb_read(struct agent_call *call)
{
	return file_read_part(member_text(call->request, "path"),
			      member_number(call->request, "offset"), call->result_payload,
			      call->result);
}

struct error *file_write_in_place(const char *path, uint64_t offset, const struct text *bytes)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	TRY(open_regular(path, O_WRONLY, &fd, &status));
	if ((offset && lseek(fd, (off_t)offset, SEEK_SET) < 0) ||
	    !write_all(fd, bytes->bytes, bytes->length) || close(TAKE_FD(fd)) < 0)
		return error_os(errno, "writing %s", path);
	return NULL;
}

struct error *agent_verb_write(struct agent_call *call)
{
	uint64_t offset = member_number(call->request, "offset");
	return offset ? file_write_in_place(member_text(call->request, "path"), offset,
					    call->payload)
		      : agent_verb_upload(call);
}

struct error *agent_verb_make_folder(struct agent_call *call)
{
	const char *path = member_text(call->request, "path");
	return mkdir(path, 0777) < 0 ? error_os(errno, "creating %s", path) : NULL;
}
