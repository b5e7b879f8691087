/*
 * Chooses which files go in a pack, and under what names. Other files in the trace's folder are
 * left out.
 */
#include "analysis/model/source_file.h"
#include "analysis/pack/packing.h"
#include "base/hash.h"
#include "base/os/files.h"
#include "base/os/paths.h"
#include "trace/side_files.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define WARNINGS_LIMIT_BYTES (16 << 20)

void members_add(struct packing *packing, const char *name, const char *path)
{
	map_put(&packing->member_paths, name, strlen(name) + 1, arena_strdup(packing->arena, path));
}

static const char *path_of(const struct packing *packing, const char *name)
{
	return map_get(&packing->member_paths, name, strlen(name) + 1);
}

const char *folder_in_pack(const struct packing *packing, const char *path)
{
	const char *below = path + strlen(packing->base);
	return *below ? arena_printf(packing->arena, "%s/", below + 1) : "";
}

const char *home_in_pack(const struct packing *packing, const struct ctf_trace *trace)
{
	return trace && trace->recording_path ? folder_in_pack(packing, trace->recording_path) : "";
}

static bool is_stream_file(const FTSENT *file)
{
	const char *above = strcmp(file->fts_parent->fts_name, "index") == 0 ? "/.." : "";
	return file->fts_name[0] != '.' &&
	       path_exists("%.*s%s/metadata", file->fts_pathlen - file->fts_namelen, file->fts_path,
			   above);
}

struct error *members_gather(struct packing *packing, const char *base, const char *folder,
			     bool with_streams)
{
	AUTO(fts_close) FTS *walk = walk_open(folder, FTS_LOGICAL);
	if (!walk)
		return error_os(errno, "listing %s", folder);
	for (const FTSENT *file; (file = fts_read(walk));) {
		if (file->fts_info != FTS_F)
			continue;
		const char *name = file->fts_path + strlen(base) + 1;
		// A link among the side files could lead to any of the user's files.
		if (is_side_file(name)
			    ? side_file_is_packed(name) &&
				      S_ISREG(link_status(AT_FDCWD, file->fts_path).st_mode)
			    : with_streams && is_stream_file(file))
			members_add(packing, name, file->fts_path);
	}
	return NULL;
}

static const char *side_name(struct packing *packing, const char *name)
{
	return arena_printf(packing->arena, "%s%s",
			    home_in_pack(packing, ctf_reader_trace(packing->reader, 0)), name);
}

static struct error *add_text(struct packing *packing, const char *name, const char *text)
{
	AUTO_FREE char *path =
		xasprintf("%s/text-%016" PRIx64, packing->staging, hash_add_text(0, name));
	TRY(write_whole_file(AT_FDCWD, path, text, true));
	members_add(packing, name, path);
	return NULL;
}

/* Another tracer's trace has no side files until now. */
static struct error *need_version(struct packing *packing)
{
	const char *name = side_name(packing, VERSION_FILE);
	return path_of(packing, name)
		       ? NULL
		       : add_text(packing, name,
				  arena_printf(packing->arena, "%d\n", SIDE_FILES_VERSION));
}

static void check_age(struct packing *packing, const char *file, const char *path)
{
	int64_t start_ns;
	struct stat status;
	if (!ctf_reader_start_time(packing->reader, &start_ns) || stat(path, &status) != 0 ||
	    status.st_mtime <= start_ns / (int64_t)NS_PER_SEC)
		return;
	const char *message =
		arena_printf(packing->arena,
			     "%s changed after the recording began, so its lines may be off", file);
	packing->options->warn(message);
	text_printf(&packing->warnings, "%s\n", message);
}

struct error *members_add_source_files(struct packing *packing)
{
	struct pack_summary *summary = packing->summary;
	map_foreach(entry, &packing->source_files) {
		AUTO_FREE char *path = NULL;
		AUTO_TEXT struct text text = { 0 };
		AUTO(error_free)
		struct error *err = source_file_read(packing->reader, entry->key, &path, &text);
		summary->absent_sources += err != NULL;
		AUTO_FREE char *file = source_file_packed_name(entry->key);
		const char *name =
			side_name(packing, arena_printf(packing->arena, PACKED_SOURCES "%s", file));
		if (err || path_of(packing, name))
			continue;
		members_add(packing, name, path);
		vector_push(&summary->sources,
			    arena_strdup(packing->arena, file + (*(char *)entry->key != '/')));
		check_age(packing, file, path);
	}
	vector_sort(&summary->sources, compare_strings);
	return summary->sources.count ? need_version(packing) : NULL;
}

struct error *members_add_rules(struct packing *packing)
{
	const struct ctf_trace *trace;
	for (size_t i = 0; (trace = ctf_reader_trace(packing->reader, i)); i++) {
		AUTO_TEXT struct text lines = { 0 };
		vector_foreach(rule, model_rules(packing->model, trace)) {
			span_rule_append(&lines, rule);
			text_printf(&lines, "\n");
		}
		AUTO_FREE char *name = xasprintf("%s" SPANS_FILE, home_in_pack(packing, trace));
		TRY(add_text(packing, name, lines.bytes));
	}
	return need_version(packing);
}

struct error *members_add_warnings(struct packing *packing)
{
	const char *name = side_name(packing, WARNINGS_FILE);
	if (!packing->warnings.length)
		return NULL;
	// Ours come first, since a reader stops after so many.
	if (path_of(packing, name))
		TRY(text_read_file(&packing->warnings, path_of(packing, name),
				   WARNINGS_LIMIT_BYTES));
	return add_text(packing, name, packing->warnings.bytes) ?: need_version(packing);
}

void members_list(const struct packing *packing, tarball_member_vector *members)
{
	map_foreach(entry, &packing->member_paths)
		vector_push(members, (struct tarball_member){ entry->key, entry->value });
	vector_sort(members, compare_strings);
}
