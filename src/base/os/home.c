#include "base/os/home.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/os/sudo.h"

#include <pthread.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char *default_home;

static void find_default_home(void)
{
	const struct passwd *user = getenv("HOME") ? NULL : getpwuid(geteuid());
	default_home = xasprintf("%s/.tracelight", user ? user->pw_dir : getenv("HOME") ?: "");
}

const char *tracelight_home(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *home = getenv("TRACELIGHT_HOME");
	if (home && *home)
		return home;
	pthread_once(&once, find_default_home);
	return default_home;
}

static char *sudo_users_home;

static void find_sudo_users_home(void)
{
	const char *chosen = getenv("TRACELIGHT_HOME");
	const struct passwd *user =
		sudo_user().uid && !(chosen && *chosen) ? getpwuid(sudo_user().uid) : NULL;
	// With sudo -E, HOME is theirs already.
	struct stat home;
	bool is_theirs = stat(getenv("HOME") ?: "", &home) == 0 && home.st_uid == sudo_user().uid;
	if (user && !is_theirs && access(user->pw_dir, F_OK) == 0)
		sudo_users_home = xasprintf("%s/.tracelight", user->pw_dir);
}

const char *home_for(const char *folder)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, find_sudo_users_home);
	AUTO_FREE char *own = xasprintf("%s/%s", tracelight_home(), folder);
	return sudo_users_home && access(own, F_OK) < 0 ? sudo_users_home : tracelight_home();
}
