#include "analysis/fleet/chunks.h"

#include "base/os/paths.h"
#include "base/text.h"
#include "trace/pack_file.h"
#include "trace/side_files.h"
#include "trace/tree.h"

#include <errno.h>
#include <string.h>

#define MAX_FOLDER_DEPTH 16

/* How deep a domain's trace can be, as in DIR/ust/uid/UID/64-bit. */
#define MAX_DOMAIN_DEPTH 4

static const char *const domains[] = { "kernel", "ust" };

static bool has(const char *folder, const char *name, mode_t kind)
{
	return (path_status("%s/%s", folder, name).st_mode & S_IFMT) == kind;
}

static bool is_domain(const char *name)
{
	return strcmp(name, domains[0]) == 0 || strcmp(name, domains[1]) == 0;
}

/* Look for a metadata file, since a user's own folder may be called `kernel` or `ust` too. */
static bool has_trace_in(const char *folder, const char *name, int depth)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const char *path = arena_printf(scratch, "%s/%s", folder, name);
	bool is_found = has(path, "metadata", S_IFREG);
	AUTO_VECTOR string_vector names = { 0 };
	if (depth && !is_found)
		tree_list_names(scratch, path, &names);
	vector_foreach(inner, &names)
		is_found = is_found || has_trace_in(path, *inner, depth - 1);
	return is_found;
}

static bool has_domain(const char *folder, const char *name)
{
	return has_trace_in(folder, name, MAX_DOMAIN_DEPTH);
}

/* Its chunks may all have been taken away, or the first may still be open. */
static bool is_rotating(const char *folder)
{
	return has(folder, "archives", S_IFDIR) &&
	       (has(folder, SIDE_FOLDER, S_IFDIR) || has_domain(folder, domains[0]) ||
		has_domain(folder, domains[1]) ||
		has_trace_in(folder, "archives", MAX_DOMAIN_DEPTH + 1));
}

static bool is_top_of_recording(const char *folder)
{
	return has(folder, SIDE_FOLDER, S_IFDIR) || has(folder, "archives", S_IFDIR) ||
	       has(folder, domains[0], S_IFDIR) || has(folder, domains[1], S_IFDIR);
}

/* A trace that is streamed from another host can be resumed, even if no one is writing it now. */
static bool may_grow(const char *folder)
{
	return file_is_locked(folder, LIVE_FILE) || has(folder, ORIGIN_FILE, S_IFREG);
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
	struct arena *arena = chunks->arena;
	struct chunk chunk = { .path = arena_strdup(arena, folder), .is_open = is_open };
	chunk.name = name_of(arena, chunk.path);
	chunk.is_archived = strchr(chunk.name, '/');
	chunk.parts.items = ARENA_ARRAY(arena, const char *, ARRAY_SIZE(domains));
	for (size_t i = 0; i < ARRAY_SIZE(domains); i++) {
		const char *part = arena_printf(arena, "%s/%s", folder, domains[i]);
		// A whole recording may have been given such a name.
		if (has_domain(folder, domains[i]) && !is_top_of_recording(part))
			chunk.parts.items[chunk.parts.count++] = part;
	}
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

static struct error *search(struct chunks *chunks, const char *folder, int depth,
			    bool must_be_ours);

static struct error *search_inside(struct chunks *chunks, const char *folder, int depth,
				   bool must_be_ours, const char *pattern)
{
	AUTO_VECTOR string_vector names = { 0 };
	if (!folder_list(chunks->arena, AT_FDCWD, folder, pattern, versionsort, &names))
		return error_os(errno, "listing %s", folder);
	vector_foreach(name, &names) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, *name);
		AUTO_FREE char *real = realpath(path, NULL);
		// A link to a folder above would lead round in circles.
		bool leads_up =
			real && starts_with(folder, real) && strchr("/", folder[strlen(real)]);
		if (real && !leads_up && depth < MAX_FOLDER_DEPTH && has(real, ".", S_IFDIR))
			TRY(search(chunks, real, depth + 1, must_be_ours));
	}
	return NULL;
}

/* Our recorder adds the side folder to a chunk last, so a chunk without one is still closing. */
static struct error *search(struct chunks *chunks, const char *folder, int depth, bool must_be_ours)
{
	bool is_ours = has(folder, SIDE_FOLDER, S_IFDIR), rotates = is_rotating(folder);
	if (must_be_ours && !is_ours)
		return NULL;
	size_t first = chunks->all.count;
	if (rotates) {
		AUTO_FREE char *archives = xasprintf("%s/archives", folder);
		TRY(search_inside(chunks, archives, depth, is_ours, VISIBLE_NAMES));
	}
	bool was_ours = chunks->all.count > first &&
			has(chunks->all.items[first].path, SIDE_FOLDER, S_IFDIR);
	// LTTng does not say when it is done, but it archives its last chunk.
	bool is_open = is_ours ? may_grow(folder) : rotates;
	chunks->may_get_more |= is_open && (is_ours || !was_ours);
	bool is_trace = add_chunk(chunks, folder, is_open);
	// The open chunk of a rotating session is only its domains, so appended runs stand alone.
	if (rotates && !has(folder, "metadata", S_IFREG))
		return search_inside(chunks, folder, depth, false, "@(run|recovered)-+([0-9])");
	return is_trace || is_open ? NULL
				   : search_inside(chunks, folder, depth, false, VISIBLE_NAMES);
}

/* LTTng leaves no mark of its own, and a collection may well have a trace named `kernel`. */
static bool owns_its_domains(struct arena *arena, const char *folder)
{
	AUTO_VECTOR string_vector names = { 0 };
	tree_list_names(arena, folder, &names);
	vector_foreach(name, &names)
		if (!is_domain(*name) && strcmp(*name, "archives") != 0 &&
		    has(folder, *name, S_IFDIR))
			return has(folder, SIDE_FOLDER, S_IFDIR);
	return names.count;
}

/* If the folder is a part of a recording, return the whole, or that part could be loaded twice. */
static const char *whole_recording(struct arena *arena, const char *folder)
{
	char *above = arena_strdup(arena, folder);
	for (int depth = 0; depth < MAX_DOMAIN_DEPTH && !is_top_of_recording(above); depth++) {
		char *slash = strrchr(above, '/');
		if (!slash)
			break;
		*slash = '\0';
		if (is_domain(slash + 1) && owns_its_domains(arena, above))
			return above;
	}
	return folder;
}

struct error *chunks_find(struct chunks *chunks, const char *path)
{
	chunks->arena = chunks->arena ?: arena_new();
	TRY(trace_folder(path, &path));
	AUTO_FREE char *folder = realpath(path, NULL);
	if (!folder)
		return error_os(errno, "opening %s", path);
	return search(chunks, whole_recording(chunks->arena, folder), 0, false);
}

void chunks_fini(struct chunks *chunks)
{
	vector_fini(&chunks->all);
	auto_arena_free(&chunks->arena);
}
