/* Saved experiments. A file's name is the experiment's, so a copied file is another experiment. */
#include "project/experiment.h"

#include "base/text.h"
#include "control/state_folder.h"
#include "session/home.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define FORMAT_VERSION 1
#define SUFFIX ".json"
#define NAME_LIMIT 200
#define FILE_LIMIT_BYTES (8 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *experiments_folder(void)
{
	return xasprintf("%s/experiments", tracelight_home());
}

static struct error *path_for(const char *name, char **path)
{
	bool is_fit = name && *name && *name != '.' && strlen(name) <= NAME_LIMIT;
	for (const char *at = name; is_fit && *at; at++)
		is_fit = *at != '/' && !iscntrl((unsigned char)*at);
	if (!is_fit)
		return error_new(
			ERROR_USAGE,
			"an experiment needs a name of up to %d bytes, with no slash, and no dot first",
			NAME_LIMIT);
	AUTO_FREE char *folder = experiments_folder();
	*path = xasprintf("%s/%s" SUFFIX, folder, name);
	return NULL;
}

struct error *experiment_save(json_object *experiment)
{
	AUTO_FREE char *folder = experiments_folder();
	AUTO_FREE char *path = NULL;
	TRY(path_for(member_text(experiment, "name"), &path));
	TRY(make_folders(folder, 0700));
	AUTO_JSON json_object *saved = json_object_new_object();
	member_set_number(saved, "version", FORMAT_VERSION);
	members_copy(saved, experiment, "instruments target");
	AUTO_FREE char *text =
		xasprintf("%s\n", json_object_to_json_string_ext(
					  saved, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
							 JSON_C_TO_STRING_NOSLASHESCAPE));
	return write_whole_file(AT_FDCWD, path, text, true);
}

struct error *experiment_delete(const char *name)
{
	AUTO_FREE char *path = NULL;
	TRY(path_for(name, &path));
	return unlink(path) == 0 ? NULL : error_os(errno, "deleting %s", path);
}

static struct error *parse_saved(const struct text *text, json_object **out)
{
	const char *json = text->bytes ?: "";
	size_t mark = strncmp(json, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
	AUTO_JSON json_object *experiment = NULL;
	TRY(message_parse(json + mark, text->length - mark, &experiment));
	if (member_number(experiment, "version") != FORMAT_VERSION)
		return error_new(ERROR_CORRUPT, "its version is %s, and this Tracelight reads %d",
				 member_text(experiment, "version") ?: "missing", FORMAT_VERSION);
	json_object_object_del(experiment, "version");
	TRY(experiment_check(experiment));
	*out = TAKE(experiment);
	return NULL;
}

static struct error *read_saved(const char *path, json_object **out)
{
	AUTO_TEXT struct text text = { 0 };
	TRY(text_read_file(&text, path, FILE_LIMIT_BYTES));
	struct error *err = parse_saved(&text, out);
	return err ? error_wrap(err, "%s", path) : NULL;
}

static int is_saved_experiment(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && strcmp(strrchr(entry->d_name, '.') ?: "", SUFFIX) == 0;
}

void experiments_load(json_object *experiments, json_object *problems)
{
	AUTO_FREE char *folder = experiments_folder();
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_saved_experiment, versionsort);
	if (count < 0 && errno != ENOENT) {
		AUTO(error_free) struct error *err = error_os(errno, "listing %s", folder);
		list_add_text(problems, err->message);
	}
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		AUTO_FREE char *path = xasprintf("%s/%s", folder, entry->d_name);
		json_object *experiment = NULL;
		AUTO(error_free) struct error *err = read_saved(path, &experiment);
		if (err) {
			list_add_text(problems, err->message);
			continue;
		}
		entry->d_name[strlen(entry->d_name) - strlen(SUFFIX)] = '\0';
		member_set_text(experiment, "name", entry->d_name);
		json_object_array_add(experiments, experiment);
	}
}
