/* How a verb's options become the members of a JSON object: see verbs.h. */
#include "base/format/units.h"
#include "cli/verbs.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

const struct option_row json_option[] = {
	{ "json", 0, NULL, "As JSON", TO_KEY("json", AS_FLAG) },
	{ 0 },
};

const struct option_row yes_option[] = {
	{ "yes", 'y', NULL, "Do not ask", TO_KEY("yes", AS_FLAG) },
	{ 0 },
};

static const char *base_directory;

void paths_start_from(const char *directory)
{
	base_directory = directory;
}

static struct error *path_from(const char *base, const char *text, char **path)
{
	const char *local = strncasecmp(text, "file://", 7) == 0 ? text + 7 : text;
	size_t scheme = strspn(local, "abcdefghijklmnopqrstuvwxyz0123456789");
	if (scheme && strncmp(local + scheme, "://", 3) == 0)
		return error_new(ERROR_FAILED, "%.*s:// is not supported: traces go to a folder",
				 (int)scheme, local);
	if (!*local)
		return error_new(ERROR_FAILED, "the path is empty");
	AUTO_FREE char *here = *local == '/' ? NULL : base ? xstrdup(base) : get_current_dir_name();
	if (*local != '/' && !here)
		return error_os(errno, "finding the working directory");
	while (strncmp(local, "./", 2) == 0)
		local += 1 + strspn(local + 1, "/");
	*path = here ? xasprintf("%s/%s", here, local) : xstrdup(local);
	for (char *end = strchr(*path, '\0'); end > *path + 1 && end[-1] == '/';)
		*--end = '\0';
	return NULL;
}

struct error *absolute_path(const char *text, char **path)
{
	return path_from(base_directory, text, path);
}

void list_add_split(json_object *list, const char *text)
{
	while (*text) {
		text += strspn(text, ", \t\r\n");
		size_t length = 0;
		while (text[length] && text[length] != ',')
			length += text[length] == '\\' && text[length + 1] ? 2 : 1;
		const char *next = text + length;
		while (length && isspace((unsigned char)text[length - 1]))
			length--;
		if (length)
			json_object_array_add(list, json_object_new_string_len(text, length));
		text = next;
	}
}

static struct error *take_number(const struct option_row *row, const char *text,
				 json_object *values)
{
	bool in_microseconds = row->number == AS_MICROSECONDS;
	if (in_microseconds && (strcasecmp(text, "inf") == 0 || strcmp(text, "-1") == 0)) {
		member_set(values, row->key, json_object_new_int(-1));
		return NULL;
	}
	uint64_t number;
	AUTO_FREE char *with_unit = xasprintf(
		"%s%s", text,
		in_microseconds && *text && !text[strspn(text, "0123456789")] ? "us" : "");
	TRY((row->number == AS_COUNT  ? parse_count
	     : row->number == AS_SIZE ? parse_size
				      : parse_duration)(with_unit, &number));
	member_set_number(values, row->key, number);
	return NULL;
}

static struct error *set_key(const struct option_row *row, const char *text, json_object *values)
{
	AUTO_FREE char *path = NULL;
	switch (row->number) {
	case AS_FLAG:
		member_set_flag(values, row->key, true);
		return NULL;
	case AS_CONSTANT:
		if (member(values, row->key) && !member_is(values, row->key, row->text))
			return error_new(ERROR_FAILED,
					 "it conflicts with an earlier option, which chose %s",
					 member_text(values, row->key));
		member_set_text(values, row->key, row->text);
		return NULL;
	case AS_TEXT:
		member_set_text(values, row->key, text);
		return NULL;
	case AS_PATH:
	case AS_LOCAL_PATH:
		TRY(path_from(row->number == AS_PATH ? base_directory : NULL, text, &path));
		member_set_text(values, row->key, path);
		return NULL;
	case AS_LIST:
		list_add_split(member_list(values, row->key), text ?: "");
		return NULL;
	default:
		return take_number(row, text, values);
	}
}

struct error *take_key(const struct option_use *use)
{
	struct error *err = set_key(use->row, use->text, use->to);
	if (!err)
		return NULL;
	err->kind = ERROR_FAILED; // lttng keeps status 2 for what it does not know
	return error_wrap(err, "--%s", use->row->name);
}

struct error *take_refused(const struct option_use *use)
{
	return error_new(ERROR_FAILED, "--%s: not supported: %s", use->row->name, use->row->text);
}

struct error *take_ignored(const struct option_use *use)
{
	if (use->row->text)
		notice("--%s has no effect: %s", use->row->name, use->row->text);
	return NULL;
}
