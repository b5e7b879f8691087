#include "session/hub_files.h"

#include "base/text.h"
#include "base/units.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define FOLDER_PREFIX SHARED_MEMORY "/tracelight-%u-record-"

static void remove_folder(const char *path, int folder)
{
	DIR *entries = fdopendir(openat(folder, ".", O_RDONLY | O_CLOEXEC));
	for (const struct dirent *entry; entries && (entry = readdir(entries));)
		unlinkat(folder, entry->d_name, 0);
	if (entries)
		closedir(entries);
	rmdir(path);
}

/* A folder is opened to others only once it is locked, so a new one is not taken for abandoned. */
static void remove_abandoned_folders(void)
{
	AUTO_FREE char *pattern = xasprintf(FOLDER_PREFIX "*", geteuid());
	glob_t found = { 0 };
	glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_CLOSE int folder =
			open(found.gl_pathv[i], O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		struct stat status;
		if (folder >= 0 && fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
		    status.st_mode & S_IXOTH && flock(folder, LOCK_EX | LOCK_NB) == 0)
			remove_folder(found.gl_pathv[i], folder);
	}
	globfree(&found);
}

/* The file is sparse: only its first `backed` bytes have memory behind them. */
static struct error *create_mapped(const char *path, size_t size, size_t backed, void **out)
{
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || fchmod(fd, 0666) < 0 || ftruncate(fd, size) < 0)
		return error_os(errno, "creating %s of %s", path, format_size(size).text);
	if (fallocate(fd, 0, 0, backed) < 0)
		return error_os(errno, "allocating %s for %s", format_size(backed).text, path);
	void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		return error_os(errno, "mapping %s of %s", path, format_size(size).text);
	*out = mapping;
	return NULL;
}

/* Replaces the C library's list, which is for robust mutexes; we have none. */
static struct error *become_recorder(struct hub *hub)
{
	static struct robust_list_head head;
	static struct robust_list entry = { &head.list };
	head.list.next = &entry;
	head.futex_offset = (intptr_t)&hub->recorder - (intptr_t)&entry;
	hub->recorder = gettid();
	return syscall(SYS_set_robust_list, &head, sizeof(head)) < 0
		       ? error_os(errno, "set_robust_list")
		       : NULL;
}

struct error *hub_files_create(enum hub_clock clock, struct hub_files **out)
{
	remove_abandoned_folders();
	AUTO_FREE char *folder_path = xasprintf(FOLDER_PREFIX "XXXXXX", geteuid());
	uint64_t secret[2];
	if (getrandom(secret, sizeof(secret), GRND_INSECURE) < 0 || !mkdtemp(folder_path))
		return error_os(errno, "creating a folder in " SHARED_MEMORY);

	AUTO(hub_files_close) struct hub_files *files = NEW(struct hub_files);
	files->folder_path = TAKE(folder_path);
	files->folder = open(files->folder_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (files->folder < 0 || flock(files->folder, LOCK_EX) < 0 ||
	    fchmod(files->folder, 0711) < 0)
		return error_os(errno, "locking %s", files->folder_path);

	files->name =
		xasprintf("%s/%016" PRIx64 "%016" PRIx64, files->folder_path, secret[0], secret[1]);
	AUTO_FREE char *path = xasprintf("%s" HUB_SUFFIX, files->name);
	_Static_assert(sizeof(struct hub) < HUB_PAGE, "only the first page is backed");
	TRY(create_mapped(path, HUB_SIZE, HUB_PAGE, (void **)&files->hub));
	files->hub->magic = HUB_MAGIC;
	files->hub->clock = clock;
	files->hub->heap_end = ALIGN_UP(sizeof(struct hub), HUB_HEAP_ALIGNMENT);
	TRY(become_recorder(files->hub));
	*out = TAKE(files);
	return NULL;
}

struct error *hub_files_open_channel(struct hub_files *files, struct ring_geometry geometry,
				     uint32_t flags, const string_vector *patterns)
{
	AUTO_TEXT struct text rules = { 0 };
	vector_foreach(pattern, patterns)
		text_append(&rules, *pattern, strlen(*pattern) + 1);
	uint32_t offset = hub_allocate(files->hub, rules.length);
	if (!offset)
		return error_new(ERROR_FAILED, "no room in %s for %s of patterns",
				 files->folder_path, format_size(rules.length).text);
	memcpy(hub_at(files->hub, offset, rules.length), rules.bytes, rules.length);

	// One page more, since the drain copies in whole words.
	files->rings_size =
		geometry_data_offset(&geometry, geometry_ring_count(&geometry)) + HUB_PAGE;
	files->rings_path = xasprintf("%s" HUB_SUFFIX ".0", files->name);
	TRY(create_mapped(files->rings_path, files->rings_size, geometry_data_offset(&geometry, 0),
			  (void **)&files->rings));
	files->hub->channels[0] = (struct hub_channel){
		.is_open = true,
		.flags = flags,
		.geometry = geometry,
		.rules = offset,
		.rules_size = rules.length,
	};
	return NULL;
}

void hub_files_close(struct hub_files *files)
{
	if (files->hub) {
		__atomic_store_n(&files->hub->recorder, 0, __ATOMIC_RELAXED);
		munmap(files->hub, HUB_SIZE);
	}
	if (files->rings)
		munmap(files->rings, files->rings_size);
	remove_folder(files->folder_path, files->folder);
	auto_close(&files->folder);
	free(files->folder_path);
	free(files->rings_path);
	free(files->name);
	free(files);
}
