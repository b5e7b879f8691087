#include "base/os/files.h"

#include "base/os/sudo.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#define LINK_LIMIT 40 /* as the kernel's */
#define ACL_ATTRIBUTE "system.posix_acl_access"

/* A name in a folder that is held open, so that what is checked there is what is then used. */
struct place {
	int folder;
	char name[NAME_MAX + 1];
	bool is_root_for_user; /* the user who ran sudo could not do this, so root does */
	int links;
};

struct draft {
	char *path;
	enum file_flags flags;
	struct place place;
	int fd;
	char temporary_name[32]; /* empty while the file has no name */
	bool is_direct;
	bool replaces;
};

/* Does something at a place. Returns a descriptor or 0, or else -1 with errno set. */
typedef int place_fn(struct place *place, void *context);

static int fail(int os_errno)
{
	errno = os_errno;
	return -1;
}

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
static int place_open(const struct place *place, int flags)
{
	return openat(place->folder, place->name,
		      flags | (is_in_proc(place->folder) ? 0 : O_NOFOLLOW));
}

/* As under fs.protected_regular and its kin, a stranger's file or link in /tmp is a trap. */
static bool is_planted(const struct place *place, const struct stat *status)
{
	struct stat above;
	return fstat(place->folder, &above) == 0 && above.st_mode & S_ISVTX &&
	       above.st_mode & S_IWOTH && status->st_uid != above.st_uid &&
	       status->st_uid != geteuid() && status->st_uid != sudo_user().uid;
}

static int place_find(struct place *place, int folder, const char *path);

