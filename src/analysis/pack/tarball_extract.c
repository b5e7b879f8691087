/* Unpacks a .tar.zst that anyone may have made. */
#include "analysis/pack/tarball.h"
#include "base/format/units.h"
#include "base/os/files.h"
#include "base/text.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <sys/statvfs.h>
#include <zstd.h>
#include <zstd_errors.h>

#define BYTES_LIMIT (32ULL << 30)
#define MEMBER_LIMIT 100000 /* files, and the folders above them */
#define DEPTH_LIMIT 100
#define PATH_LIMIT_BYTES 2048

/* So that a large pack does not stop a recording, or whatever else writes to the same disk. */
#define ROOM_TO_LEAVE_BYTES (16 << 20)

#define BLOCK_BYTES (256 << 10)

/* zstd is undone here, and not by libarchive, which stops before the checksum at the end. */
struct extraction {
	int fd, folder;
	bool (*is_wanted)(void);
	struct archive *archive;
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer input;
	bool is_between_frames;
	struct error *error; /* of reading, of which libarchive knows only that it failed */
	uint64_t read_bytes, expanded_bytes, file_bytes, members;
	char compressed[BLOCK_BYTES], expanded[BLOCK_BYTES];
};

static void extraction_free(struct extraction *job)
{
	archive_read_free(job->archive);
	ZSTD_freeDCtx(job->zstd);
	auto_error_free(&job->error);
	auto_close(&job->folder);
	free(job);
}
DEFINE_AUTO(extraction_free, struct extraction *)

static struct error *too_large(void)
{
	return error_new(ERROR_CORRUPT,
			 "it expands to over %s; if you trust it, unpack it with 'tar xf'",
			 format_size(BYTES_LIMIT).text);
}

static struct error *zstd_failure(const struct extraction *job, size_t code)
{
	if (ZSTD_getErrorCode(code) == ZSTD_error_prefix_unknown && !job->expanded_bytes)
		return error_new(ERROR_CORRUPT, "it is no pack: it does not begin as zstd does");
	return error_new(ERROR_CORRUPT, "it is damaged, at or before byte %s: %s",
			 format_count(job->read_bytes).text, ZSTD_getErrorName(code));
}

/* Fill `expanded`. *size is 0 at the end. */
static struct error *expand_block(struct extraction *job, size_t *size)
{
	if (!job->is_wanted())
		return error_new(ERROR_FAILED, "interrupted");
	ZSTD_outBuffer output = { job->expanded, sizeof(job->expanded), 0 };
	for (bool is_at_end = false; !output.pos && !is_at_end;) {
		if (job->input.pos == job->input.size) {
			ssize_t count = pread(job->fd, job->compressed, sizeof(job->compressed),
					      (off_t)job->read_bytes);
			if (count < 0)
				return error_new(ERROR_FAILED, "reading it: %s", strerror(errno));
			job->input = (ZSTD_inBuffer){ job->compressed, count, 0 };
			job->read_bytes += count;
			is_at_end = !count;
		}
		if (is_at_end && job->is_between_frames)
			break;
		size_t left = ZSTD_decompressStream(job->zstd, &output, &job->input);
		if (ZSTD_isError(left))
			return zstd_failure(job, left);
		job->is_between_frames = !left;
	}
	if (!output.pos && !job->is_between_frames)
		return error_new(ERROR_CORRUPT, "it is cut short, after %s bytes",
				 format_count(job->read_bytes).text);
	*size = output.pos;
	job->expanded_bytes += output.pos;
	return job->expanded_bytes > BYTES_LIMIT ? too_large() : NULL;
}

static la_ssize_t read_for_archive(struct archive *archive, void *context, const void **block)
{
	(void)archive;
	struct extraction *job = context;
	size_t size = 0;
	job->error = job->error ?: expand_block(job, &size);
	*block = job->expanded;
	return job->error ? ARCHIVE_FATAL : (la_ssize_t)size;
}

static struct error *read_failure(struct extraction *job)
{
	return TAKE(job->error)
		       ?: error_new(ERROR_CORRUPT, "it is damaged, or is no tar archive: %s",
				    archive_error_string(job->archive) ?: "it ends too soon");
}

static struct error *count_member(struct extraction *job)
{
	if (++job->members <= MEMBER_LIMIT)
		return NULL;
	return error_new(
		ERROR_CORRUPT,
		"it has over %s files and folders; if you trust it, unpack it with 'tar xf'",
		format_count(MEMBER_LIMIT).text);
}

/* Tell a fault of the archive's names from one of the disk. */
static struct error *creation_failure(const char *name)
{
	bool is_bad_name = errno == EEXIST || errno == ENOTDIR || errno == ENAMETOOLONG;
	struct error *err = error_os(errno, "creating '%s'", name);
	err->kind = is_bad_name ? ERROR_CORRUPT : ERROR_OS;
	return err;
}

