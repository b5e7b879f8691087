#include "trace/tree.h"

#include "base/os/files.h"
#include "base/os/paths.h"
#include "trace/own_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

static struct error *list_files(struct arena *arena, const char *root, bool follows_traces,
				tree_file_vector *files)
{
	const char *top = arena_printf(arena, "%s/.", root);
	AUTO(fts_close) FTS *walk = walk_open(top, FTS_PHYSICAL | FTS_NOCHDIR);
	if (!walk)
		return error_os(errno, "opening %s", root);
	for (FTSENT *entry; (entry = fts_read(walk));) {
		const char *name = entry->fts_path + strlen(top) + (entry->fts_level > 0);
		if (entry->fts_errno && (entry->fts_errno != ENOENT || !entry->fts_level))
			return error_os(entry->fts_errno, "reading %s%s%s", root, *name ? "/" : "",
					name);
		if (follows_traces && entry->fts_info == FTS_SL && holds_trace(entry->fts_path))
			fts_set(walk, entry, FTS_FOLLOW);
		if (entry->fts_info != FTS_F)
			continue;
		if (files->count == TREE_FILE_LIMIT)
			return error_new(ERROR_FAILED, "%s has over %d files", root,
					 TREE_FILE_LIMIT);
		vector_push(files, (struct tree_file){ arena_strdup(arena, name),
						       entry->fts_statp->st_size });
	}
	return NULL;
}

struct error *tree_list(struct arena *arena, const char *root, tree_file_vector *files)
{
	return list_files(arena, root, false, files);
}

struct error *tree_list_to_copy(struct arena *arena, const char *root, tree_file_vector *files)
{
	return list_files(arena, root, true, files);
}

struct error *tree_remove(const char *path)
{
	AUTO(fts_close) FTS *walk = walk_open(path, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV);
	if (!walk)
		return error_os(errno, "removing %s", path);
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info != FTS_D && private_remove(entry->fts_path) < 0 &&
		    errno != ENOENT)
			return error_os(errno, "removing %s", entry->fts_path);
	return NULL;
}

struct error *tree_check_trace(const char *root, const tree_file_vector *files)
{
	vector_foreach(file, files)
		if (strcmp(basename(file->name), "metadata") == 0)
			return NULL;
	return error_new(ERROR_FAILED, "no CTF trace in %s: no folder there has a 'metadata' file",
			 root);
}

void tree_list_names(struct arena *arena, const char *folder, string_vector *names)
{
	folder_list(arena, AT_FDCWD, folder, VISIBLE_NAMES, versionsort, names);
}

bool file_is_locked(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0;
}
