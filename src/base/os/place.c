#include "base/os/place.h"

#include "base/os/sudo.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/random.h>
#include <sys/vfs.h>

#define LINK_LIMIT 40 /* as the kernel's */

static void place_enter(struct place *place, int folder)
{
	auto_close(&place->folder);
	place->folder = folder;
}

static bool is_in_proc(int fd)
{
	struct statfs system;
	return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Only the kernel can follow a link such as /proc/self/fd/1, and nobody can plant one there. */
int place_open(const struct place *place, int flags)
{
	return openat(place->folder, place->name,
		      flags | (is_in_proc(place->folder) ? 0 : O_NOFOLLOW));
}

/* This is the kernel's own rule under fs.protected_regular and fs.protected_symlinks. */
bool place_is_planted(const struct place *place, const struct stat *status)
{
	struct stat above;
	return fstat(place->folder, &above) == 0 && above.st_mode & S_ISVTX &&
	       above.st_mode & S_IWOTH && status->st_uid != above.st_uid &&
	       status->st_uid != geteuid() && status->st_uid != sudo_user().uid;
}

static int place_find(struct place *place, int folder, const char *path);

/* The links in /proc hold no path, so they are left for place_open(). */
int place_follow(struct place *place) // NOLINT(misc-no-recursion): see LINK_LIMIT
{
	AUTO_CLOSE int link = openat(place->folder, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (link < 0 || fstat(link, &status) < 0 || !S_ISLNK(status.st_mode) || is_in_proc(link))
		return 0;
	if (place_is_planted(place, &status) || (place->is_root_for_user && status.st_uid != 0))
		return fail_with(EACCES);
	if (++place->links > LINK_LIMIT)
		return fail_with(ELOOP);
	char target[PATH_MAX] = "";
	if (readlinkat(link, "", target, sizeof(target) - 1) < 0)
		return -1;
	return place_find(place, place->folder, target) < 0 ? -1 : place_follow(place);
}

static int place_find(struct place *place, int folder,
		      const char *path) // NOLINT(misc-no-recursion)
{
	int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
	int next = openat(folder, *path == '/' ? "/" : ".", flags);
	while (next >= 0) {
		place_enter(place, next);
		path += strspn(path, "/");
		size_t length = strcspn(path, "/");
		if (length > NAME_MAX)
			return fail_with(ENAMETOOLONG);
		snprintf(place->name, sizeof(place->name), "%.*s", (int)length, path);
		path += length;
		if (!path[strspn(path, "/")])
			return 0;
		next = openat(place->folder, place->name,
			      flags | (place->is_root_for_user ? O_NOFOLLOW : 0));
		if (next >= 0 || !place->is_root_for_user || errno != ENOTDIR)
			continue;
		if (place_follow(place) < 0)
			return -1;
		next = place_open(place, flags);
	}
	return -1;
}

static int try_at(int folder, const char *path, bool is_root_for_user, place_fn *act, void *context)
{
	struct place place = { .folder = -1, .is_root_for_user = is_root_for_user };
	int result = place_find(&place, folder, path) < 0 ? -1 : act(&place, context);
	int os_errno = errno;
	place_enter(&place, -1);
	errno = os_errno;
	return result;
}

int place_act(int folder, const char *path, place_fn *act, void *context)
{
	bool is_user = sudo_user_enter();
	int result = try_at(folder, path, false, act, context);
	if (!is_user)
		return result;
	sudo_user_leave();
	// Root may also use the blocks that a file system keeps back, and has no quota.
	bool is_refused = errno == EACCES || errno == EPERM || errno == ENOSPC || errno == EDQUOT;
	return result < 0 && is_refused ? try_at(folder, path, true, act, context) : result;
}

bool place_is_for_user(const struct place *place, enum file_flags flags)
{
	struct stat above;
	return place->is_root_for_user &&
	       (flags & FILE_OUTPUT ||
		(fstat(place->folder, &above) == 0 && above.st_uid == sudo_user().uid));
}

void try_chown(int fd, uid_t uid, gid_t gid)
{
	if (fchown(fd, uid, gid) < 0)
		(void)!fchown(fd, -1, gid);
}

void set_new_file_rights(const struct place *place, int fd, enum file_flags flags)
{
	if (!(flags & FILE_UMASK))
		fchmod(fd, 0600);
	if (place_is_for_user(place, flags))
		try_chown(fd, sudo_user().uid, sudo_user().gid);
}

uint64_t random_name_bits(void)
{
	static _Atomic uint64_t calls;
	uint64_t number = (uint64_t)getpid() << 16 ^ calls++; // if there is no entropy yet
	(void)!getrandom(&number, sizeof(number), GRND_NONBLOCK);
	return number;
}