/* Give the name without its empty and "." parts. No link is ever made, so it cannot lead out. */
static struct error *clean_name(const char *name, struct text *clean)
{
	if (strlen(name) > PATH_LIMIT_BYTES)
		return error_new(ERROR_CORRUPT, "'%.60s...' is over %d bytes long", name,
				 PATH_LIMIT_BYTES);
	AUTO_FREE char *copy = xstrdup(name);
	unsigned depth = 0;
	for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
		if (*name == '/' || strcmp(part, "..") == 0)
			return error_new(ERROR_CORRUPT, "'%s' leads out of its folder", name);
		if (*part && strcmp(part, ".") != 0)
			text_printf(clean, "%s%s", depth++ ? "/" : "", part);
	}
	return depth > DEPTH_LIMIT ? error_new(ERROR_CORRUPT, "'%.60s...' is over %d folders deep",
					       name, DEPTH_LIMIT)
				   : NULL;
}

static struct error *make_folders_above(struct extraction *job, const char *name)
{
	for (const char *end = name; (end = strchr(end, '/')); end++) {
		AUTO_FREE char *above = xasprintf("%.*s", (int)(end - name), name);
		if (private_mkdir(job->folder, above, 0) == 0)
			TRY(count_member(job));
		else if (errno != EEXIST)
			return creation_failure(name);
	}
	return NULL;
}

static struct error *check_room(struct extraction *job, const char *name, uint64_t size)
{
	if (size > BYTES_LIMIT - job->file_bytes)
		return too_large();
	job->file_bytes += size;
	struct statvfs disk;
	bool is_full = fstatvfs(job->folder, &disk) == 0 && disk.f_blocks &&
		       (uint64_t)disk.f_bavail * disk.f_frsize < size + ROOM_TO_LEAVE_BYTES;
	return is_full ? error_os(ENOSPC, "'%s' takes %s", name, format_size(size).text) : NULL;
}

static struct error *extract_file(struct extraction *job, struct archive_entry *member,
				  const char *name)
{
	uint64_t size = archive_entry_size(member);
	TRY(check_room(job, name, size));
	TRY(make_folders_above(job, name));
	AUTO_CLOSE int fd = private_open(job->folder, name, O_WRONLY | O_CREAT | O_EXCL);
	if (fd < 0)
		return creation_failure(name);
	const void *block;
	size_t length;
	la_int64_t offset;
	for (int result; (result = archive_read_data_block(job->archive, &block, &length,
							   &offset)) != ARCHIVE_EOF;) {
		if (result != ARCHIVE_OK)
			return read_failure(job);
		// The blocks of a sparse file say where they go.
		if ((uint64_t)offset > size || length > size - offset)
			return error_new(ERROR_CORRUPT, "'%s' is longer than it says", name);
		if (lseek(fd, offset, SEEK_SET) < 0 || !write_all(fd, block, length))
			return error_os(errno, "writing '%s'", name);
	}
	if (ftruncate(fd, (off_t)size) != 0)
		return error_os(errno, "writing '%s'", name);
	// A source file's time tells whether it changed after the recording.
	const struct timespec modified = { .tv_sec = archive_entry_mtime(member) };
	futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_NOW }, modified });
	return NULL;
}

static struct error *extract_member(struct extraction *job, struct archive_entry *member)
{
	const char *name = archive_entry_pathname(member) ?: "";
	AUTO_TEXT struct text clean = { 0 };
	TRY(count_member(job));
	TRY(clean_name(name, &clean));
	mode_t type = archive_entry_filetype(member);
	if (archive_entry_hardlink(member) || (type != AE_IFREG && type != AE_IFDIR))
		return error_new(ERROR_CORRUPT,
				 "'%s' is a link or a special file, which no pack holds", name);
	if (type == AE_IFDIR)
		return NULL;
	return clean.length ? extract_file(job, member, clean.bytes)
			    : error_new(ERROR_CORRUPT, "a file in it has no name");
}

struct error *tarball_extract(int fd, const char *folder, bool (*is_wanted)(void))
{
	AUTO(extraction_free) struct extraction *job = NEW(struct extraction);
	job->fd = fd;
	job->is_wanted = is_wanted;
	job->archive = archive_read_new();
	job->zstd = ZSTD_createDCtx();
	job->folder = private_open(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY);
	if (job->folder < 0)
		return error_os(errno, "opening %s", folder);
	if (archive_read_support_format_tar(job->archive) != ARCHIVE_OK ||
	    archive_read_open(job->archive, job, NULL, read_for_archive, NULL) != ARCHIVE_OK)
		return read_failure(job);

	struct archive_entry *member;
	for (int result;
	     (result = archive_read_next_header(job->archive, &member)) != ARCHIVE_EOF;) {
		// A name that the locale cannot show is only warned of.
		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			return read_failure(job);
		TRY(extract_member(job, member));
	}
	TRY(TAKE(job->error));
	for (size_t size = 1; size;)
		TRY(expand_block(job, &size));
	return NULL;
}
