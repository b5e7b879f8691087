#include "record/collectors/library.h"

#include "base/near_names.h"
#include "base/os/files.h"
#include "record/collectors/installed.h"
#include "record/collectors/script_collector.h"
#include "record/collectors/validation.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define TEMPLATE_MARK "@NAME@"

static const char *user_folder(struct arena *arena, const char *home)
{
	return arena_printf(arena, "%s/instruments", home);
}

static struct library_entry *find_entry(const library_entry_vector *entries, const char *id)
{
	vector_foreach(entry, entries)
		if (strcasecmp(entry->id, id) == 0)
			return entry;
	return NULL;
}

static void add_folder(struct arena *arena, const char *folder, bool is_built_in,
		       library_entry_vector *entries)
{
	AUTO_VECTOR string_vector paths = { 0 };
	dtracelet_files_in(arena, folder, &paths);
	vector_foreach(path, &paths) {
		struct library_entry entry = { .id = dtracelet_id(arena, *path),
					       .path = *path,
					       .is_built_in = is_built_in };
		struct library_entry *existing = find_entry(entries, entry.id);
		if (existing)
			*existing = entry;
		else
			vector_push(entries, entry);
	}
}

static struct error *list_files(struct arena *arena, const char *home,
				library_entry_vector *entries)
{
	AUTO_FREE char *built_in = NULL;
	TRY(installed_path(INSTALLED_INSTRUMENTS, "", &built_in));
	add_folder(arena, built_in, true, entries);
	if (home)
		add_folder(arena, user_folder(arena, home), false, entries);
	return NULL;
}

struct error *instrument_check(const struct dtracelet *instrument)
{
	const struct collector *collector;
	AUTO_FREE char *helper = NULL;
	// First, so that an author with no privileges is told of mistakes.
	if (instrument->script)
		TRY(script_collector_check(instrument));
	if (instrument->validation)
		TRY(validation_run(instrument->validation));
	TRY(collector_for(instrument, &collector));
	if (collector->helper)
		TRY(installed_path(INSTALLED_HELPERS, collector->helper, &helper));
	return collector->check ? collector->check() : NULL;
}

struct error *library_list(struct arena *arena, const char *home, library_entry_vector *entries)
{
	TRY(list_files(arena, home, entries));
	vector_foreach(entry, entries) {
		struct dtracelet *definition = NULL;
		AUTO(error_free)
		struct error *err = dtracelet_load(arena, entry->path, &definition)
					    ?: instrument_check(definition);
		entry->definition = definition;
		entry->obstacle = err ? arena_strdup(arena, err->message) : NULL;
	}
	return NULL;
}

struct error *library_find(struct arena *arena, const char *home, const char *name,
			   struct dtracelet **out)
{
	if (strchr(name, '/') || strcasecmp(strrchr(name, '.') ?: "", ".xml") == 0)
		return dtracelet_load(arena, name, out);
	AUTO_VECTOR library_entry_vector entries = { 0 };
	TRY(list_files(arena, home, &entries));
	const struct library_entry *found = find_entry(&entries, name);
	if (found || (home && access(name, F_OK) == 0))
		return dtracelet_load(arena, found ? found->path : name, out);

	AUTO_VECTOR string_vector ids = { 0 };
	vector_foreach(entry, &entries)
		vector_push(&ids, entry->id);
	AUTO_FREE char *near = near_names(name, &ids);
	return error_new(ERROR_USAGE, "no instrument is named '%s'; %s%s", name,
			 near ? "near names: " : "'tracelight instruments' lists them", near ?: "");
}

static struct error *fill_template(const char *id, struct text *filled)
{
	AUTO_FREE char *path = NULL;
	TRY(installed_path(INSTALLED_INSTRUMENTS, "new.xml.in", &path));
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_TEXT struct text template = { 0 };
	if (fd < 0 || !text_append_file(&template, fd))
		return error_os(errno, "reading %s", path);
	const char *rest = template.bytes ?: "";
	for (const char *mark; (mark = strstr(rest, TEMPLATE_MARK));
	     rest = mark + strlen(TEMPLATE_MARK))
		text_printf(filled, "%.*s%s", (int)(mark - rest), rest, id);
	text_printf(filled, "%s", rest);
	return NULL;
}

struct error *library_create(struct arena *arena, const char *home, const char *id,
			     const char **path)
{
	if (!*id || *id == '-' || strcmp(dtracelet_id(arena, id), id) != 0 ||
	    strcasecmp(id, "default") == 0)
		return error_new(
			ERROR_USAGE,
			"'%s' cannot be an instrument's name, which is letters, digits, - and _, and not 'default'",
			id);
	AUTO_VECTOR library_entry_vector entries = { 0 };
	TRY(list_files(arena, home, &entries));
	const struct library_entry *existing = find_entry(&entries, id);
	if (existing)
		return error_new(ERROR_FAILED, "there is an instrument of that name: %s",
				 existing->path);

	AUTO_TEXT struct text text = { 0 };
	TRY(fill_template(id, &text));
	const char *folder = user_folder(arena, home);
	TRY(make_folders(folder, 0));
	*path = arena_printf(arena, "%s/%s.xml", folder, id);
	return write_whole_file(AT_FDCWD, *path, text.bytes, false);
}
