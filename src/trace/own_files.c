#include "trace/own_files.h"

#include "base/map.h"
#include "base/os/files.h"
#include "base/text.h"
#include "base/vector.h"
#include "ctf/write/layout.h"
#include "trace/side_files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define NUMBER "+([0-9])"
#define DATE NUMBER "T" NUMBER "[-+]" NUMBER
#define CHUNK_NAME DATE "-" DATE "-" NUMBER

/* Our metadata has its UUID and its environment well within this. */
#define HEAD_SIZE 8192

/* Enough for run-N/archives/CHUNK/ust/uid/UID/64-bit. */
#define SEARCH_DEPTH 8

/* `version` goes last, so that a deletion that fails can be tried again. */
static const char *const side_files[] = { WARNINGS_FILE, COVERAGE_FILE, SPANS_FILE, CLOCK_FILE,
					  ORIGIN_FILE,	 LIVE_FILE,	ID_FILE,    VERSION_FILE };

struct place {
	int fd;		  /* -1 if there is no such folder */
	const char *path; /* from the top of the recording; empty, or ending with a slash */
};

struct walk {
	struct arena *arena;
	const char *top;
	bool deletes;
	bool is_unfinished;
	struct map *names; /* from the top; may be NULL */
	struct trace_origin origin;
	struct error *error; /* the first; nothing is deleted after it */
};

#define AUTO_PLACE __attribute__((cleanup(place_close)))

static void place_close(struct place *place)
{
	auto_close(&place->fd);
}

static int open_top(const char *path)
{
	AUTO_FREE char *inside = xasprintf("%s/.", path); // the folder may be named by a link
	return private_open(AT_FDCWD, inside, O_RDONLY | O_DIRECTORY);
}

