#include "session/home.h"

#include "base/alloc.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

const char *tracelight_home(void)
{
	static char *fallback;
	const char *home = getenv("TRACELIGHT_HOME");
	if (home && *home)
		return home;
	if (!fallback) {
		const struct passwd *user = getenv("HOME") ? NULL : getpwuid(geteuid());
		fallback = xasprintf("%s/.tracelight", user ? user->pw_dir : getenv("HOME") ?: "");
	}
	return fallback;
}
