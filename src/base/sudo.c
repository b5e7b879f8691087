#include "base/sudo.h"

#include <errno.h>
#include <pthread.h>
#include <pwd.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>

static struct sudo_user inherited;
static _Thread_local struct sudo_user chosen;
static _Thread_local bool is_chosen;

static uint32_t id_in_environment(const char *variable)
{
	char *end;
	unsigned long long id = strtoull(getenv(variable) ?: "", &end, 10);
	return *end || id >= UINT32_MAX ? 0 : id;
}

static void read_environment(void)
{
	if (geteuid() != 0)
		return;
	inherited.uid = id_in_environment("SUDO_UID") ?: id_in_environment("PKEXEC_UID");
	inherited.gid = id_in_environment("SUDO_GID");
	const struct passwd *account =
		inherited.uid && !inherited.gid ? getpwuid(inherited.uid) : NULL;
	if (account)
		inherited.gid = account->pw_gid;
}

struct sudo_user sudo_user(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_environment);
	return is_chosen ? chosen : inherited;
}

struct sudo_user sudo_user_set(struct sudo_user user)
{
	struct sudo_user before = sudo_user();
	chosen = !user.uid || geteuid() == 0 ? user : before;
	is_chosen = true;
	return before;
}

static bool set_file_ids(uid_t uid, gid_t gid)
{
	// The kernel forgets the parent-death signal whenever an id changes.
	int death_signal = 0;
	prctl(PR_GET_PDEATHSIG, &death_signal);
	setfsgid(gid);
	setfsuid(uid);
	if (death_signal)
		prctl(PR_SET_PDEATHSIG, death_signal);
	return (uid_t)setfsuid(-1) == uid;
}

bool sudo_user_enter(void)
{
	struct sudo_user user = sudo_user();
	if (!user.uid)
		return false;
	if (set_file_ids(user.uid, user.gid))
		return true;
	sudo_user_leave(); // a user namespace may lack that user
	return false;
}

void sudo_user_leave(void)
{
	int os_errno = errno;
	set_file_ids(geteuid(), getegid());
	errno = os_errno;
}
