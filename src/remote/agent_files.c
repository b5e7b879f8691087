/* Browsing, reading and writing the host's files. */
#include "control/control.h"
#include "remote/agent_verbs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define ENTRY_LIMIT 10000
#define PART_SIZE (1U << 20)

DEFINE_AUTO(closedir, DIR *)

struct entry {
	const char *name;
	struct stat status;
};

static int folders_first(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return S_ISDIR(b->status.st_mode) - S_ISDIR(a->status.st_mode)
		       ?: strcasecmp(a->name, b->name) ?: strcmp(a->name, b->name);
}

static const char *kind_of(struct errand *errand, const char *folder, const struct entry *entry)
{
	mode_t mode = entry->status.st_mode;
	if (!S_ISDIR(mode))
		return !S_ISREG(mode) ? "other" : mode & 0111 ? "executable" : "file";
	static const char *const signs[] = { ".tracelight/version", "metadata" };
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (access(arena_printf(errand->arena, "%s/%s/%s", folder, entry->name, signs[i]),
			   F_OK) == 0)
			return "trace";
	return "folder";
}

struct error *errand_list(struct errand *errand)
{
	const char *asked = member_text(errand->request, "path") ?: ".";
	AUTO_FREE char *path = realpath(asked, NULL);
	AUTO(closedir) DIR *folder = path ? opendir(path) : NULL;
	if (!folder)
		return error_os(errno, "listing %s", asked);

	AUTO_VECTOR VECTOR(struct entry) entries = { 0 };
	const struct dirent *found;
	while ((found = readdir(folder)) && entries.count < ENTRY_LIMIT) {
		struct entry entry = { .name = arena_strdup(errand->arena, found->d_name) };
		fstatat(dirfd(folder), entry.name, &entry.status, 0);
		if (strcmp(entry.name, ".") != 0 && strcmp(entry.name, "..") != 0)
			vector_push(&entries, entry);
	}
	vector_sort(&entries, folders_first);

	member_set_text(errand->result, "path", path);
	member_set_flag(errand->result, "cut", found);
	if (path[1])
		member_set_text(
			errand->result, "parent",
			arena_strndup(errand->arena, path, MAX(strrchr(path, '/') - path, 1)));
	json_object *list = member_list(errand->result, "entries");
	vector_foreach(entry, &entries) {
		json_object *item = list_add_object(list);
		member_set_text(item, "name", entry->name);
		member_set_text(item, "kind", kind_of(errand, path, entry));
		member_set_number(item, "size", entry->status.st_size);
		member_set_number(item, "modified_s", MAX(entry->status.st_mtime, 0));
	}
	return NULL;
}

/* A device or a pipe could hold us for ever. */
static struct error *open_regular(const char *path, int flags, int *out, struct stat *status)
{
	AUTO_CLOSE int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
	if (fd < 0 || fstat(fd, status) < 0)
		return error_os(errno, "opening %s", path);
	if (!S_ISREG(status->st_mode))
		return error_new(ERROR_FAILED, "%s is not a regular file", path);
	*out = TAKE_FD(fd);
	return NULL;
}

struct error *errand_read(struct errand *errand)
{
	const char *path = member_text(errand->request, "path");
	AUTO_CLOSE int fd = -1;
	struct stat status = { 0 };
	TRY(open_regular(path, O_RDONLY, &fd, &status));
	AUTO_FREE char *bytes = xmalloc(PART_SIZE);
	ssize_t count =
		pread(fd, bytes, PART_SIZE, (off_t)member_number(errand->request, "offset"));
	if (count < 0)
		return error_os(errno, "reading %s", path);
	text_append(errand->result_payload, bytes, count);
	member_set_number(errand->result, "size", status.st_size);
	return NULL;
}

struct error *errand_write(struct errand *errand)
{
	const char *path = member_text(errand->request, "path");
	off_t offset = (off_t)member_number(errand->request, "offset");
	int flags =
		offset ? 0 : O_CREAT | (member_flag(errand->request, "replace") ? O_TRUNC : O_EXCL);
	AUTO_CLOSE int fd = -1;
	struct stat status;
	TRY(open_regular(path, O_WRONLY | flags, &fd, &status));
	if (lseek(fd, offset, SEEK_SET) < 0 ||
	    (errand->payload->length &&
	     !write_all(fd, errand->payload->bytes, errand->payload->length)) ||
	    close(TAKE_FD(fd)) < 0)
		return error_os(errno, "writing %s", path);
	return NULL;
}

struct error *errand_make_folder(struct errand *errand)
{
	const char *path = member_text(errand->request, "path");
	return mkdir(path, 0777) < 0 ? error_os(errno, "creating %s", path) : NULL;
}
