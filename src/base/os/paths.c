#include "base/os/paths.h"

#include "base/lock.h"
#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

bool path_exists(const char *format, ...)
{
	AUTO_FREE char *path = FORMAT_VARARGS(format);
	return access(path, F_OK) == 0;
}

struct stat path_status(const char *format, ...)
{
	AUTO_FREE char *path = FORMAT_VARARGS(format);
	struct stat status;
	return stat(path, &status) == 0 ? status : (struct stat){ 0 };
}

struct stat link_status(int at, const char *path)
{
	struct stat status;
	return fstatat(at, path, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status : (struct stat){ 0 };
}

bool folder_list(struct arena *arena, int at, const char *path, const char *pattern,
		 int (*order)(const struct dirent **, const struct dirent **), string_vector *names)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(at, path, &entries, NULL, order);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
		    fnmatch(pattern, name, FNM_EXTMATCH) == 0)
			vector_push(names, arena_strdup(arena, name));
		free(entries[i]);
	}
	return count >= 0;
}

FTS *walk_open(const char *root, int options)
{
	return fts_open((char *[]){ (char *)root, NULL }, options, NULL);
}

struct path_alias {
	char *folder, *alias;
};

static pthread_mutex_t aliases_lock = PTHREAD_MUTEX_INITIALIZER; /* guards the list */
static VECTOR(struct path_alias) aliases;

void path_alias_add(const char *folder, const char *alias)
{
	HOLD(&aliases_lock);
	vector_push(&aliases, (struct path_alias){ xstrdup(folder), xstrdup(alias) });
}

char *with_path_aliases(char *text)
{
	HOLD(&aliases_lock);
	vector_foreach(known, &aliases) {
		struct text changed = { 0 };
		const char *rest = text;
		for (const char *at; (at = strstr(rest, known->folder));
		     rest = at + strlen(known->folder))
			text_printf(&changed, "%.*s%s", (int)(at - rest), rest, known->alias);
		text_printf(&changed, "%s", rest);
		free(text);
		text = changed.bytes;
	}
	return text;
}
