#include "web/projects/projects.h"

#include "base/os/files.h"
#include "base/os/home.h"
#include "record/remote/destinations.h"
#include "record/remote/transfer.h"
#include "trace/side_files.h"
#include "trace/tree.h"
#include "web/projects/removal.h"
#include "web/projects/saved_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/sendfile.h>

#define PROJECT_VERSION_FILE ".version"
#define VERSION "1\n"
#define COPY_PART (1 << 30)

static char *absolute(const char *path)
{
	AUTO_FREE char *here = *path == '/' ? NULL : get_current_dir_name();
	return realpath(path, NULL) ?: xasprintf("%s%s%s", here ?: "", here ? "/" : "", path);
}

static char *projects_folder(void)
{
	AUTO_FREE char *home = absolute(home_for("projects"));
	return xasprintf("%s/projects", home);
}

static struct error *path_for(const char *project, const char *trace, char **path)
{
	TRY(saved_name_check("a project", project));
	if (trace)
		TRY(saved_name_check("a trace", trace));
	AUTO_FREE char *folder = projects_folder();
	*path = xasprintf("%s/%s%s%s", folder, project, trace ? "/" : "", trace ?: "");
	return NULL;
}

static bool exists(const char *path)
{
	return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static struct error *refuse_taken(const char *project, const char *trace)
{
	return trace ? error_new(ERROR_FAILED, "project '%s' already has a trace named '%s'",
				 project, trace)
		     : error_new(ERROR_FAILED, "there already is a project named '%s'", project);
}

struct error *project_path(const char *project, const char *trace, char **path)
{
	AUTO_FREE char *folder = NULL, *found = NULL;
	TRY(path_for(project, NULL, &folder));
	TRY(path_for(project, trace, &found));
	if (!exists(folder))
		return error_new(ERROR_FAILED, "no project is named '%s'", project);
	if (!exists(found))
		return error_new(ERROR_FAILED, "project '%s' has no trace named '%s'", project,
				 trace);
	*path = TAKE(found);
	return NULL;
}

static struct error *make_project(const char *project, bool may_exist)
{
	AUTO_FREE char *path = NULL;
	TRY(path_for(project, NULL, &path));
	if (exists(path))
		return may_exist ? NULL : refuse_taken(project, NULL);
	TRY(make_folders(path, 0));
	AUTO_FREE char *version = xasprintf("%s/" PROJECT_VERSION_FILE, path);
	return write_whole_file(AT_FDCWD, version, VERSION, true);
}

struct error *project_create(const char *project)
{
	return make_project(project, false);
}

struct error *project_ensure(const char *project)
{
	return make_project(project, true);
}

struct error *project_place(const char *project, const char *trace, char **path)
{
	AUTO_FREE char *place = NULL;
	TRY(path_for(project, trace, &place));
	if (exists(place))
		return refuse_taken(project, trace);
	TRY(project_ensure(project));
	*path = TAKE(place);
	return NULL;
}

char *trace_name_from(const char *path)
{
	AUTO_FREE char *real = absolute(path);
	for (char *end = strchr(real, '\0'); end > real && end[-1] == '/';)
		*--end = '\0';
	const char *name = basename(real);
	name += strspn(name, ".");
	return xstrdup(*name ? name : "trace");
}

/* A recording of several hosts has a folder for each. */
static const char *state_of(struct arena *arena, const char *path)
{
	AUTO_VECTOR string_vector parts = { 0 };
	tree_list_names(arena, path, &parts);
	vector_push(&parts, ".");
	const char *state = access(path, F_OK) == 0 ? "complete" : "missing";
	vector_foreach(part, &parts) {
		const char *folder = arena_printf(arena, "%s/%s", path, *part);
		if (file_is_locked(folder, LIVE_FILE))
			return "live";
		if (side_file_exists(folder, ORIGIN_FILE))
			state = "partial";
	}
	return state;
}

void trace_describe(struct arena *arena, const char *path, json_object *to)
{
	char target[PATH_MAX] = "";
	AUTO_VECTOR tree_file_vector files = { 0 };
	uint64_t bytes = 0;
	error_free(tree_list(arena, path, &files));
	vector_foreach(file, &files)
		bytes += file->size;
	member_set_text(to, "name", basename(path));
	member_set_text(to, "path", path);
	member_set_text(to, "link", readlink(path, target, sizeof(target) - 1) > 0 ? target : NULL);
	member_set_text(to, "state", state_of(arena, path));
	member_set_number(to, "bytes", bytes);
}

static bool is_link(const char *path)
{
	return S_ISLNK(link_status(AT_FDCWD, path).st_mode);
}

/* A recording that has just begun has only its side files. What cannot be read may be a trace. */
static bool is_trace(struct arena *arena, const char *path)
{
	if (!S_ISDIR(link_status(AT_FDCWD, path).st_mode))
		return is_link(path);
	AUTO_VECTOR tree_file_vector files = { 0 };
	AUTO(error_free) struct error *err = tree_list(arena, path, &files);
	vector_foreach(file, &files)
		if (strcmp(basename(file->name), "metadata") == 0 || is_side_file(file->name))
			return true;
	return err || !files.count;
}

/* Lists the paths of a project's traces. The user may keep other files there too. */
static void list_traces(struct arena *arena, const char *project, string_vector *traces)
{
	AUTO_VECTOR string_vector names = { 0 };
	tree_list_names(arena, project, &names);
	vector_foreach(name, &names) {
		const char *path = arena_printf(arena, "%s/%s", project, *name);
		if (is_trace(arena, path))
			vector_push(traces, path);
	}
}

struct error *projects_list(json_object *projects)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_FREE char *folder = projects_folder();
	AUTO_VECTOR string_vector names = { 0 };
	if (access(folder, R_OK) < 0 && errno != ENOENT)
		return error_os(errno, "listing %s", folder);
	tree_list_names(arena, folder, &names);
	vector_foreach(name, &names) {
		const char *path = arena_printf(arena, "%s/%s", folder, *name);
		json_object *project = list_add_object(projects);
		member_set_text(project, "name", *name);
		member_set_text(project, "path", path);
		json_object *list = member_list(project, "traces");
		AUTO_VECTOR string_vector traces = { 0 };
		list_traces(arena, path, &traces);
		vector_foreach(trace, &traces)
			trace_describe(arena, *trace, list_add_object(list));
	}
	return NULL;
}

