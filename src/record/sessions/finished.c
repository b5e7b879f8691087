/*
 * Finished sessions outlive the daemon: each is a file that holds its last description and what
 * tells its recording from others, named by the time at which it finished, which is its id.
 */
#include "base/os/clock.h"
#include "record/sessions/state.h"
#include "record/sessions/state_folder.h"
#include "trace/own_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#define FINISHED_VERSION 1
#define FINISHED_LIMIT 1000
#define FOLDER "finished"

/* A file's time is that of the kernel's last tick. */
#define FILE_TIME_LAG_NS (10 * NS_PER_MS)

static bool is_id(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

/* Oldest first, as paths from the state folder. */
static void list_files(struct arena *arena, int folder, string_vector *files)
{
	AUTO_VECTOR string_vector ids = { 0 };
	folder_list(arena, folder, FOLDER, "+([0-9])", versionsort, &ids);
	vector_foreach(id, &ids)
		vector_push(files, arena_printf(arena, FOLDER "/%s", *id));
}

struct error *finished_add(json_object *description, json_object *recording)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_CLOSE int folder = -1;
	TRY(state_folder_open(true, &folder));
	if (mkdirat(folder, FOLDER, 0700) < 0 && errno != EEXIST)
		return error_os(errno, "creating " FOLDER);
	AUTO_VECTOR string_vector files = { 0 };
	list_files(arena, folder, &files);
	for (size_t i = 0; i + FINISHED_LIMIT <= files.count; i++)
		unlinkat(folder, files.items[i], 0);

	const char *id = arena_printf(arena, "%" PRId64, clock_ns(CLOCK_REALTIME));
	member_set_text(description, "id", id);
	AUTO_JSON json_object *file = json_object_new_object();
	member_set_number(file, "version", FINISHED_VERSION);
	member_set(file, "session", json_object_get(description));
	member_set(file, "recording", json_object_get(recording));
	const char *text = arena_printf(arena, "%s\n", message_text(file));
	return write_whole_file(folder, arena_printf(arena, FOLDER "/%s", id), text, false);
}

static struct error *read_file(int folder, const char *name, json_object **out)
{
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "opening %s", name);
	AUTO_JSON json_object *file = json_object_from_fd(fd);
	json_object *session = member(file, "session");
	if (member_number(file, "version") != FINISHED_VERSION || !member_text(session, "name") ||
	    !member_is(session, "id", basename(name)))
		return error_new(ERROR_CORRUPT, "%s is damaged, or from a later Tracelight", name);
	*out = TAKE(file);
	return NULL;
}

struct error *verb_finished(struct call *call)
{
	AUTO_CLOSE int folder = -1;
	AUTO_VECTOR string_vector files = { 0 };
	TRY(state_folder_open(false, &folder));
	list_files(call->arena, folder, &files);
	json_object *sessions = member_list(call->result, "sessions");
	vector_foreach(name, &files) {
		AUTO_JSON json_object *file = NULL;
		AUTO(error_free) struct error *err = read_file(folder, *name, &file);
		AUTO_FREE char *where = state_folder_path();
		if (err)
			control_warn("in %s: %s", where, err->message);
		else
			json_object_array_add(sessions, json_object_get(member(file, "session")));
	}
	return NULL;
}

/* When the last session before this one that had its name finished; 0 if none is listed. */
static uint64_t namesake_finished_ns(struct arena *arena, int folder, const char *name,
				     uint64_t finished_ns)
{
	AUTO_VECTOR string_vector files = { 0 };
	list_files(arena, folder, &files);
	while (files.count) {
		const char *other = files.items[--files.count];
		uint64_t other_ns = strtoull(basename(other), NULL, 10);
		AUTO_JSON json_object *file = NULL;
		if (other_ns < finished_ns)
			error_free(read_file(folder, other, &file));
		if (member_is(member(file, "session"), "name", name))
			return other_ns;
	}
	return 0;
}

/*
 * A finished session. One that an earlier release stored has no recording id, so it is known by its
 * name and by when it ran.
 */
