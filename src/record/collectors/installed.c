#include "record/collectors/installed.h"

#include "base/os/program.h"

#include <libgen.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>

struct error *installed_path(enum installed_folder folder, const char *name, char **path)
{
	return program_find_file(
		folder == INSTALLED_HELPERS ? PRELOAD_FROM_BIN : INSTRUMENTS_FROM_BIN, name, path);
}

static void put_first(const char *variable, const char *item)
{
	const char *others = getenv(variable) ?: "";
	AUTO_FREE char *list = xasprintf("%s%s%s", item, *others ? ":" : "", others);
	setenv(variable, list, true);
}

/*
 * A shared AddressSanitizer refuses to start unless the first library has "libasan.so" in its name,
 * and a static one if a mapped file has. So a helper is loaded through a link with such a name.
 *
 * The link's folder is left for each program's loader to choose, since any program may start one
 * that cannot take the helper. glibc expands $PLATFORM, and in a 32-bit program finds an empty
 * library. musl does not expand it, finds no file, and goes on in silence.
 */
struct error *preload_helper(const char *name)
{
	AUTO_FREE char *file = NULL;
	TRY(installed_path(INSTALLED_HELPERS, name, &file));
	// Some emulators name no platform.
	AUTO_FREE char *folder =
		xasprintf("%s%s", dirname(file), getauxval(AT_PLATFORM) ? "/${PLATFORM}" : "");
	AUTO_FREE char *path = xasprintf("%s/%.*s-before-libasan.so", folder,
					 (int)(strlen(name) - strlen(".so")), name);
	const char *link_name = strrchr(path, '/') + 1;
	bool has_space = strchr(path, ' ');
	if (strpbrk(path, has_space ? ":;" : ":"))
		return error_new(ERROR_FAILED, "%s cannot be preloaded: its path has : or ;", path);
	// LD_PRELOAD is split at spaces too, and LD_LIBRARY_PATH is not.
	if (has_space)
		put_first("LD_LIBRARY_PATH", folder);
	// First, so that a helper wraps an allocator that the user preloads.
	put_first("LD_PRELOAD", has_space ? link_name : path);
	return NULL;
}
