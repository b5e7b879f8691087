#include "web/projects/saved_files.h"

#include "base/os/files.h"
#include "base/os/home.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define FORMAT_VERSION 1
#define SUFFIX ".json"
#define NAME_LIMIT 200
#define FILE_LIMIT_BYTES (8 << 20)

static char *folder_of(const struct saved_kind *kind)
{
	return xasprintf("%s/%s", tracelight_home(), kind->folder);
}

struct error *saved_name_check(const char *noun, const char *name)
{
	bool is_valid = name && *name && *name != '.' && strlen(name) <= NAME_LIMIT;
	for (const char *at = name; is_valid && *at; at++)
		is_valid = *at != '/' && !iscntrl((unsigned char)*at);
	return is_valid
		       ? NULL
		       : error_new(
				 ERROR_USAGE,
				 "%s needs a name of up to %d bytes, with no slash, and no dot first",
				 noun, NAME_LIMIT);
}

static struct error *path_for(const struct saved_kind *kind, const char *name, char **path)
{
	TRY(saved_name_check(kind->noun, name));
	AUTO_FREE char *folder = folder_of(kind);
	*path = xasprintf("%s/%s" SUFFIX, folder, name);
	return NULL;
}

struct error *saved_write(const struct saved_kind *kind, json_object *object, bool may_replace)
{
	AUTO_FREE char *folder = folder_of(kind);
	AUTO_FREE char *path = NULL;
	TRY(path_for(kind, member_text(object, "name"), &path));
	TRY(make_folders(folder, 0));
	AUTO_JSON json_object *saved = json_object_new_object();
	member_set_number(saved, "version", FORMAT_VERSION);
	json_object_object_foreach(object, key, value)
		if (strcmp(key, "name") != 0)
			member_set(saved, key, json_object_get(value));
	AUTO_FREE char *text =
		xasprintf("%s\n", json_object_to_json_string_ext(
					  saved, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
							 JSON_C_TO_STRING_NOSLASHESCAPE));
	return write_whole_file(AT_FDCWD, path, text, may_replace);
}

struct error *saved_delete(const struct saved_kind *kind, const char *name)
{
	AUTO_FREE char *path = NULL;
	TRY(path_for(kind, name, &path));
	return unlink(path) == 0 ? NULL : error_os(errno, "deleting %s", path);
}

static struct error *parse_saved(const struct saved_kind *kind, const struct text *text,
				 const char *name, json_object **out)
{
	const char *json = text->bytes ?: "";
	size_t mark = byte_order_mark_size(json);
	AUTO_JSON json_object *object = NULL;
	TRY(message_parse(json + mark, text->length - mark, &object));
	if (member_number(object, "version") != FORMAT_VERSION)
		return error_new(ERROR_CORRUPT, "its version is %s, and this Tracelight reads %d",
				 member_text(object, "version") ?: "missing", FORMAT_VERSION);
	json_object_object_del(object, "version");
	member_set_text(object, "name", name);
	TRY(kind->check(object));
	*out = TAKE(object);
	return NULL;
}

struct error *saved_read(const struct saved_kind *kind, const char *name, json_object **object)
{
	AUTO_FREE char *path = NULL;
	AUTO_TEXT struct text text = { 0 };
	TRY(path_for(kind, name, &path));
	TRY(text_read_file(&text, path, FILE_LIMIT_BYTES));
	struct error *err = parse_saved(kind, &text, name, object);
	if (!err)
		return NULL;
	err->kind = ERROR_CORRUPT;
	return error_wrap(err, "%s", path);
}

void saved_read_all(const struct saved_kind *kind, json_object *objects, json_object *problems)
{
	AUTO_FREE char *folder = folder_of(kind);
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR string_vector files = { 0 };
	if (!folder_list(arena, AT_FDCWD, folder, VISIBLE_NAMES SUFFIX, versionsort, &files) &&
	    errno != ENOENT) {
		AUTO(error_free) struct error *err = error_os(errno, "listing %s", folder);
		list_add_text(problems, err->message);
	}
	vector_foreach(file, &files) {
		const char *name = arena_strndup(arena, *file, strlen(*file) - strlen(SUFFIX));
		json_object *object = NULL;
		AUTO(error_free) struct error *err = saved_read(kind, name, &object);
		if (err)
			list_add_text(problems, err->message);
		else
			json_object_array_add(objects, object);
	}
}
