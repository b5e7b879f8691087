#include "record/remote/mirror.h"

#include "base/os/cache_trim.h"
#include "base/os/files.h"
#include "record/remote/batch.h"
#include "trace/side_files.h"
#include "trace/tree.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

#define NAME_LIMIT 1024
#define DEPTH_LIMIT 16

struct error *mirror_sizes(const char *root, json_object *sizes)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR tree_file_vector files = { 0 };
	TRY(tree_list(arena, root, &files));
	vector_foreach(file, &files)
		member_set_number(sizes, file->name, file->size);
	return NULL;
}

static bool stays_inside(const char *name)
{
	int depth = 0;
	for (const char *at = name; *at; at++)
		if (iscntrl((unsigned char)*at))
			return false;
	for (const char *part = name, *end; depth++ < DEPTH_LIMIT; part = end + 1) {
		end = strchrnul(part, '/');
		if (end - part <= 2 && part + strspn(part, ".") == end)
			return false;
		if (!*end)
			return end - name < NAME_LIMIT && !side_file_is_local(name);
	}
	return false;
}

/* One step at a time, so that no link is followed. -1 with errno set on failure. */
static int open_below(int root, const char *name)
{
	AUTO_FREE char *path = xstrdup(name);
	AUTO_CLOSE int folder = fcntl(root, F_DUPFD_CLOEXEC, 0);
	char *rest = path, *part;
	while (part = strsep(&rest, "/"), rest) {
		if (private_mkdir(folder, part, 0) < 0 && errno != EEXIST)
			return -1;
		AUTO_CLOSE int above = folder;
		folder = openat(above, part, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (folder < 0)
			return -1;
	}
	return private_open(folder, part, O_WRONLY | O_CREAT | O_NONBLOCK);
}

static struct error *apply_piece(int folder, const char *root, json_object *piece,
				 const char *bytes)
{
	const char *name = member_text(piece, "name") ?: "";
	uint64_t offset = member_number(piece, "offset"), size = member_number(piece, "size");
	if (!stays_inside(name))
		return error_new(
			ERROR_CORRUPT,
			"the agent sent a file named '%.200s', which has no place in a trace",
			name);
	struct stat status;
	AUTO_CLOSE int fd = open_below(folder, name);
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_os(errno, "writing %s/%s", root, name);
	if (!S_ISREG(status.st_mode) || offset > (uint64_t)status.st_size)
		return error_new(ERROR_CORRUPT, "what the agent sent does not continue %s/%s", root,
				 name);

	uint64_t known = MIN(status.st_size - offset, size);
	if (lseek(fd, 0, SEEK_END) < 0 || !write_all(fd, bytes + known, size - known)) {
		struct error *err = error_os(errno, "writing %s/%s", root, name);
		(void)!ftruncate(fd, status.st_size);
		return err;
	}
	// Network file systems report a full disk as any descriptor of the file is closed.
	if (close(fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return error_os(errno, "writing %s/%s", root, name);
	cache_trim(TAKE_FD(fd), status.st_size, status.st_size + size - known);
	return NULL;
}

struct error *mirror_apply(int folder, const char *root, const struct wire_frame *batch)
{
	json_object *pieces = member(batch->message, "pieces");
	uint64_t total = 0;
	list_foreach(piece, pieces)
		total += MIN(member_number(piece, "size"), BATCH_LIMIT + 1);
	if (total > BATCH_LIMIT || list_count(pieces) > TREE_FILE_LIMIT)
		return error_new(ERROR_CORRUPT, "the agent sent over %u MiB or %d files at once",
				 BATCH_LIMIT >> 20, TREE_FILE_LIMIT);

	AUTO_FREE char *bytes = xmalloc(total + 1);
	if (total &&
	    ZSTD_decompress(bytes, total, batch->payload.bytes, batch->payload.length) != total)
		return error_new(ERROR_CORRUPT, "what the agent sent is not what it announced");
	const char *at = bytes;
	list_foreach(piece, pieces) {
		TRY(apply_piece(folder, root, piece, at));
		at += member_number(piece, "size");
	}
	return NULL;
}
