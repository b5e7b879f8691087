#include "tracer/process.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

struct incarnation incarnation;
struct attachment attachments[ATTACHMENT_LIMIT];
int attachment_count;

static int note_unloads(struct dl_phdr_info *info, size_t size, void *has_unloaded)
{
	(void)size;
	*(bool *)has_unloaded = info->dlpi_subs;
	return 1;
}

/*
 * A destructor cannot tell dlclose from exit, when other threads may still be writing, so it leaves
 * the mappings. A plugin that is loaded again takes over those that it left.
 */
static void *find_mapping(const struct stat *file, size_t size)
{
	bool has_unloaded = false;
	dl_iterate_phdr(note_unloads, &has_unloaded);
	AUTO(fclose) FILE *maps = has_unloaded ? fopen("/proc/self/maps", "re") : NULL;
	AUTO_FREE char *line = NULL;
	for (size_t capacity = 0; maps && getline(&line, &capacity, maps) > 0;) {
		unsigned long start, end, inode;
		unsigned major, minor;
		if (sscanf(line, "%lx-%lx rw-s 00000000 %x:%x %lu", &start, &end, &major, &minor,
			   &inode) == 5 &&
		    inode == file->st_ino && makedev(major, minor) == file->st_dev &&
		    end - start >= size)
			return (void *)start;
	}
	return NULL;
}

void *map_shared(int fd, size_t size, uid_t owner, bool is_loading, bool *is_new)
{
	struct stat file;
	if (fd < 0 || fstat(fd, &file) < 0 || !size || (size_t)file.st_size < size ||
	    file.st_uid != owner)
		return NULL;
	void *mapping = is_loading ? find_mapping(&file, size) : NULL;
	*is_new = !mapping;
	if (mapping)
		return mapping;
	mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		return NULL;
	madvise(mapping, size, MADV_DONTDUMP);
	return mapping;
}

/* The rings are mapped now too, since the program may be about to give up the right to open them.
 */
static void attach(int fd, const struct hub_path *path, bool is_private)
{
	struct stat file;
	bool is_new;
	struct hub *hub = fd >= 0 && fstat(fd, &file) == 0
				  ? map_shared(fd, REGION_SIZE, file.st_uid, true, &is_new)
				  : NULL;
	if (!hub)
		return;
	struct attachment *attachment = &attachments[attachment_count++];
	*attachment = (struct attachment){
		.hub = hub, .is_private = is_private, .owner = file.st_uid, .path = *path
	};
	for (int slot = 0; slot < HUB_CHANNELS; slot++)
		attachment_writer(attachment, slot, true);
	__atomic_fetch_add(&hub->load_count, 1, __ATOMIC_RELAXED);
}

static void attach_private(const char *name, int name_length)
{
	struct hub_path path;
	snprintf(path.text, HUB_PATH_LIMIT, "%.*s" HUB_SUFFIX, name_length, name);
	AUTO_CLOSE int fd = open(path.text, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	attach(fd, &path, true);
}

static void attach_home(void)
{
	char user[16];
	snprintf(user, sizeof(user), "%u", geteuid());
	struct hub_path path = home_hub_path(user);
	AUTO_CLOSE int fd = home_hub_open(path.text, geteuid());
	attach(fd, &path, false);
}

static void forget_parent(void)
{
	memset(&incarnation, 0,
	       offsetof(struct incarnation, admissions) + sizeof(incarnation.admissions));
}

static void attach_all(void)
{
	// The kernel covers a raw clone; the handler covers emulators that ignore the advice.
	madvise(&incarnation, sizeof(incarnation), MADV_WIPEONFORK);
	pthread_atfork(NULL, NULL, forget_parent);
	time_namespace_follow();

	const char *names = secure_getenv(HUB_VARIABLE);
	while (names && *names && attachment_count < PRIVATE_HUB_LIMIT) {
		const char *end = strchrnul(names, ':');
		attach_private(names, (int)(end - names));
		names = end + (*end == ':');
	}
	attach_home();
}

int library_enter(void)
{
	static bool is_attached;
	int saved_errno = errno;
	pthread_mutex_lock(&incarnation.lock);
	if (!is_attached) {
		is_attached = true;
		attach_all();
	}
	return saved_errno;
}

void library_leave(int saved_errno)
{
	pthread_mutex_unlock(&incarnation.lock);
	errno = saved_errno;
}
