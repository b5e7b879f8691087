#include "record/recorder/spool.h"

#include "base/cleanup.h"
#include "base/compiler.h"
#include "base/os/paths.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* A file system may allocate ahead, and a file's last block stays until the file outgrows it. */
static uint64_t bytes_held(const FTSENT *file)
{
	AUTO_CLOSE int fd = open(file->fts_path, O_RDONLY | O_CLOEXEC);
	off_t start = lseek(fd, 0, SEEK_DATA);
	return start < 0 ? 0
			 : MAX(file->fts_statp->st_size - start - file->fts_statp->st_blksize, 0);
}

/* The bytes of stream files that are still there. */
static uint64_t spool_measure(const char *path)
{
	uint64_t held = 0;
	AUTO(fts_close)
	FTS *walk = walk_open(path, FTS_PHYSICAL | FTS_NOCHDIR);
	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		if (entry->fts_level && entry->fts_name[0] == '.')
			fts_set(walk, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_F && strcmp(entry->fts_name, "metadata") != 0)
			held += bytes_held(entry);
	}
	return held;
}

bool spool_is_full(struct spool_gauge *gauge, const char *path, uint64_t limit, uint64_t written)
{
	if (gauge->held + (written - gauge->written) < limit)
		return false;
	*gauge = (struct spool_gauge){ spool_measure(path), written };
	return gauge->held >= limit;
}

/* Only whole blocks, so that a byte reads either as it was or as a hole. */
void spool_release(int fd, uint64_t size)
{
	struct stat status;
	if (fstat(fd, &status) == 0 && size >= (uint64_t)status.st_blksize)
		fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  (off_t)(size - size % status.st_blksize));
}