static int open_folder(int parent, const char *name)
{
	return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static struct place enter(struct walk *walk, struct place parent, const char *name)
{
	return (struct place){ open_folder(parent.fd, name),
			       arena_printf(walk->arena, "%s%s/", parent.path, name) };
}

static void list_matches(struct arena *arena, int folder, const char *pattern, string_vector *names)
{
	folder_list(arena, folder, ".", pattern, versionsort, names);
}

static bool is_file(int folder, const char *name)
{
	return S_ISREG(link_status(folder, name).st_mode);
}

/* How many bytes were read, or -1 if it is no regular file. */
static ssize_t read_head(int folder, const char *name, void *head, size_t size)
{
	if (!is_file(folder, name))
		return -1;
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return read(fd, head, size);
}

/* A folder that still holds something stays. */
static void take(struct walk *walk, struct place place, const char *name, int unlink_flags)
{
	const char *path = arena_printf(walk->arena, "%s%s", place.path, name);
	if (walk->names)
		map_put(walk->names, path, strlen(path), walk);
	if (walk->deletes && !walk->error && unlinkat(place.fd, name, unlink_flags) < 0 &&
	    errno != ENOENT && unlink_flags != AT_REMOVEDIR)
		walk->error = error_os(errno, "removing %s/%s", walk->top, path);
}

static const char *setting_of(struct arena *arena, const char *metadata, const char *key)
{
	const char *start = arena_printf(arena, "\n\t%s = \"", key), *at = strstr(metadata, start);
	if (!at)
		return NULL;
	char *value = arena_strdup(arena, at + strlen(start)), *to = value;
	for (at = value; *at && *at != '"'; at++) {
		at += *at == '\\' && at[1];
		*to++ = *at;
	}
	*to = '\0';
	return value;
}

/* NULL unless we wrote the metadata. */
static const char *read_uuid(struct walk *walk, int trace)
{
	char head[HEAD_SIZE] = "";
	struct stat status;
	if (read_head(trace, "metadata", head, sizeof(head) - 1) <= 0 ||
	    !setting_of(walk->arena, head, "tracelight_version") ||
	    fstatat(trace, "metadata", &status, 0) < 0)
		return NULL;
	walk->origin.name = setting_of(walk->arena, head, "trace_name") ?: "";
	walk->origin.written_ns = MAX(walk->origin.written_ns,
				      status.st_mtim.tv_sec * NS_PER_SEC + status.st_mtim.tv_nsec);
	return setting_of(walk->arena, head, "uuid");
}

static bool has_uuid(const struct layout_packet *packet, const char *uuid)
{
	for (size_t i = 0; i < sizeof(packet->uuid); i++, uuid += 2) {
		char digits[3];
		snprintf(digits, sizeof(digits), "%02x", packet->uuid[i]);
		uuid += *uuid == '-';
		if (strncmp(uuid, digits, 2) != 0)
			return false;
	}
	return true;
}

/* A copy of a stream has the same bytes, but another name and no index. */
static bool is_stream(struct walk *walk, int trace, const char *name, const char *uuid,
		      bool lacks_index)
{
	struct layout_packet packet;
	ssize_t size = read_head(trace, name, &packet, sizeof(packet));
	// A recorder may be killed before it has written a new file's first packet, or its index.
	if (walk->is_unfinished && size == 0)
		return true;
	if (size != sizeof(packet) || packet.magic != LAYOUT_PACKET_MAGIC ||
	    !has_uuid(&packet, uuid) || (lacks_index && !walk->is_unfinished))
		return false;
	const char *pattern =
		arena_printf(walk->arena, "*_%" PRIu64 "?(_" NUMBER ")", packet.stream_instance_id);
	return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

/* False if the folder is not one of our CTF traces, nor the beginning of one. */
static bool walk_ctf_trace(struct walk *walk, struct place parent, const char *name)
{
	AUTO_PLACE struct place trace = enter(walk, parent, name);
	AUTO_PLACE struct place indexes = enter(walk, trace, "index");
	const char *uuid = read_uuid(walk, trace.fd);
	if (!uuid && (indexes.fd < 0 || is_file(trace.fd, "metadata")))
		return false;

	AUTO_VECTOR string_vector files = { 0 };
	if (uuid)
		list_matches(walk->arena, trace.fd, "*_" NUMBER, &files);
	vector_foreach(file, &files) {
		const char *index = arena_printf(walk->arena, "%s.idx", *file);
		bool has_index = is_file(indexes.fd, index);
		if (!is_stream(walk, trace.fd, *file, uuid, indexes.fd >= 0 && !has_index))
			continue;
		take(walk, trace, *file, 0);
		if (has_index)
			take(walk, indexes, index, 0);
	}
	take(walk, trace, "index", AT_REMOVEDIR);
	if (uuid)
		take(walk, trace, "metadata", 0);
	take(walk, parent, name, AT_REMOVEDIR);
	return true;
}

/* `patterns` has one for each level down to the CTF traces, and then NULL. */
static bool walk_domain(struct walk *walk, struct place parent, const char *const *patterns)
{
	AUTO_VECTOR string_vector names = { 0 };
	list_matches(walk->arena, parent.fd, *patterns, &names);
	bool has_trace = false;
	vector_foreach(name, &names) {
		if (!patterns[1]) {
			has_trace |= walk_ctf_trace(walk, parent, *name);
			continue;
		}
		AUTO_PLACE struct place inner = enter(walk, parent, *name);
		if (walk_domain(walk, inner, patterns + 1)) {
			take(walk, parent, *name, AT_REMOVEDIR);
			has_trace = true;
		}
	}
	return has_trace;
}

static void walk_side_files(struct walk *walk, struct place side)
{
	AUTO_PLACE struct place instruments = enter(walk, side, side_file_name(INSTRUMENTS_FOLDER));
	AUTO_VECTOR string_vector definitions = { 0 };
	list_matches(walk->arena, instruments.fd, "*.xml", &definitions);
	vector_foreach(name, &definitions)
		take(walk, instruments, *name, 0);
	take(walk, side, side_file_name(INSTRUMENTS_FOLDER), AT_REMOVEDIR);
	for (size_t i = 0; i < ARRAY_SIZE(side_files); i++)
		if (is_file(side.fd, side_file_name(side_files[i])))
			take(walk, side, side_file_name(side_files[i]), 0);
}

/* A user's home has a folder of this name too, with neither file. A transfer begins with one. */
static bool has_side_files(int folder)
{
	return is_file(folder, VERSION_FILE) || is_file(folder, ORIGIN_FILE);
}

static bool walk_recording(struct walk *walk, int folder)
{
	struct place top = { folder, "" };
	AUTO_PLACE struct place side = enter(walk, top, SIDE_FOLDER);
	if (side.fd < 0 || !has_side_files(folder))
		return false;
	char id[64] = "";
	read_head(side.fd, side_file_name(ID_FILE), id, sizeof(id) - 1);
	walk->origin =
		(struct trace_origin){ arena_strndup(walk->arena, id, strcspn(id, "\n")), "", 0 };
	walk->is_unfinished = is_file(side.fd, side_file_name(LIVE_FILE));

	walk_domain(walk, top, (const char *[]){ "kernel", NULL });
	walk_domain(walk, top, (const char *[]){ "ust", "uid", NUMBER, "+([0-9])-bit", NULL });
	walk_side_files(walk, side);
	take(walk, top, SIDE_FOLDER, AT_REMOVEDIR);
	return true;
}

bool trace_origin_read(struct arena *arena, const char *path, struct trace_origin *origin)
{
	AUTO_CLOSE int folder = open_top(path), archives = open_folder(folder, "archives");
	struct walk walk = { .arena = arena };
	AUTO_VECTOR string_vector chunks = { 0 };
	bool is_found = walk_recording(&walk, folder);
	if (!is_found)
		list_matches(arena, archives, CHUNK_NAME, &chunks);
	while (!is_found && chunks.count) {
		AUTO_CLOSE int chunk = open_folder(archives, chunks.items[--chunks.count]);
		is_found = walk_recording(&walk, chunk);
	}
	*origin = walk.origin;
	return is_found;
}

static bool is_being_written(int folder)
{
	AUTO_CLOSE int live = openat(folder, LIVE_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return live >= 0 && flock(live, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

static bool is_from(const struct trace_origin *found, const struct trace_origin *wanted)
{
	return !wanted || (strcmp(found->id, wanted->id) == 0 &&
			   (*wanted->id || strcmp(found->name, wanted->name) == 0));
}

static struct error *delete_part(int folder, const char *path, const struct trace_origin *wanted,
				 bool *is_deleted)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct walk walk = { .arena = arena, .top = path };
	*is_deleted = walk_recording(&walk, folder) && is_from(&walk.origin, wanted);
	if (!*is_deleted)
		return NULL;
	if (is_being_written(folder))
		return error_new(ERROR_FAILED, "%s is still being recorded", path);
	walk.deletes = true;
	walk_recording(&walk, folder);
	return walk.error;
}

struct error *trace_delete_top(const char *path)
{
	AUTO_CLOSE int folder = open_top(path);
	bool is_deleted;
	return delete_part(folder, path, NULL, &is_deleted);
}

struct error *trace_delete_from(const char *path, const struct trace_origin *origin)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_CLOSE int folder = open_top(path);
	if (folder < 0)
		return errno == ENOENT ? NULL : error_os(errno, "opening %s", path);
	bool has_top, has_chunk = false;
	TRY(delete_part(folder, path, origin, &has_top));

	AUTO_CLOSE int archives = open_folder(folder, "archives");
	AUTO_VECTOR string_vector chunks = { 0 };
	list_matches(arena, archives, CHUNK_NAME, &chunks);
	vector_foreach(name, &chunks) {
		AUTO_CLOSE int chunk = open_folder(archives, *name);
		bool is_deleted;
		TRY(delete_part(chunk, arena_printf(arena, "%s/archives/%s", path, *name), origin,
				&is_deleted));
		if (is_deleted)
			unlinkat(archives, *name, AT_REMOVEDIR);
		has_chunk |= is_deleted;
	}
	// A session that rotates ends with nothing at the top, and its chunks may have been taken.
	if (has_chunk || !has_top)
		unlinkat(folder, "archives", AT_REMOVEDIR);
	rmdir(path);
	return NULL;
}

struct error *trace_delete(const char *path)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct trace_origin origin;
	return trace_delete_from(path, trace_origin_read(arena, path, &origin) ? &origin : NULL);
}

struct move {
	struct arena *arena;
	const char *from, *to;
	struct map own;
};

static void move_fini(struct move *move)
{
	map_fini(&move->own);
	arena_free(move->arena);
}

/* The folder `name` has just been moved. Move back whatever in it is not ours. */
static struct error *return_others(struct move *move, const char *name)
{
	const char *old_folder = arena_printf(move->arena, "%s/%s", move->from, name);
	AUTO_CLOSE int folder =
		open_folder(AT_FDCWD, arena_printf(move->arena, "%s/%s", move->to, name));
	AUTO_VECTOR string_vector entries = { 0 };
	list_matches(move->arena, folder, "*", &entries);
	vector_foreach(entry, &entries) {
		const char *inner = arena_printf(move->arena, "%s/%s", name, *entry);
		if (map_get(&move->own, inner, strlen(inner))) {
			TRY(return_others(move, inner));
			continue;
		}
		TRY(make_folders(old_folder, 0));
		AUTO_CLOSE int old = private_open(AT_FDCWD, old_folder, O_PATH | O_DIRECTORY);
		if (old < 0 || renameat(folder, *entry, old, *entry) < 0)
			return error_os(errno, "moving %s/%s back", move->to, inner);
	}
	return NULL;
}

/* Whole folders are renamed, so that no reader finds a part of a trace. */
struct error *trace_move_top(const char *path, const char *chunk)
{
	static const char *const parts[] = { "kernel", "ust", SIDE_FOLDER };
	AUTO_FINI(move) move = { arena_new(), path, chunk, { 0 } };
	AUTO_CLOSE int folder = open_top(path);
	walk_recording(&(struct walk){ .arena = move.arena, .names = &move.own }, folder);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!map_get(&move.own, parts[i], strlen(parts[i])))
			continue;
		AUTO_CLOSE int to = private_open(AT_FDCWD, chunk, O_PATH | O_DIRECTORY);
		if (to < 0 || renameat(folder, parts[i], to, parts[i]) < 0)
			return error_os(errno, "moving %s/%s to %s", path, parts[i], chunk);
		TRY(return_others(&move, parts[i]));
	}
	return NULL;
}

