#include "analysis/sql/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define MEMORY_BYTES (8 << 20)

void spill_fini(struct spill *spill)
{
	if (spill->file_size)
		close(spill->fd);
	text_fini(&spill->recent);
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

static COLD struct error *write_to_file(struct spill *spill)
{
	AUTO_CLOSE int new_fd = spill->file_size ? -1 : open_unnamed_file();
	int fd = spill->file_size ? spill->fd : new_fd;
	for (size_t done = 0; done < spill->recent.length;) {
		ssize_t count =
			fd < 0 ? -1
			       : pwrite(fd, spill->recent.bytes + done, spill->recent.length - done,
					(off_t)(spill->file_size + done));
		if (count < 0)
			return error_os(errno,
					"writing a temporary file in %s (set TMPDIR to move it)",
					temporary_folder());
		done += count;
	}
	spill->fd = fd;
	new_fd = -1; // NOLINT(clang-analyzer-deadcode.DeadStores): its cleanup reads it
	spill->file_size += spill->recent.length;
	spill->recent.length = 0;
	return NULL;
}

struct error *spill_append(struct spill *spill, const void *bytes, size_t size)
{
	text_append(&spill->recent, bytes, size);
	return likely(spill->recent.length < MEMORY_BYTES) ? NULL : write_to_file(spill);
}

struct error *spill_read(const struct spill *spill, uint64_t offset, void *bytes, size_t size)
{
	size_t from_file = offset < spill->file_size ? MIN(size, spill->file_size - offset) : 0;
	if (from_file && pread(spill->fd, bytes, from_file, (off_t)offset) != (ssize_t)from_file)
		return error_os(errno, "reading a temporary file in %s", temporary_folder());
	if (from_file < size)
		memcpy((char *)bytes + from_file,
		       spill->recent.bytes + (offset + from_file - spill->file_size),
		       size - from_file);
	return NULL;
}