struct error *project_link(const char *project, const char *trace, const char *folder)
{
	AUTO_FREE char *place = NULL, *target = absolute(folder);
	TRY(project_place(project, trace, &place));
	return private_symlink(target, place) < 0 ? error_os(errno, "making the link %s", place)
						  : NULL;
}

static struct error *copy_file(const char *from, char *to)
{
	char *slash = strrchr(to, '/');
	*slash = '\0';
	TRY(make_folders(to, 0));
	*slash = '/';
	AUTO_CLOSE int original = open(from, O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int copy = original < 0 ? -1 : private_open(AT_FDCWD, to, O_WRONLY | O_CREAT);
	ssize_t count = copy < 0 ? -1 : 1;
	while (count > 0)
		count = sendfile(copy, original, NULL, COPY_PART);
	return count < 0 || close(TAKE_FD(copy)) < 0 ? error_os(errno, "copying %s", from) : NULL;
}

static struct error *copy_trace(struct arena *arena, const char *folder,
				const tree_file_vector *files, const char *place)
{
	const char *draft = arena_printf(arena, "%.*s.import-%d", (int)(basename(place) - place),
					 place, gettid());
	struct error *err = NULL;
	vector_foreach(file, files)
		err = err
			      ?: copy_file(arena_printf(arena, "%s/%s", folder, file->name),
					   arena_printf(arena, "%s/%s", draft, file->name));
	if (!err && renameat2(AT_FDCWD, draft, AT_FDCWD, place, RENAME_NOREPLACE) < 0)
		err = error_os(errno, "creating %s", place);
	return error_first(err, tree_remove(draft));
}

struct error *project_import(const char *project, const char *trace, const char *folder,
			     bool as_link)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR tree_file_vector files = { 0 };
	TRY(tree_list_to_copy(arena, folder, &files));
	bool is_complete = strcmp(state_of(arena, folder), "complete") == 0;
	if (is_complete)
		TRY(tree_check_trace(folder, &files));
	if (as_link)
		return project_link(project, trace, folder);
	if (!is_complete)
		return error_new(
			ERROR_FAILED,
			"%s is still being written: import a link to it, or finish it first",
			folder);
	AUTO_FREE char *place = NULL;
	TRY(project_place(project, trace, &place));
	return copy_trace(arena, folder, &files, place);
}

