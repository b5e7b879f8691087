#include "tracer/process.h"

#include "base/cleanup.h"
#include "tracer/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

struct incarnation incarnation;
struct attachment attachments[HUBS_PER_PROCESS];
int attachment_count;
uint32_t attached_flags;

static int note_unloads(struct dl_phdr_info *info, size_t size, void *has_unloaded)
{
	(void)size;
	*(bool *)has_unloaded = info->dlpi_subs;
	return 1;
}

/*
 * A destructor cannot tell dlclose from exit, when other threads may still be writing, so mappings
 * are never undone. A plugin that is loaded again takes over those that it left.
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

static void *map_file(const char *path, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	struct stat file;
	if (fd < 0 || fstat(fd, &file) < 0 || !size || (size_t)file.st_size < size)
		return NULL;
	void *mapping = find_mapping(&file, size);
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
static void attach(const char *name, int name_length)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%.*s" HUB_SUFFIX, name_length, name);
	struct hub *hub = map_file(path, HUB_SIZE);
	if (!hub || hub->magic != HUB_MAGIC || !hub_has_recorder(hub))
		return;

	struct attachment *attachment = &attachments[attachment_count++];
	attachment->hub = hub;
	__atomic_fetch_add(&hub->program_count, 1, __ATOMIC_RELAXED);
	for (int i = 0; i < HUB_CHANNELS; i++) {
		struct ring_writer *writer = &attachment->channels[i];
		size_t size = ring_writer_init(writer, hub, i);
		writer->mark_index = (attachment - attachments + i) % THREAD_MARKS;
		if (!hub->channels[i].is_open)
			continue;
		snprintf(path, sizeof(path), "%.*s" HUB_SUFFIX ".%d", name_length, name, i);
		void *rings = map_file(path, size);
		if (rings)
			ring_writer_set_mapping(writer, rings);
		attached_flags |= writer->flags;
	}
}

static void forget_parent(void)
{
	incarnation.epoch = 0;
	incarnation.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void attach_all(void)
{
	// The kernel covers a raw clone; the handler covers emulators that ignore the advice.
	madvise(&incarnation, sizeof(incarnation), MADV_WIPEONFORK);
	pthread_atfork(NULL, NULL, forget_parent);

	const char *names = secure_getenv(HUB_VARIABLE);
	while (names && *names && attachment_count < HUBS_PER_PROCESS) {
		const char *end = strchrnul(names, ':');
		attach(names, (int)(end - names));
		names = end + (*end == ':');
	}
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
