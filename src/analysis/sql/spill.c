#include "analysis/sql/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define MEMORY_BYTES (8 << 20)

void spool_fini(struct spool *spool)
{
	if (spool->file_size)
		close(spool->fd);
	text_fini(&spool->recent);
}

/* Where SQLite puts its own. /tmp is often memory. */
static const char *temporary_folder(void)
{
	return getenv("TMPDIR") ?: access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static int open_unnamed_file(void)
{
	AUTO_FREE char *path = xasprintf("%s/tracelight-XXXXXX", temporary_folder());
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

static COLD struct error *spill(struct spool *spool)
{
	AUTO_CLOSE int new_fd = spool->file_size ? -1 : open_unnamed_file();
	int fd = spool->file_size ? spool->fd : new_fd;
	for (size_t done = 0; done < spool->recent.length;) {
		ssize_t count =
			fd < 0 ? -1
			       : pwrite(fd, spool->recent.bytes + done, spool->recent.length - done,
					(off_t)(spool->file_size + done));
		if (count < 0)
			return error_os(errno,
					"writing a temporary file in %s (set TMPDIR to move it)",
					temporary_folder());
		done += count;
	}
	spool->fd = fd;
	new_fd = -1; // NOLINT(clang-analyzer-deadcode.DeadStores): its cleanup reads it
	spool->file_size += spool->recent.length;
	spool->recent.length = 0;
	return NULL;
}

struct error *spool_append(struct spool *spool, const void *bytes, size_t size)
{
	text_append(&spool->recent, bytes, size);
	return likely(spool->recent.length < MEMORY_BYTES) ? NULL : spill(spool);
}

struct error *spool_read(const struct spool *spool, uint64_t offset, void *bytes, size_t size)
{
	size_t from_file = offset < spool->file_size ? MIN(size, spool->file_size - offset) : 0;
	if (from_file && pread(spool->fd, bytes, from_file, (off_t)offset) != (ssize_t)from_file)
		return error_os(errno, "reading a temporary file in %s", temporary_folder());
	if (from_file < size)
		memcpy((char *)bytes + from_file,
		       spool->recent.bytes + (offset + from_file - spool->file_size),
		       size - from_file);
	return NULL;
}