/* Move to where the name leads. 0 if it is no link, or one of /proc's, which hold no path. */
static int place_follow(struct place *place) // NOLINT(misc-no-recursion): see LINK_LIMIT
{
	AUTO_CLOSE int link = openat(place->folder, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (link < 0 || fstat(link, &status) < 0 || !S_ISLNK(status.st_mode) || is_in_proc(link))
		return 0;
	if (is_planted(place, &status) || (place->is_root_for_user && status.st_uid != 0))
		return fail(EACCES);
	if (++place->links > LINK_LIMIT)
		return fail(ELOOP);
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
			return fail(ENAMETOOLONG);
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

static int act_at(int folder, const char *path, place_fn *act, void *context)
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

static bool is_for_user(const struct place *place, enum file_flags flags)
{
	struct stat above;
	return place->is_root_for_user &&
	       (flags & FILE_OUTPUT ||
		(fstat(place->folder, &above) == 0 && above.st_uid == sudo_user().uid));
}

/* Some file systems have no modes or owners. The file is still worth having there. */
static void give_owner(int fd, uid_t uid, gid_t gid)
{
	if (fchown(fd, uid, gid) < 0)
		(void)!fchown(fd, -1, gid);
}

static void settle_new_file(const struct place *place, int fd, enum file_flags flags)
{
	if (!(flags & FILE_UMASK))
		fchmod(fd, 0600);
	if (is_for_user(place, flags))
		give_owner(fd, sudo_user().uid, sudo_user().gid);
}

static int open_at_place(struct place *place, void *context)
{
	int flags = *(const int *)context | O_CLOEXEC | O_NOFOLLOW;
	// Root may later create files in this folder, so it must not be one that a link has chosen.
	if (flags & O_DIRECTORY && sudo_user().uid && !place->is_root_for_user &&
	    faccessat(place->folder, place->name, W_OK, AT_EACCESS) < 0)
		return -1;
	if (flags & O_CREAT) {
		int fd = openat(place->folder, place->name, flags | O_EXCL, 0600);
		if (fd >= 0)
			settle_new_file(place, fd, 0);
		if (fd >= 0 || errno != EEXIST || flags & O_EXCL)
			return fd;
	}
	return openat(place->folder, place->name, flags & ~O_CREAT, 0600);
}

int private_open(int folder, const char *path, int open_flags)
{
	if (!(open_flags & O_CREAT) && !sudo_user().uid)
		return openat(folder, path, open_flags | O_CLOEXEC | O_NOFOLLOW);
	return act_at(folder, path, open_at_place, &open_flags);
}

static int open_unnamed_at_place(struct place *place, void *context)
{
	(void)context;
	int fd = openat(place->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (fd >= 0)
		settle_new_file(place, fd, 0);
	return fd;
}

int private_unnamed(const char *path)
{
	AUTO_FREE char *inside = xasprintf("%s/.", path);
	return act_at(AT_FDCWD, inside, open_unnamed_at_place, NULL);
}

static int append_at_place(struct place *place, void *context)
{
	(void)context;
	if (place_follow(place) < 0)
		return -1;
	int flags = O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC;
	int fd = openat(place->folder, place->name, flags | O_CREAT | O_EXCL, 0600);
	if (fd >= 0)
		settle_new_file(place, fd, FILE_OUTPUT);
	if (fd >= 0 || errno != EEXIST)
		return fd;
	struct stat was;
	if (fstatat(place->folder, place->name, &was, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	return is_planted(place, &was) ? fail(EACCES) : place_open(place, flags);
}

int output_append(const char *path)
{
	return act_at(AT_FDCWD, path, append_at_place, NULL);
}

/* The user may have put another folder in the place of ours. An empty one gives nothing away. */
static void hand_over_folder(const struct place *place)
{
	int fd = openat(place->folder, place->name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);
	if (!entries) {
		auto_close(&fd);
		return;
	}
	int count = 0;
	while (count <= 2 && readdir(entries))
		count++;
	if (count <= 2)
		give_owner(fd, sudo_user().uid, sudo_user().gid);
	closedir(entries);
}

static int mkdir_at_place(struct place *place, void *context)
{
	enum file_flags flags = *(const enum file_flags *)context;
	if (mkdirat(place->folder, *place->name ? place->name : ".",
		    flags & FILE_UMASK ? 0777 : 0700) < 0)
		return -1;
	struct stat status;
	if (!(flags & FILE_UMASK) &&
	    fstatat(place->folder, place->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    (status.st_mode & S_IRWXU) != S_IRWXU)
		fchmodat(place->folder, place->name, 0700, AT_SYMLINK_NOFOLLOW);
	if (is_for_user(place, flags))
		hand_over_folder(place);
	return 0;
}

int private_mkdir(int folder, const char *path, enum file_flags flags)
{
	return act_at(folder, path, mkdir_at_place, &flags);
}

static uint64_t random_number(void)
{
	static _Atomic uint64_t calls;
	uint64_t number = (uint64_t)getpid() << 16 ^ calls++; // if there is no entropy yet
	(void)!getrandom(&number, sizeof(number), GRND_NONBLOCK);
	return number;
}

char *private_mkdtemp(char *pattern, enum file_flags flags)
{
	static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyz";
	char *start = strchr(pattern, '\0') - strlen("XXXXXX");
	do {
		uint64_t number = random_number();
		for (char *at = start; *at; at++, number /= strlen(digits))
			*at = digits[number % strlen(digits)];
		if (private_mkdir(AT_FDCWD, pattern, flags) == 0)
			return pattern;
	} while (errno == EEXIST);
	return NULL;
}

static int symlink_at_place(struct place *place, void *target)
{
	return symlinkat(target, place->folder, place->name);
}

int private_symlink(const char *target, const char *path)
{
	return act_at(AT_FDCWD, path, symlink_at_place, (char *)target);
}

static int remove_at_place(struct place *place, void *context)
{
	(void)context;
	int result = unlinkat(place->folder, place->name, 0);
	return result < 0 && errno == EISDIR ? unlinkat(place->folder, place->name, AT_REMOVEDIR)
					     : result;
}

int private_remove(const char *path)
{
	return act_at(AT_FDCWD, path, remove_at_place, NULL);
}

struct error *make_folders(const char *path, enum file_flags flags)
{
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		AUTO_FREE char *above = xasprintf("%.*s", (int)(end - path), path);
		if (private_mkdir(AT_FDCWD, above, flags) < 0 && errno != EEXIST)
			return error_os(errno, "creating %s", above);
	}
	return NULL;
}

struct fd_path fd_path(int fd)
{
	struct fd_path path;
	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

bool write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		const char *at = (const char *)bytes + done;
		ssize_t count = send(fd, at, size - done, MSG_NOSIGNAL);
		if (count < 0 && errno == ENOTSOCK)
			count = write(fd, at, size - done);
		if (count < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (count < 0 && errno != EINTR)
			return false;
		done += MAX(count, 0);
	}
	return true;
}

static void choose_temporary_name(struct draft *draft)
{
	snprintf(draft->temporary_name, sizeof(draft->temporary_name), ".draft-%016llx",
		 (unsigned long long)random_number());
}

/* A file with no name vanishes even if we are killed. Naming it later takes /proc. */
static int create_draft_file(struct draft *draft, int folder)
{
	mode_t mode = draft->flags & FILE_UMASK && !draft->replaces ? 0666 : 0600;
	int fd = access("/proc/self/fd", F_OK) == 0
			 ? openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode)
			 : -1;
	if (fd >= 0)
		return fd;
	choose_temporary_name(draft);
	fd = openat(folder, draft->temporary_name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	if (fd < 0)
		*draft->temporary_name = '\0';
	return fd;
}

/* The access list, the SELinux label and the user's own. Others vouch for the old contents. */
static void copy_attributes(int fd, int old)
{
	struct fd_path path = fd_path(old);
	AUTO_FREE char *names = xmalloc(XATTR_LIST_MAX), *value = xmalloc(XATTR_SIZE_MAX);
	ssize_t length = listxattr(path.text, names, XATTR_LIST_MAX);
	fremovexattr(fd, ACL_ATTRIBUTE); // which it may have had from its folder
	for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
		const char *name = names + at;
		bool is_kept = strcmp(name, ACL_ATTRIBUTE) == 0 ||
			       strcmp(name, "security.selinux") == 0 ||
			       strncmp(name, "user.", strlen("user.")) == 0;
		ssize_t size = is_kept ? getxattr(path.text, name, value, XATTR_SIZE_MAX) : -1;
		if (size >= 0)
			fsetxattr(fd, name, value, size, 0);
	}
}

/* Rights that the old file gave to one owner or group must not pass to another. */
static void copy_rights(int fd, int old, const struct stat *was)
{
	give_owner(fd, was->st_uid, was->st_gid);
	struct stat now = { 0 };
	fstat(fd, &now);
	mode_t mode = was->st_mode & ALLPERMS;
	if (now.st_uid != was->st_uid)
		mode &= ~S_ISUID;
	if (now.st_gid != was->st_gid)
		mode = (mode & ~(S_ISGID | S_IRWXG)) | (mode & S_IRWXO) << 3;
	copy_attributes(fd, old);
	fchmod(fd, mode);
}

static int open_draft_at_place(struct place *place, void *context)
{
	struct draft *draft = context;
	if (draft->flags & FILE_REPLACE && place_follow(place) < 0)
		return -1;
	AUTO_CLOSE int old = openat(place->folder, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat was = { 0 };
	draft->replaces = old >= 0 && fstat(old, &was) == 0;
	if (!draft->replaces && (errno != ENOENT || !*place->name))
		return -1;
	if (draft->replaces && !(draft->flags & FILE_REPLACE))
		return fail(EEXIST);
	if (draft->replaces && draft->flags & FILE_OUTPUT && is_planted(place, &was))
		return fail(EACCES);
	draft->is_direct = draft->replaces && !S_ISREG(was.st_mode);
	if (draft->is_direct)
		return place_open(place, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);
	// A rename would pass over a file that is protected from writing.
	if (draft->replaces && faccessat(place->folder, place->name, W_OK, AT_EACCESS) < 0)
		return -1;

	int fd = create_draft_file(draft, place->folder);
	if (fd < 0)
		return -1;
	if (draft->replaces)
		copy_rights(fd, old, &was);
	else
		settle_new_file(place, fd, draft->flags);
	draft->place = *place;
	place->folder = -1;
	return fd;
}

struct error *draft_open(int folder, const char *path, enum file_flags flags, struct draft **out)
{
	AUTO(draft_free) struct draft *draft = NEW(struct draft);
	*draft = (struct draft){ .path = xstrdup(path), .flags = flags, .place.folder = -1 };
	bool names_folder = *path && path[strlen(path) - 1] == '/';
	draft->fd = names_folder ? fail(EISDIR) : act_at(folder, path, open_draft_at_place, draft);
	if (draft->fd < 0)
		return error_os(errno, "creating %s", path);
	*out = TAKE(draft);
	return NULL;
}

int draft_fd(const struct draft *draft)
{
	return draft->fd;
}

static int link_draft(const struct draft *draft, const char *name)
{
	return linkat(AT_FDCWD, fd_path(draft->fd).text, draft->place.folder, name,
		      AT_SYMLINK_FOLLOW);
}

static int name_draft(struct draft *draft)
{
	int folder = draft->place.folder;
	const char *name = draft->place.name;
	char *temporary = draft->temporary_name;
	bool may_replace = draft->flags & FILE_REPLACE;
	if (!*temporary && !may_replace)
		return link_draft(draft, name);
	if (!*temporary) {
		choose_temporary_name(draft);
		if (link_draft(draft, temporary) < 0)
			return -1;
	}
	int result = renameat2(folder, temporary, folder, name, may_replace ? 0 : RENAME_NOREPLACE);
	if (result < 0 && errno == EINVAL) // NFS does not know the flag
		return linkat(folder, temporary, folder, name, 0);
	if (result == 0)
		*temporary = '\0';
	return result;
}

static void remove_temporary_name(struct draft *draft)
{
	if (*draft->temporary_name)
		unlinkat(draft->place.folder, draft->temporary_name, 0);
	*draft->temporary_name = '\0';
}

struct error *draft_commit(struct draft *draft)
{
	if (draft->is_direct)
		return NULL;
	// The old file must not go before the new one is on the disk. NFS reports failures at a
	// close.
	if ((draft->replaces && fdatasync(draft->fd) < 0 && errno != EINVAL) ||
	    close(fcntl(draft->fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return error_os(errno, "writing %s", draft->path);
	bool is_user = !draft->place.is_root_for_user && sudo_user_enter();
	struct error *err =
		name_draft(draft) < 0 ? error_os(errno, "creating %s", draft->path) : NULL;
	remove_temporary_name(draft);
	if (is_user)
		sudo_user_leave();
	return err;
}

void draft_free(struct draft *draft)
{
	remove_temporary_name(draft);
	auto_close(&draft->fd);
	auto_close(&draft->place.folder);
	free(draft->path);
	free(draft);
}

struct error *write_whole_bytes(int folder, const char *path, const void *bytes, size_t size,
				enum file_flags flags)
{
	AUTO(draft_free) struct draft *draft = NULL;
	TRY(draft_open(folder, path, flags, &draft));
	return write_all(draft->fd, bytes, size) ? draft_commit(draft)
						 : error_os(errno, "writing %s", path);
}

struct error *write_whole_file(int folder, const char *path, const char *text, bool may_replace)
{
	return write_whole_bytes(folder, path, text, strlen(text), may_replace ? FILE_REPLACE : 0);
}
