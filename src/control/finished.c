/*
 * Finished sessions outlive the daemon: each is a file that holds its last description, named by
 * the time at which it finished, which is its id.
 */
#include "control/state.h"
#include "control/state_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#define FINISHED_VERSION 1
#define FINISHED_LIMIT 1000
#define FOLDER "finished"
#define WALK_DESCRIPTORS 16

DEFINE_AUTO(closedir, DIR *)

static uint64_t to_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_SEC + time.tv_nsec;
}

static bool is_id(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

static int has_id(const struct dirent *entry)
{
	return is_id(entry->d_name);
}

/* Oldest first, as paths from the state folder. */
static void list_files(struct arena *arena, int folder, string_vector *files)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = folder < 0 ? 0 : scandirat(folder, FOLDER, &entries, has_id, versionsort);
	for (int i = 0; i < count; i++) {
		vector_push(files, arena_printf(arena, FOLDER "/%s", entries[i]->d_name));
		free(entries[i]);
	}
}

struct error *finished_add(json_object *description)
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

	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	const char *id = arena_printf(arena, "%" PRIu64, to_ns(now));
	member_set_text(description, "id", id);
	const char *text = arena_printf(arena, "{\"version\":%d,\"session\":%s}\n",
					FINISHED_VERSION, message_text(description));
	return write_whole_file(folder, arena_printf(arena, FOLDER "/%s", id), text, false);
}

static struct error *read_file(int folder, const char *name, json_object **description)
{
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "opening %s", name);
	AUTO_JSON json_object *file = json_object_from_fd(fd);
	json_object *session = member(file, "session");
	if (member_number(file, "version") != FINISHED_VERSION || !member(session, "name") ||
	    !member_is(session, "id", basename(name)))
		return error_new(ERROR_CORRUPT, "%s is damaged, or from a later Tracelight", name);
	*description = json_object_get(session);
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
		json_object *description = NULL;
		AUTO(error_free) struct error *err = read_file(folder, *name, &description);
		AUTO_FREE char *where = state_folder_path();
		if (err)
			control_warn("in %s: %s", where, err->message);
		else
			json_object_array_add(sessions, description);
	}
	return NULL;
}

/* nftw() has no argument to carry this in. */
static uint64_t newest_metadata_ns;

static int note_metadata(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	if (kind == FTW_F && strcmp(path + place->base, "metadata") == 0)
		newest_metadata_ns = MAX(newest_metadata_ns, to_ns(status->st_mtim));
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static bool is_part_of_trace(const struct dirent *entry)
{
	static const char *const parts[] = { ".tracelight", "ust", "kernel", "archives",
					     "@(run|recovered)-+([0-9])" };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (fnmatch(parts[i], entry->d_name, FNM_EXTMATCH) == 0)
			return true;
	return false;
}

bool holds_trace(const char *path)
{
	AUTO(closedir) DIR *entries = opendir(path);
	for (const struct dirent *entry; entries && (entry = readdir(entries));)
		if (is_part_of_trace(entry))
			return true;
	return false;
}

static struct error *check_unused(struct call *call, const char *path, uint64_t finished_ns)
{
	vector_foreach(session, &call->control->sessions)
		if ((*session)->recorder && strcmp((*session)->config->path ?: "", path) == 0)
			return error_new(ERROR_FAILED, "session %s is now recording in %s",
					 (*session)->config->name, path);
	newest_metadata_ns = 0;
	nftw(path, note_metadata, WALK_DESCRIPTORS, FTW_PHYS);
	if (newest_metadata_ns > finished_ns)
		return error_new(ERROR_FAILED, "%s holds a later recording, so it is left alone",
				 path);
	return NULL;
}

/* Whatever else the user has put in the folder stays, and the folder with it. */
static struct error *remove_trace(struct call *call, const char *path)
{
	AUTO(closedir) DIR *entries = opendir(path);
	if (!entries)
		return errno == ENOENT ? NULL : error_os(errno, "opening %s", path);
	for (const struct dirent *entry; (entry = readdir(entries));) {
		const char *part = arena_printf(call->arena, "%s/%s", path, entry->d_name);
		if (is_part_of_trace(entry) && nftw(part, remove_entry, WALK_DESCRIPTORS,
						    FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0)
			return error_os(errno, "removing %s", part);
	}
	if (rmdir(path) < 0)
		control_warn("the trace is gone, but not the folder %s: %m", path);
	return NULL;
}

struct error *verb_delete(struct call *call)
{
	const char *id = member_text(call->request, "id");
	const char *name = arena_printf(call->arena, FOLDER "/%s", id);
	AUTO_CLOSE int folder = -1;
	AUTO_JSON json_object *description = NULL;
	TRY(state_folder_open(false, &folder));
	if (!is_id(id) || faccessat(folder, name, F_OK, 0) < 0)
		return REFUSE(call, "no-session", "no finished session has the id '%s'", id);
	TRY(read_file(folder, name, &description));

	json_object *traces = member(description, "traces");
	list_foreach(trace, traces)
		TRY(check_unused(call, json_object_get_string(trace), strtoull(id, NULL, 10)));
	list_foreach(trace, traces)
		TRY(remove_trace(call, json_object_get_string(trace)));
	if (member(description, "snapshot_output") && member(description, "path"))
		rmdir(member_text(description, "path"));
	return unlinkat(folder, name, 0) < 0 ? error_os(errno, "removing %s", name) : NULL;
}
