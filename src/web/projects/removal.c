#include "web/projects/removal.h"

#include "base/os/paths.h"
#include "ctf/write/layout.h"
#include "trace/own_files.h"
#include "trace/tree.h"

#include <byteswap.h>
#include <errno.h>
#include <fcntl.h>

static struct error *remove_file(const char *path)
{
	return unlink(path) < 0 && errno != ENOENT ? error_os(errno, "removing %s", path) : NULL;
}

/* LTTng leaves the stream of an idle CPU empty, so only its index tells what it is. */
static bool is_stream(const char *path, const char *index)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	uint32_t magic = 0;
	ssize_t size = read(fd, &magic, sizeof(magic));
	return size ? magic == LAYOUT_PACKET_MAGIC || bswap_32(magic) == LAYOUT_PACKET_MAGIC
		    : access(index, F_OK) == 0;
}

static struct error *remove_other_ctf(const char *path)
{
	AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (!has_ctf_metadata(folder))
		return NULL;
	AUTO_CLOSE int indexes = openat(folder, "index", O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR string_vector names = { 0 };
	tree_list_names(arena, path, &names);
	vector_foreach(name, &names) {
		const char *file = arena_printf(arena, "%s/%s", path, *name);
		const char *index = arena_printf(arena, "%s/index/%s.idx", path, *name);
		if (!is_stream(file, index))
			continue;
		TRY(remove_file(file));
		if (indexes >= 0)
			TRY(remove_file(index));
	}
	return remove_file(arena_printf(arena, "%s/metadata", path));
}

struct error *traces_remove_below(const char *path)
{
	AUTO(fts_close)
	FTS *walk = walk_open(path, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV);
	if (!walk)
		return error_os(errno, "removing %s", path);
	// A folder's entries are read after its first visit, so ours are gone by then.
	for (const FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info == FTS_D)
			TRY(trace_delete_top(entry->fts_path) ?: remove_other_ctf(entry->fts_path));
		else if (entry->fts_info == FTS_DP)
			rmdir(entry->fts_path);
		else if (entry->fts_info == FTS_SL && !entry->fts_level)
			return remove_file(path);
	}
	return NULL;
}
