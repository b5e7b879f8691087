/* What a target is chosen from: files, processes, and the classes of a JAR. */
#include "project/jar.h"
#include "remote/processes.h"
#include "web/routes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define ENTRY_LIMIT 10000

struct entry {
	const char *name;
	bool is_folder, is_executable;
};

typedef VECTOR(struct entry) entry_vector;

DEFINE_AUTO(closedir, DIR *)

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
					    S_ISREG(status.st_mode) && status.st_mode & 0111 });
	}
	vector_sort(entries, compare_entries);
}

/* A home has a .tracelight too, but no version in it. */
static bool is_trace(struct arena *arena, DIR *parent, const char *name)
{
	static const char *const signs[] = { ".tracelight/version", "metadata", "kernel/metadata",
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

struct error *get_files(struct request *request)
{
	struct json_out *out = request->out;
	struct arena *arena = request->arena;
	const char *given = request_text(request, "path") ?: ".";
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

	out_text(out, "path", path);
	out_text_if_any(out, "parent", path[1] ? parent_of(arena, path) : NULL);
	out_flag(out, "cut", entries.count > ENTRY_LIMIT);
	entries.count = MIN(entries.count, ENTRY_LIMIT);
	out_begin_list(out, "entries");
	vector_foreach(entry, &entries) {
		out_begin_object(out, NULL);
		out_text(out, "name", entry->name);
		if (entry->is_folder)
			out_text(out, "kind",
				 is_trace(arena, folder, entry->name) ? "trace" : "folder");
		else
			out_text(out, "kind", entry->is_executable ? "executable" : "file");
		out_end_object(out);
	}
	out_end_list(out);
	return NULL;
}

struct error *get_processes(struct request *request)
{
	struct json_out *out = request->out;
	AUTO_VECTOR running_process_vector processes = { 0 };
	TRY(processes_list(request->arena, &processes));
	out_begin_list(out, "processes");
	vector_foreach(process, &processes) {
		out_begin_object(out, NULL);
		out_integer(out, "pid", process->pid);
		out_text(out, "name", process->name);
		out_text(out, "user", process->user);
		out_text(out, "command", process->command);
		out_end_object(out);
	}
	out_end_list(out);
	return NULL;
}

struct error *get_jar(struct request *request)
{
	AUTO_VECTOR string_vector classes = { 0 };
	const char *path, *main_class;
	TRY(request_need_text(request, "path", &path));
	TRY(jar_list_main_classes(request->arena, path, &classes, &main_class));
	out_text_if_any(request->out, "main_class", main_class);
	out_texts(request->out, "classes", &classes);
	return NULL;
}
