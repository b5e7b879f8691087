/* The drafts of files.h: new files that take their names only once they are whole. */
#include "base/os/place.h"
#include "base/os/sudo.h"
#include "base/text.h"

#include <string.h>
#include <sys/xattr.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"

struct draft {
	char *path;
	enum file_flags flags;
	struct place place;
	int fd;
	char temporary_name[32]; /* empty while the file has no name */
	bool is_direct;
	bool replaces;
};

static void choose_temporary_name(struct draft *draft)
{
	snprintf(draft->temporary_name, sizeof(draft->temporary_name), ".draft-%016llx",
		 (unsigned long long)random_name_bits());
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

/* Copy the ACL, the SELinux label and user.*. Others, such as IMA's, describe the old contents. */
static void copy_attributes(int fd, int old)
{
	struct fd_path path = fd_path(old);
	AUTO_FREE char *names = xmalloc(XATTR_LIST_MAX), *value = xmalloc(XATTR_SIZE_MAX);
	ssize_t length = listxattr(path.text, names, XATTR_LIST_MAX);
	fremovexattr(fd, ACL_ATTRIBUTE); // which it may have had from its folder
	for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
		const char *name = names + at;
		bool is_kept = strcmp(name, ACL_ATTRIBUTE) == 0 ||
			       strcmp(name, "security.selinux") == 0 || starts_with(name, "user.");
		ssize_t size = is_kept ? getxattr(path.text, name, value, XATTR_SIZE_MAX) : -1;
		if (size >= 0)
			fsetxattr(fd, name, value, size, 0);
	}
}

/* Rights that the old file gave to one owner or group must not pass to another. */
static void copy_rights(int fd, int old, const struct stat *was)
{
	try_chown(fd, was->st_uid, was->st_gid);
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
		return fail_with(EEXIST);
	if (draft->replaces && draft->flags & FILE_OUTPUT && place_is_planted(place, &was))
		return fail_with(EACCES);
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
		set_new_file_rights(place, fd, draft->flags);
	draft->place = *place;
	place->folder = -1;
	return fd;
}

struct error *draft_open(int folder, const char *path, enum file_flags flags, struct draft **out)
{
	AUTO(draft_free) struct draft *draft = NEW(struct draft);
	*draft = (struct draft){ .path = xstrdup(path), .flags = flags, .place.folder = -1 };
	bool names_folder = *path && path[strlen(path) - 1] == '/';
	draft->fd = names_folder ? fail_with(EISDIR)
				 : place_act(folder, path, open_draft_at_place, draft);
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
	// The old file must not go before the new one is on the disk. NFS reports a failed
	// write only at a close, so a duplicate of the descriptor is closed here.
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
