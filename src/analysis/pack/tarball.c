#include "analysis/pack/tarball.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

static struct error *failure_of(struct archive *archive)
{
	return archive_errno(archive) > 0
		       ? error_os(archive_errno(archive), "writing the archive")
		       : error_new(ERROR_FAILED, "writing the archive: %s",
				   archive_error_string(archive) ?: "it was refused");
}

static struct error *add_header(struct archive *archive, const char *name, const struct stat *file)
{
	const struct stat shown = { .st_mode = S_ISDIR(file->st_mode) ? S_IFDIR | 0700
								      : S_IFREG | 0600,
				    .st_size = file->st_size,
				    .st_mtime = file->st_mtime };
	struct archive_entry *entry = archive_entry_new();
	archive_entry_copy_pathname(entry, name);
	archive_entry_copy_stat(entry, &shown);
	int result = archive_write_header(archive, entry);
	archive_entry_free(entry);
	return result < ARCHIVE_WARN ? failure_of(archive) : NULL;
}

static struct error *add_file(struct archive *archive, const char *name, const char *path,
			      const volatile sig_atomic_t *is_cancelled)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_os(errno, "opening %s", path);
	TRY(add_header(archive, name, &status));
	char block[64 << 10];
	for (ssize_t left = status.st_size, size; left; left -= size) {
		if (*is_cancelled)
			return error_new(ERROR_FAILED, "interrupted");
		size = read(fd, block, MIN((size_t)left, sizeof(block)));
		if (size <= 0)
			return error_os(size ? errno : ENODATA, "reading %s", path);
		if (archive_write_data(archive, block, size) != size)
			return failure_of(archive);
	}
	return NULL;
}

/* Without an entry of its own, a folder would be unpacked with the mode that the umask gives. */
static struct error *add_folders_above(struct archive *archive, const char *name,
				       const char *previous)
{
	const struct stat folder = { .st_mode = S_IFDIR, .st_mtime = time(NULL) };
	for (const char *end = name; (end = strchr(end, '/'));) {
		int length = (int)(++end - name);
		AUTO_FREE char *above = xasprintf("%.*s", length, name);
		if (strncmp(previous, name, length) != 0)
			TRY(add_header(archive, above, &folder));
	}
	return NULL;
}

static void release(struct archive **archive)
{
	archive_write_free(*archive);
}

struct error *tarball_write(int fd, const char *top, const tarball_member_vector *members,
			    const volatile sig_atomic_t *is_cancelled)
{
	__attribute__((cleanup(release))) struct archive *archive = archive_write_new();
	if (archive_write_set_format_gnutar(archive) != ARCHIVE_OK ||
	    archive_write_add_filter_zstd(archive) != ARCHIVE_OK ||
	    archive_write_open_fd(archive, fd) != ARCHIVE_OK)
		return failure_of(archive);
	AUTO_FREE char *previous = xstrdup("");
	vector_foreach(member, members) {
		AUTO_FREE char *name = xasprintf("%s/%s", top, member->name);
		TRY(add_folders_above(archive, name, previous));
		TRY(add_file(archive, name, member->path, is_cancelled));
		free(previous);
		previous = TAKE(name);
	}
	return archive_write_close(archive) == ARCHIVE_OK ? NULL : failure_of(archive);
}
