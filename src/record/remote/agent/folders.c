#include "base/arena.h"
#include "base/os/files.h"
#include "record/remote/agent/listings.h"
#include "trace/side_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define ENTRY_LIMIT 10000

struct entry {
	const char *name;
	bool is_folder, is_executable;
	uint64_t size, modified_s;
};

typedef VECTOR(struct entry) entry_vector;

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return DESCENDING(a->is_folder, b->is_folder)
		       ?: DESCENDING(b->name[0] == '.', a->name[0] == '.')
		       ?: strcasecmp(a->name, b->name) ?: strcmp(a->name, b->name);
}

static void list_folder(struct arena *arena, DIR *folder, entry_vector *entries)
{
	for (const struct dirent *entry;
	     entries->count <= ENTRY_LIMIT && (entry = readdir(folder));) {
		struct stat status = { 0 };
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		fstatat(dirfd(folder), entry->d_name, &status, AT_NO_AUTOMOUNT);
		vector_push(entries,
			    (struct entry){ arena_strdup(arena, entry->d_name),
					    S_ISDIR(status.st_mode),
					    S_ISREG(status.st_mode) && status.st_mode & 0111,
					    status.st_size, MAX(status.st_mtime, 0) });
	}
	vector_sort(entries, compare_entries);
}

/* A home has a .tracelight too, but no version in it. */
static bool is_trace(struct arena *arena, DIR *parent, const char *name)
{
	static const char *const signs[] = { (VERSION_FILE), "metadata", "kernel/metadata",
					     "ust/uid", "ust/pid" };
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (faccessat(dirfd(parent), arena_printf(arena, "%s/%s", name, signs[i]), F_OK,
			      0) == 0)
			return true;
	return false;
}

static const char *parent_of(struct arena *arena, const char *path)
{
	return arena_strndup(arena, path, MAX(strrchr(path, '/') - path, 1));
}

struct error *folder_describe(const char *given, json_object *to)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_FREE char *real_path = realpath(given, NULL);
	struct stat status;
	if (!real_path || stat(real_path, &status) != 0)
		return error_os(errno, "opening %s", given);
	const char *path = S_ISDIR(status.st_mode) ? real_path : parent_of(arena, real_path);
	AUTO(closedir) DIR *folder = opendir(path);
	if (!folder)
		return error_os(errno, "listing %s", path);
	AUTO_VECTOR entry_vector entries = { 0 };
	list_folder(arena, folder, &entries);

	member_set_text(to, "path", path);
	member_set_text(to, "parent", path[1] ? parent_of(arena, path) : NULL);
	member_set_flag(to, "cut", entries.count > ENTRY_LIMIT);
	entries.count = MIN(entries.count, ENTRY_LIMIT);
	json_object *list = member_list(to, "entries");
	vector_foreach(entry, &entries) {
		json_object *item = list_add_object(list);
		member_set_text(item, "name", entry->name);
		if (entry->is_folder)
			member_set_text(item, "kind",
					is_trace(arena, folder, entry->name) ? "trace" : "folder");
		else
			member_set_text(item, "kind", entry->is_executable ? "executable" : "file");
		member_set_number(item, "size", entry->size);
		member_set_number(item, "modified_s", entry->modified_s);
	}
	return NULL;
}
