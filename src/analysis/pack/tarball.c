#include "analysis/pack/tarball.h"

#include "base/os/files.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <zstd.h>

/* zstd is applied here, since libarchive 3.6 cannot add the checksum that shows later damage. */
struct compressor {
	int fd;
	ZSTD_CCtx *zstd;
};

static void compressor_fini(struct compressor *compressor)
{
	ZSTD_freeCCtx(compressor->zstd);
}

static bool compress_bytes(struct archive *archive, struct compressor *compressor,
			   ZSTD_inBuffer input, ZSTD_EndDirective directive)
{
	char block[64 << 10];
	for (size_t left = 1; directive == ZSTD_e_end ? left : input.pos < input.size;) {
		ZSTD_outBuffer output = { block, sizeof(block), 0 };
		left = ZSTD_compressStream2(compressor->zstd, &output, &input, directive);
		if (ZSTD_isError(left)) {
			archive_set_error(archive, 0, "%s", ZSTD_getErrorName(left));
			return false;
		}
		if (!write_all(compressor->fd, block, output.pos)) {
			archive_set_error(archive, errno, "writing");
			return false;
		}
	}
	return true;
}

static la_ssize_t write_for_archive(struct archive *archive, void *compressor, const void *bytes,
				    size_t size)
{
	const ZSTD_inBuffer input = { bytes, size, 0 };
	return compress_bytes(archive, compressor, input, ZSTD_e_continue) ? (la_ssize_t)size : -1;
}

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
	AUTO_FINI(compressor) compressor = { fd, ZSTD_createCCtx() };
	ZSTD_CCtx_setParameter(compressor.zstd, ZSTD_c_checksumFlag, true);
	__attribute__((cleanup(release))) struct archive *archive = archive_write_new();
	if (archive_write_set_format_gnutar(archive) != ARCHIVE_OK ||
	    archive_write_open(archive, &compressor, NULL, write_for_archive, NULL) != ARCHIVE_OK)
		return failure_of(archive);
	AUTO_FREE char *previous = xstrdup("");
	vector_foreach(member, members) {
		AUTO_FREE char *name = xasprintf("%s/%s", top, member->name);
		TRY(add_folders_above(archive, name, previous));
		TRY(add_file(archive, name, member->path, is_cancelled));
		free(previous);
		previous = TAKE(name);
	}
	bool is_whole = archive_write_close(archive) == ARCHIVE_OK &&
			compress_bytes(archive, &compressor, (ZSTD_inBuffer){ 0 }, ZSTD_e_end);
	return is_whole ? NULL : failure_of(archive);
}
