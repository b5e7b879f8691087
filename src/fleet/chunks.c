#include "fleet/chunks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define MAX_FOLDER_DEPTH 16
#define OUR_FOLDER ".tracelight"

static bool has(const char *folder, const char *name, mode_t kind)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	struct stat status;
	return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == kind;
}

static bool is_being_recorded(const char *folder)
{
	AUTO_FREE char *path = xasprintf("%s/" OUR_FOLDER "/live", folder);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0;
}

static const char *name_of(struct arena *arena, const char *path)
{
	const char *name = strrchr(path, '/') + 1;
	size_t before = name - path, length = strlen("/archives/");
	if (before <= length || strncmp(name - length, "/archives/", length) != 0)
		return name;
	const char *session = (const char *)memrchr(path, '/', before - length) + 1;
	return arena_printf(arena, "%.*s/%s", (int)(name - length - session), session, name);
}

/* False if the folder is no trace. */
static bool add_chunk(struct chunks *chunks, const char *folder, bool is_open)
{
	static const char *const domains[] = { "kernel", "ust" };
	struct arena *arena = chunks->arena;
	struct chunk chunk = { .path = arena_strdup(arena, folder), .is_open = is_open };
	chunk.name = name_of(arena, chunk.path);
	chunk.is_archived = strchr(chunk.name, '/');
	chunk.parts.items = ARENA_ARRAY(arena, const char *, ARRAY_SIZE(domains));
	for (size_t i = 0; i < ARRAY_SIZE(domains); i++)
		if (has(folder, domains[i], S_IFDIR))
			chunk.parts.items[chunk.parts.count++] =
				arena_printf(arena, "%s/%s", folder, domains[i]);
	if (!chunk.parts.count && !has(folder, "metadata", S_IFREG))
		return false;
	// Only a session's folder holds other traces beside its own.
	if (!has(folder, "archives", S_IFDIR) || !chunk.parts.count) {
		chunk.parts.items[0] = chunk.path;
		chunk.parts.count = 1;
	}
	vector_push(&chunks->all, chunk);
	return true;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static struct error *search(struct chunks *chunks, const char *folder, int depth,
			    bool must_be_ours);

static struct error *search_inside(struct chunks *chunks, const char *folder, int depth,
				   bool must_be_ours)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_visible, versionsort);
	struct error *err = count < 0 ? error_os(errno, "listing %s", folder) : NULL;
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		AUTO_FREE char *path = xasprintf("%s/%s", folder, entry->d_name);
		AUTO_FREE char *real = realpath(path, NULL);
		// A link to a folder above would lead round in circles.
		bool leads_up = real && strncmp(folder, real, strlen(real)) == 0 &&
				strchr("/", folder[strlen(real)]);
		if (!err && real && !leads_up && depth < MAX_FOLDER_DEPTH &&
		    has(real, ".", S_IFDIR))
			err = search(chunks, real, depth + 1, must_be_ours);
	}
	return err;
}

/* Our recorder moves its own folder into a chunk last, so one without it is still closing. */
static struct error *search(struct chunks *chunks, const char *folder, int depth, bool must_be_ours)
{
	bool is_ours = has(folder, OUR_FOLDER, S_IFDIR), rotates = has(folder, "archives", S_IFDIR);
	if (must_be_ours && !is_ours)
		return NULL;
	size_t first = chunks->all.count;
	if (rotates) {
		AUTO_FREE char *archives = xasprintf("%s/archives", folder);
		TRY(search_inside(chunks, archives, depth, is_ours));
	}
	bool was_ours = chunks->all.count > first &&
			has(chunks->all.items[first].path, OUR_FOLDER, S_IFDIR);
	// LTTng does not say when it is done, but it archives its last chunk.
	bool is_open = is_ours ? is_being_recorded(folder) : rotates;
	chunks->may_get_more |= is_open && (is_ours || !was_ours);
	if (add_chunk(chunks, folder, is_open) || rotates || is_open)
		return NULL;
	return search_inside(chunks, folder, depth, false);
}

struct error *chunks_find(struct chunks *chunks, const char *path)
{
	chunks->arena = chunks->arena ?: arena_new();
	AUTO_FREE char *folder = realpath(path, NULL);
	return folder ? search(chunks, folder, 0, false) : error_os(errno, "opening %s", path);
}

void chunks_fini(struct chunks *chunks)
{
	vector_fini(&chunks->all);
	auto_arena_free(&chunks->arena);
}
