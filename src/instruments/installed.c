#include "instruments/installed.h"

#include <errno.h>
#include <libgen.h>
#include <stdbool.h>
#include <string.h>

struct error *installed_path(enum installed_folder folder, const char *name, char **path)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	if (!program)
		return error_os(errno, "finding where tracelight is installed");
	*strrchr(program, '/') = '\0';
	AUTO_FREE char *wanted = xasprintf(
		"%s/%s/%s", program,
		folder == INSTALLED_HELPERS ? PRELOAD_FROM_BIN : INSTRUMENTS_FROM_BIN, name);
	*path = realpath(wanted, NULL);
	return *path ? NULL : error_os(errno, "the installation lacks %s", wanted);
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
 */
struct error *preload_helper(const char *name)
{
	AUTO_FREE char *file = NULL;
	TRY(installed_path(INSTALLED_HELPERS, name, &file));
	AUTO_FREE char *path =
		xasprintf("%.*s-before-libasan.so", (int)(strlen(file) - strlen(".so")), file);
	const char *link_name = strrchr(path, '/') + 1;
	bool has_space = strchr(path, ' ');
	if (strpbrk(path, has_space ? ":;" : ":"))
		return error_new(ERROR_FAILED, "%s cannot be preloaded: its path has : or ;", path);
	// LD_PRELOAD is split at spaces too, and LD_LIBRARY_PATH is not.
	if (has_space)
		put_first("LD_LIBRARY_PATH", dirname(file));
	// First, so that a helper wraps an allocator that the user preloads.
	put_first("LD_PRELOAD", has_space ? link_name : path);
	return NULL;
}