bool has_ctf_metadata(int folder)
{
	// Text, packets in either byte order, and CTF 2.
	static const char *const signatures[] = { "/* CTF", "\x57\x1d\xd1\x75", "\x75\xd1\x1d\x57",
						  "\x1e" };
	char head[8] = "";
	read_head(folder, "metadata", head, sizeof(head) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (starts_with(head, signatures[i]))
			return true;
	return false;
}

static bool search_for_trace(struct arena *arena, int folder, const char *name, int depth)
{
	if (has_side_files(folder) || has_ctf_metadata(folder))
		return true;
	AUTO_VECTOR string_vector names = { 0 };
	bool has_any_names = fnmatch("@(archives|uid|pid|" NUMBER ")", name, FNM_EXTMATCH) == 0;
	if (depth < SEARCH_DEPTH)
		list_matches(arena, folder,
			     has_any_names
				     ? "*"
				     : "@(kernel|ust|uid|pid|archives|@(run|recovered)-" NUMBER ")",
			     &names);
	vector_foreach(inner_name, &names) {
		AUTO_CLOSE int inner = open_folder(folder, *inner_name);
		if (inner >= 0 && search_for_trace(arena, inner, *inner_name, depth + 1))
			return true;
	}
	return false;
}

bool holds_trace(const char *path)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_CLOSE int folder = open_top(path);
	return folder >= 0 && search_for_trace(arena, folder, "", 0);
}
