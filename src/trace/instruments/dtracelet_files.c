/* Finding and loading the files that hold dtracelets. */
#include "base/os/paths.h"
#include "trace/instruments/dtracelet.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define ID_LIMIT 64

static size_t stem_length(const char *name)
{
	const char *dot = strrchr(name, '.');
	return dot && dot > name && strcasecmp(dot, ".xml") == 0 ? (size_t)(dot - name)
								 : strlen(name);
}

const char *dtracelet_id(struct arena *arena, const char *path)
{
	const char *name = basename(path);
	char *id = arena_strndup(arena, name, MIN(stem_length(name), ID_LIMIT));
	for (char *at = id; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '-')
			*at = '_';
	return id;
}

void dtracelet_files_in(struct arena *arena, const char *folder, string_vector *paths)
{
	AUTO_VECTOR string_vector names = { 0 };
	folder_list(arena, AT_FDCWD, folder, VISIBLE_NAMES ".[xX][mM][lL]", alphasort, &names);
	vector_foreach(name, &names)
		vector_push(paths, arena_printf(arena, "%s/%s", folder, *name));
}

struct error *dtracelet_load(struct arena *arena, const char *path, struct dtracelet **out)
{
	struct stat status;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_os(errno, "opening %s", path);
	if (!S_ISREG(status.st_mode))
		return error_new(ERROR_FAILED, "%s is not a regular file", path);

	AUTO_FREE char *bytes = xmalloc(DTRACELET_SIZE_LIMIT + 1);
	ssize_t size = read(fd, bytes, DTRACELET_SIZE_LIMIT + 1);
	if (size < 0)
		return error_os(errno, "reading %s", path);
	struct error *err = dtracelet_parse(arena, path, bytes, size, out);
	return err ? error_wrap(err, "%s", path) : NULL;
}
