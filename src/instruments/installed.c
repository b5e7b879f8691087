#include "instruments/installed.h"

#include <errno.h>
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

struct error *preload_helper(const char *name)
{
	AUTO_FREE char *path = NULL;
	TRY(installed_path(INSTALLED_HELPERS, name, &path));
	if (strpbrk(path, " :"))
		return error_new(ERROR_FAILED,
				 "%s cannot be preloaded: its path has a space or a colon", path);
	// First, so that a helper wraps an allocator that the user preloads.
	const char *others = getenv("LD_PRELOAD");
	AUTO_FREE char *list = xasprintf("%s%s%s", path, others ? ":" : "", others ?: "");
	setenv("LD_PRELOAD", list, true);

	// A program built with AddressSanitizer would otherwise refuse to start.
	AUTO_FREE char *options =
		xasprintf("verify_asan_link_order=0:%s", getenv("ASAN_OPTIONS") ?: "");
	setenv("ASAN_OPTIONS", options, true);
	return NULL;
}
