#include "analysis/sql/spill.h"

#include "base/os/files.h"
#include "trace/cache_folder.h"

#include <errno.h>
#include <string.h>

#define MEMORY_BYTES (8 << 20)
#define BUFFER_BYTES (256 << 10)

void spill_fini(struct spill *spill)
{
	if (spill->has_file)
		close(spill->fd);
	text_fini(&spill->recent);
}

/* Not O_TMPFILE, which some file systems that TMPDIR may name, such as NFS, lack. */
static int open_unnamed_file(void)
{
	AUTO_FREE char *path = xasprintf("%s/tracelight-XXXXXX", temporary_folder());
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

static struct error *write_to_file(struct spill *spill, const void *bytes, size_t size)
{
	if (!spill->has_file)
		spill->fd = open_unnamed_file();
	spill->has_file = spill->fd >= 0;
	if (!spill->has_file || !write_all(spill->fd, bytes, size))
		return error_os(errno, "writing a temporary file in %s (set TMPDIR to move it)",
				temporary_folder());
	spill->file_size += size;
	return NULL;
}

struct error *spill_append(struct spill *spill, const void *bytes, size_t size)
{
	if (likely(spill->recent.length + size < (spill->has_file ? BUFFER_BYTES : MEMORY_BYTES))) {
		text_append(&spill->recent, bytes, size);
		return NULL;
	}
	TRY(write_to_file(spill, spill->recent.bytes, spill->recent.length));
	spill->recent.length = 0;
	return write_to_file(spill, bytes, size);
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