static struct error *check_not_recording(struct arena *arena, const char *trace)
{
	return !is_link(trace) && strcmp(state_of(arena, trace), "live") == 0
		       ? error_new(ERROR_FAILED, "'%s' is being recorded: finish that first",
				   basename(trace))
		       : NULL;
}

/* A host frees what it has delivered, so a stream cannot begin again. A download can. */
static struct error *check_deletable(struct arena *arena, const char *trace)
{
	TRY(check_not_recording(arena, trace));
	AUTO_VECTOR string_vector folders = { 0 };
	if (!is_link(trace))
		transfer_list_awaiting(arena, trace, &folders);
	vector_foreach(folder, &folders) {
		AUTO_JSON json_object *origin = transfer_source(*folder);
		if (member(origin, "spool"))
			return error_new(
				ERROR_FAILED,
				"the rest of '%s' has yet to come from %s: resume it or abandon it first",
				basename(trace), member_text(origin, "host"));
	}
	return NULL;
}

/* A session that streams into it goes on in the new place. */
static struct error *note_move(struct arena *arena, const char *trace)
{
	(void)arena;
	return destination_note(trace);
}

typedef struct error *trace_fn(struct arena *arena, const char *trace);

/* Calls `act` on a trace, or on each trace of a project. */
static struct error *each_trace(const char *path, bool is_project, trace_fn *act)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	if (!is_project || is_link(path))
		return act(arena, path);
	AUTO_VECTOR string_vector traces = { 0 };
	list_traces(arena, path, &traces);
	vector_foreach(trace, &traces)
		TRY(act(arena, *trace));
	return NULL;
}

struct error *project_rename(const char *project, const char *trace, const char *new_name)
{
	AUTO_FREE char *from = NULL, *to = NULL;
	TRY(project_path(project, trace, &from));
	TRY(each_trace(from, !trace, check_not_recording));
	project = trace ? project : new_name;
	trace = trace ? new_name : NULL;
	TRY(path_for(project, trace, &to));
	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
		return each_trace(to, !trace, note_move);
	return errno == EEXIST ? refuse_taken(project, trace)
			       : error_os(errno, "renaming %s", from);
}

struct error *project_move_in(const char *project, const char *trace, const char *folder)
{
	AUTO_FREE char *place = NULL;
	TRY(each_trace(folder, false, check_not_recording));
	TRY(project_place(project, trace, &place));
	if (renameat2(AT_FDCWD, folder, AT_FDCWD, place, RENAME_NOREPLACE) == 0)
		return NULL;
	if (errno != EXDEV)
		return error_os(errno, "moving %s", folder);
	TRY(project_import(project, trace, folder, false));
	return trace_discard(folder);
}

static struct error *remove_trace(struct arena *arena, const char *trace)
{
	(void)arena;
	return traces_remove_below(trace);
}

struct error *trace_discard(const char *folder)
{
	TRY(each_trace(folder, false, check_deletable));
	return traces_remove_below(folder);
}

/* It stays a project for as long as its folder holds anything. */
static void remove_project_folder(const char *path)
{
	AUTO_FREE char *version = xasprintf("%s/" PROJECT_VERSION_FILE, path);
	if (!is_link(path) && unlink(version) == 0 && rmdir(path) < 0)
		error_free(write_whole_file(AT_FDCWD, version, VERSION, false));
	else
		rmdir(path);
}

struct error *project_delete(const char *project, const char *trace)
{
	AUTO_FREE char *path = NULL;
	TRY(project_path(project, trace, &path));
	TRY(each_trace(path, !trace, check_deletable));
	TRY(each_trace(path, !trace, remove_trace));
	if (!trace)
		remove_project_folder(path);
	return NULL;
}
