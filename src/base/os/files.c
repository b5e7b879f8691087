#include "base/os/files.h"

#include "base/os/place.h"
#include "base/os/sudo.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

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
			set_new_file_rights(place, fd, 0);
		if (fd >= 0 || errno != EEXIST || flags & O_EXCL)
			return fd;
	}
	return openat(place->folder, place->name, flags & ~O_CREAT, 0600);
}

int private_open(int folder, const char *path, int open_flags)
{
	if (!(open_flags & O_CREAT) && !sudo_user().uid)
		return openat(folder, path, open_flags | O_CLOEXEC | O_NOFOLLOW);
	return place_act(folder, path, open_at_place, &open_flags);
}

static int open_unnamed_at_place(struct place *place, void *context)
{
	(void)context;
	int fd = openat(place->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (fd >= 0)
		set_new_file_rights(place, fd, 0);
	return fd;
}

int private_unnamed(const char *path)
{
	AUTO_FREE char *inside = xasprintf("%s/.", path);
	return place_act(AT_FDCWD, inside, open_unnamed_at_place, NULL);
}

static int append_at_place(struct place *place, void *context)
{
	(void)context;
	if (place_follow(place) < 0)
		return -1;
	int flags = O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC;
	int fd = openat(place->folder, place->name, flags | O_CREAT | O_EXCL, 0600);
	if (fd >= 0)
		set_new_file_rights(place, fd, FILE_OUTPUT);
	if (fd >= 0 || errno != EEXIST)
		return fd;
	struct stat was;
	if (fstatat(place->folder, place->name, &was, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	return place_is_planted(place, &was) ? fail_with(EACCES) : place_open(place, flags);
}

int output_append(const char *path)
{
	return place_act(AT_FDCWD, path, append_at_place, NULL);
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
		try_chown(fd, sudo_user().uid, sudo_user().gid);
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
		(void)!fchmodat(place->folder, place->name, 0700, AT_SYMLINK_NOFOLLOW);
	if (place_is_for_user(place, flags))
		hand_over_folder(place);
	return 0;
}

int private_mkdir(int folder, const char *path, enum file_flags flags)
{
	return place_act(folder, path, mkdir_at_place, &flags);
}

char *private_mkdtemp(char *pattern, enum file_flags flags)
{
	static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyz";
	char *start = strchr(pattern, '\0') - strlen("XXXXXX");
	do {
		uint64_t number = random_name_bits();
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
	return place_act(AT_FDCWD, path, symlink_at_place, (char *)target);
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
	return place_act(AT_FDCWD, path, remove_at_place, NULL);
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

void raise_descriptor_limit(void)
{
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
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
