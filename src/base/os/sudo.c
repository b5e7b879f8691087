#include "base/os/sudo.h"

#include "base/lock.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <pwd.h>
#include <stdint.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Whoever has more groups than this gets the rights of the first ones. */
#define GROUP_LIMIT 256

struct groups {
	int count;
	gid_t ids[GROUP_LIMIT];
};

static struct sudo_user inherited;
static struct groups roots_groups;
static _Thread_local struct sudo_user chosen;
static _Thread_local bool is_chosen;

static uint32_t id_in(char *const *environment, const char *prefix)
{
	for (; *environment; environment++) {
		if (!starts_with(*environment, prefix))
			continue;
		char *end;
		unsigned long long id = strtoull(*environment + strlen(prefix), &end, 10);
		return *end || id >= UINT32_MAX ? 0 : id;
	}
	return 0;
}

static struct sudo_user user_in(char *const *environment)
{
	if (geteuid() != 0)
		return (struct sudo_user){ 0 };
	struct sudo_user user = { id_in(environment, "SUDO_UID=")
					  ?: id_in(environment, "PKEXEC_UID="),
				  id_in(environment, "SUDO_GID=") };
	const struct passwd *account = user.uid && !user.gid ? getpwuid(user.uid) : NULL;
	user.gid = account ? account->pw_gid : user.gid;
	return user;
}

static void read_environment(void)
{
	inherited = user_in(environ);
	roots_groups.count = getgroups(GROUP_LIMIT, roots_groups.ids);
}

struct sudo_user sudo_user_of(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/environ", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_TEXT struct text text = { 0 };
	AUTO_VECTOR VECTOR(char *) environment = { 0 };
	text_append_file(&text, fd);
	for (size_t at = 0; at < text.length; at += strlen(text.bytes + at) + 1)
		vector_push(&environment, text.bytes + at);
	vector_push(&environment, NULL);
	return user_in(environment.items);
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

/* Under the lock. A lookup may ask a server, and we come here for each file. */
static const struct groups *groups_of(struct sudo_user user)
{
	static struct sudo_user known;
	static struct groups groups;
	if (known.uid == user.uid && known.gid == user.gid)
		return &groups;
	known = user;
	struct passwd entry, *found = NULL;
	char texts[4096];
	getpwuid_r(user.uid, &entry, texts, sizeof(texts), &found);
	groups.count = found ? GROUP_LIMIT : 0;
	if (found && getgrouplist(found->pw_name, user.gid, groups.ids, &groups.count) < 0)
		groups.count = GROUP_LIMIT;
	return &groups;
}

/* The library's setgroups() would change those of every thread. */
static void set_thread_groups(const struct groups *groups)
{
	if (roots_groups.count >= 0) // or they could not be put back
		syscall(SYS_setgroups, groups->count, groups->ids);
}

static void take_groups_of(struct sudo_user user)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	HOLD(&lock);
	set_thread_groups(groups_of(user));
}

bool sudo_user_enter(void)
{
	struct sudo_user user = sudo_user();
	if (!user.uid)
		return false;
	take_groups_of(user);
	if (set_file_ids(user.uid, user.gid))
		return true;
	sudo_user_leave(); // a user namespace may lack that user
	return false;
}

void sudo_user_leave(void)
{
	int os_errno = errno;
	set_file_ids(geteuid(), getegid());
	set_thread_groups(&roots_groups);
	errno = os_errno;
}