struct finished {
	struct trace_origin origin;
	uint64_t after_ns, finished_ns;
	bool has_runs;
};

static bool has_written(const struct finished *session, const struct trace_origin *found)
{
	return strcmp(found->id, session->origin.id) == 0 &&
	       (*found->id || (strcmp(found->name, session->origin.name) == 0 &&
			       found->written_ns > session->after_ns &&
			       found->written_ns <= session->finished_ns));
}

/* Such a session also names only the folder that it was given, and not its run-N there. */
static void list_runs(struct arena *arena, const char *path, string_vector *folders)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, NULL, versionsort);
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		if (entry->d_type != DT_LNK &&
		    fnmatch("run-+([0-9])", entry->d_name, FNM_EXTMATCH) == 0)
			vector_push(folders, arena_printf(arena, "%s/%s", path, entry->d_name));
	}
}

/* Adds the folder to `found`, unless the recording has been removed. */
static struct error *find_recording(struct arena *arena, const struct finished *session,
				    const char *path, string_vector *found)
{
	AUTO_VECTOR string_vector folders = { 0 };
	vector_push(&folders, path);
	if (session->has_runs)
		list_runs(arena, path, &folders);
	const char *best = NULL;
	uint64_t best_ns = 0;
	struct trace_origin origin;
	size_t count = 0;
	vector_foreach(folder, &folders) {
		if (!trace_origin_read(arena, *folder, &origin) || !has_written(session, &origin))
			continue;
		if (!count++ || origin.written_ns > best_ns) {
			best = *folder;
			best_ns = origin.written_ns;
		}
	}
	// The latest may be of a namesake that replaced this session at once.
	if (count > 1 && session->finished_ns - best_ns < FILE_TIME_LAG_NS)
		return error_new(
			ERROR_FAILED,
			"more than one run in %s may be this session's, so all are left alone",
			path);
	if (best)
		vector_push(found, best);
	else if (!trace_origin_read(arena, path, &origin))
		vector_push(found, path); // for the empty folders that may be left
	else if (origin.written_ns > session->finished_ns)
		return error_new(ERROR_FAILED, "%s holds a later recording, so it is left alone",
				 path);
	return NULL;
}

static struct error *find_recordings(struct arena *arena, const struct finished *session,
				     json_object *file, string_vector *found)
{
	const char *run = member_text(member(file, "recording"), "folder");
	list_foreach(trace, member(member(file, "session"), "traces"))
		TRY(find_recording(arena, session, run ?: json_object_get_string(trace), found));
	return NULL;
}

struct error *verb_delete(struct call *call)
{
	const char *id = member_text(call->request, "id");
	const char *name = arena_printf(call->arena, FOLDER "/%s", id);
	AUTO_CLOSE int folder = -1;
	AUTO_JSON json_object *file = NULL;
	TRY(state_folder_open(false, &folder));
	if (!is_id(id) || faccessat(folder, name, F_OK, 0) < 0)
		return REFUSE(call, "no-session", "no finished session has the id '%s'", id);
	TRY(read_file(folder, name, &file));

	json_object *description = member(file, "session");
	struct finished session = {
		.origin = { .id = member_text(member(file, "recording"), "id") ?: "",
			    .name = member_text(description, "name") },
		.finished_ns = strtoull(id, NULL, 10),
	};
	if (!*session.origin.id) {
		session.has_runs = member_is(description, "mode", "normal");
		session.after_ns = namesake_finished_ns(call->arena, folder, session.origin.name,
							session.finished_ns);
	}
	AUTO_VECTOR string_vector recordings = { 0 };
	TRY(find_recordings(call->arena, &session, file, &recordings));
	vector_foreach(recording, &recordings) {
		TRY(trace_delete_from(*recording, &session.origin));
		if (access(*recording, F_OK) == 0)
			control_warn("%s stays, with files that session %s did not write",
				     *recording, session.origin.name);
	}
	if (recordings.count && member_text(description, "path"))
		rmdir(member_text(description, "path"));
	return unlinkat(folder, name, 0) < 0 ? error_os(errno, "removing %s", name) : NULL;
}
