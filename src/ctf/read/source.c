#include "ctf/read/source.h"

#include "base/alloc.h"
#include "base/arena.h"
#include "base/cleanup.h"
#include "base/os/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

void ctf_source_fini(struct ctf_source *source)
{
	free(source->archived_path);
}

static bool read_head(int fd, uint8_t *head)
{
	errno = 0;
	return pread(fd, head, CTF_SOURCE_HEAD_BYTES, 0) == CTF_SOURCE_HEAD_BYTES;
}

bool ctf_source_identify(struct ctf_source *source, uint64_t *size)
{
	AUTO_CLOSE int fd = open(source->path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0 || !read_head(fd, source->head))
		return false;
	*size = status.st_size;
	return true;
}

/* -1 with ENOENT if another file is there. */
static int open_if_same(const struct ctf_source *source, const char *path)
{
	uint8_t head[CTF_SOURCE_HEAD_BYTES];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || !source->top_length ||
	    (read_head(fd, head) && memcmp(head, source->head, sizeof(head)) == 0))
		return fd;
	int cause = errno ?: ENOENT;
	close(fd);
	errno = cause;
	return -1;
}

static struct error *open_archived(struct ctf_source *source, int *fd)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR string_vector chunks = { 0 };
	const char *archives =
		arena_printf(arena, "%.*s/archives", (int)source->top_length, source->path);
	if (!folder_list(arena, AT_FDCWD, archives, VISIBLE_NAMES, alphasort, &chunks) &&
	    errno != ENOENT)
		return error_os(errno, "listing %s", archives);
	while (chunks.count) {
		char *path = xasprintf("%s/%s%s", archives, chunks.items[--chunks.count],
				       source->path + source->top_length);
		char *none = NULL;
		*fd = open_if_same(source, path);
		if (*fd < 0 || !atomic_compare_exchange_strong(&source->archived_path, &none, path))
			free(path);
		if (*fd >= 0)
			return NULL;
	}
	return error_os(ENOENT, "the file was cleared, overwritten or removed before it was read, "
				"so its remaining events are missing");
}

struct error *ctf_source_open(struct ctf_source *source, int *fd)
{
	const char *archived = source->archived_path;
	*fd = open_if_same(source, archived ?: source->path);
	if (*fd >= 0)
		return NULL;
	return errno == ENOENT && source->top_length ? open_archived(source, fd)
						     : error_os(errno, "opening the file");
}
