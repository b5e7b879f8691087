#include "web/experiments/runs.h"

#include "base/os/files.h"
#include "base/os/home.h"
#include "trace/side_files.h"
#include "trace/tree.h"
#include "web/experiments/experiment.h"
#include "web/projects/projects.h"

#include <errno.h>
#include <string.h>
#include <time.h>

/* No trace has this name, since a title never begins with a dot. */
#define NOTE_FILE ".run.json"
#define NOTE_VERSION 1

typedef VECTOR(struct run) run_vector;

static const char *runs_folder(struct arena *arena)
{
	const char *path = arena_printf(arena, "%s/runs", tracelight_home());
	AUTO_FREE char *absolute = realpath(path, NULL);
	return absolute ? arena_strdup(arena, absolute) : path;
}

static bool find_trace(struct arena *arena, const char *id, struct run *run)
{
	*run = (struct run){ id, arena_printf(arena, "%s/%s", runs_folder(arena), id), NULL };
	AUTO_VECTOR string_vector names = { 0 };
	tree_list_names(arena, run->folder, &names);
	vector_foreach(name, &names) {
		run->trace_path = arena_printf(arena, "%s/%s", run->folder, *name);
		if (side_file_exists(run->trace_path, SIDE_FOLDER))
			return true;
	}
	return false;
}

static void find_all(struct arena *arena, run_vector *runs)
{
	AUTO_VECTOR string_vector ids = { 0 };
	tree_list_names(arena, runs_folder(arena), &ids);
	vector_foreach(id, &ids) {
		struct run run;
		if (find_trace(arena, *id, &run))
			vector_push(runs, run);
	}
}

struct error *run_find(struct arena *arena, const char *id, struct run *run)
{
	TRY(saved_name_check("a run", id));
	return find_trace(arena, id, run) ? NULL
					  : error_new(ERROR_FAILED, "no run has the id '%s'", id);
}

/* The runs of one program are "app", "app-2" and so on, so that their tabs can be told apart. */
static const char *numbered(struct arena *arena, const char *title)
{
	AUTO_VECTOR run_vector runs = { 0 };
	const char *stem = arena_printf(arena, "%s-", title);
	unsigned long last = 0;
	find_all(arena, &runs);
	vector_foreach(run, &runs) {
		const char *name = basename(run->trace_path);
		if (strcmp(name, title) == 0)
			last = MAX(last, 1);
		else if (starts_with(name, stem))
			last = MAX(last, strtoul(name + strlen(stem), NULL, 10));
	}
	return last ? arena_printf(arena, "%s%lu", stem, last + 1) : title;
}

static char *note_path(const struct run *run)
{
	return xasprintf("%s/" NOTE_FILE, run->folder);
}

/* NULL if there is none that this Tracelight can read. The trace opens all the same. */
static json_object *read_note(const struct run *run)
{
	AUTO_FREE char *path = note_path(run);
	AUTO_JSON json_object *note = json_object_from_file(path);
	if (member_number(note, "version") != NOTE_VERSION ||
	    !json_object_is_type(member(note, "experiment"), json_type_object))
		return NULL;
	AUTO(error_free) struct error *err = experiment_check(member(note, "experiment"));
	return err ? NULL : TAKE(note);
}

static struct error *write_note(const struct run *run, json_object *note)
{
	AUTO_FREE char *path = note_path(run);
	return write_whole_file(AT_FDCWD, path, message_text(note), true);
}

/* Anything else that the user has put in the folder stays, and the folder with it. */
static void forget(const struct run *run)
{
	AUTO_FREE char *path = note_path(run);
	unlink(path);
	rmdir(run->folder);
}

struct error *run_create(struct arena *arena, json_object *experiment, struct run *run)
{
	TRY(make_folders(runs_folder(arena), 0));
	const char *name = numbered(arena, experiment_title(arena, experiment));
	const char *folder =
		private_mkdtemp(arena_printf(arena, "%s/XXXXXX", runs_folder(arena)), 0);
	if (!folder)
		return error_os(errno, "making a folder in %s", runs_folder(arena));
	*run = (struct run){ basename(folder), folder, arena_printf(arena, "%s/%s", folder, name) };
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	AUTO_JSON json_object *note = json_object_new_object();
	member_set_number(note, "version", NOTE_VERSION);
	member_set_number(note, "started_ms", now.tv_sec * 1000 + now.tv_nsec / NS_PER_MS);
	member_set(note, "experiment", json_object_get(experiment));
	return write_note(run, note);
}

void run_finish(const struct run *run, int status)
{
	if (rmdir(run->trace_path) == 0 || errno == ENOENT) {
		forget(run);
		return;
	}
	AUTO_JSON json_object *note = read_note(run);
	if (!note)
		return;
	member_set_number(note, "status", status);
	// On a full disk the run is listed without its status.
	error_free(write_note(run, note));
}

static void describe(struct arena *arena, const struct run *run, json_object *to)
{
	AUTO_JSON json_object *note = read_note(run);
	struct stat status = path_status("%s", run->folder);
	member_set_text(to, "id", run->id);
	trace_describe(arena, run->trace_path, to);
	member_set_number(to, "started_ms", status.st_mtime * 1000);
	members_copy(to, note, "started_ms experiment status");
}

static int compare_starts(const void *left, const void *right)
{
	return DESCENDING(member_number(*(json_object *const *)left, "started_ms"),
			  member_number(*(json_object *const *)right, "started_ms"));
}

struct error *runs_list(json_object *runs)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR run_vector all = { 0 };
	if (access(runs_folder(arena), R_OK) < 0 && errno != ENOENT)
		return error_os(errno, "listing %s", runs_folder(arena));
	find_all(arena, &all);
	vector_foreach(run, &all)
		describe(arena, run, list_add_object(runs));
	json_object_array_sort(runs, compare_starts);
	return NULL;
}

struct error *run_delete(const struct run *run)
{
	TRY(trace_discard(run->trace_path));
	forget(run);
	return NULL;
}

struct error *run_move(const struct run *run, const char *project, const char *trace)
{
	TRY(project_move_in(project, trace, run->trace_path));
	forget(run);
	return NULL;
}
