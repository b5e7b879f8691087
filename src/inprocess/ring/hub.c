#include "inprocess/ring/hub.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define OPEN_TRIES 50
#define OPEN_RETRY_US 200
#define LARGE_CATALOG_SIZE (128U << 10)

/* Two spellings of a path that differ in slashes, or in being relative, hash alike. */
static uint64_t hash_path(uint64_t hash, const char *path)
{
	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");
		if (length == 0 || (length == 1 && *path == '.'))
			continue;
		for (size_t i = 0; i <= length; i++)
			hash = (hash ^ (i < length ? (unsigned char)path[i] : '/')) * 0x100000001b3;
	}
	return hash;
}

struct hub_path home_hub_path(const char *user)
{
	const uint64_t basis = 0xcbf29ce484222325;
	const char *home = secure_getenv("TRACELIGHT_HOME") ?: "";
	char folder[PATH_MAX];
	uint64_t hash = hash_path(
		hash_path(basis,
			  *home && *home != '/' && getcwd(folder, sizeof(folder)) ? folder : ""),
		home);

	struct hub_path path;
	if (!*home ||
	    hash == hash_path(hash_path(basis, secure_getenv("HOME") ?: ""), ".tracelight"))
		snprintf(path.text, HUB_PATH_LIMIT, HUB_PREFIX "%s-default" HUB_SUFFIX, user);
	else
		snprintf(path.text, HUB_PATH_LIMIT, HUB_PREFIX "%s-%016llx" HUB_SUFFIX, user,
			 (unsigned long long)hash);
	return path;
}

bool home_hub_remove_if_unused(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct stat file;
	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 || fstat(fd, &file) < 0 || !file.st_nlink)
		return false;
	struct hub_slot slots[HUB_CHANNELS] = { 0 };
	if (pread(fd, slots, sizeof(slots), offsetof(struct hub, slots)) < 0)
		return false;
	for (int i = 0; i < HUB_CHANNELS; i++)
		if (slots[i].revision &&
		    access(channel_path(path, REVISION_GENERATION(slots[i].revision)).text, F_OK) ==
			    0)
			return false;
	return unlink(path) == 0;
}

/*
 * Everyone who finds the file short does the same, so nobody waits for a creator. Unlike ftruncate,
 * fallocate cannot undo the work of someone with a higher limit.
 */
bool hub_grow(int fd)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };
	getrlimit(RLIMIT_FSIZE, &limit);
	off_t size = MIN(limit.rlim_cur, REGION_SIZE) / REGION_PAGE * REGION_PAGE;
	errno = EFBIG; // rather than SIGXFSZ
	return (size && fallocate(fd, 0, 0, REGION_PAGE) == 0 &&
		fallocate(fd, 0, size - 1, 1) == 0) ||
	       lseek(fd, 0, SEEK_END) >= REGION_PAGE;
}

/*
 * Every rebuild of a program adds to the catalog, and programs map all of it that is in use. So a
 * hub that has grown large is replaced as soon as it is unused.
 */
static bool was_replaced(int fd, const char *path)
{
	struct region region = { 0 };
	return pread(fd, &region, sizeof(region), 0) > 0 && region.heap_used > LARGE_CATALOG_SIZE &&
	       home_hub_remove_if_unused(path);
}

int home_hub_open(const char *path, uid_t owner)
{
	bool is_ours = owner == geteuid();
	for (int tries = 0; tries < OPEN_TRIES; tries++) {
		AUTO_CLOSE int fd =
			open(path,
			     O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | (is_ours ? O_CREAT : 0),
			     0600);
		struct stat file;
		if (fd < 0)
			return -1;
		if (is_ours && was_replaced(fd, path))
			continue;
		// Whoever has it locked is looking whether it can be removed.
		bool is_held = flock(fd, LOCK_SH | LOCK_NB) == 0;
		if (fstat(fd, &file) < 0)
			return -1;
		if (!S_ISREG(file.st_mode) || file.st_uid != owner || file.st_mode & 077 ||
		    file.st_nlink > 1) {
			errno = EPERM;
			return -1;
		}
		if (is_held && file.st_nlink)
			return file.st_size >= REGION_SIZE || hub_grow(fd) ? TAKE_FD(fd) : -1;
		usleep(OPEN_RETRY_US);
	}
	errno = EBUSY;
	return -1;
}

struct hub_path channel_path(const char *hub_path, uint32_t generation)
{
	struct hub_path path = { 0 };
	char *at = mempcpy(path.text, hub_path, strnlen(hub_path, HUB_PATH_LIMIT));
	*at++ = '.';
	for (int shift = 28; shift >= 0; shift -= 4)
		*at++ = "0123456789abcdef"[generation >> shift & 0xf];
	return path;
}

bool slot_has_recorder(const struct hub_slot *slot)
{
	return __atomic_load_n(&slot->recorder, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}

void hub_ring_doorbell(struct hub *hub)
{
	uint32_t bell = __atomic_load_n(&hub->doorbell, __ATOMIC_RELAXED);
	if (bell % 2 && __atomic_compare_exchange_n(&hub->doorbell, &bell, bell + 1, false,
						    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		futex_wake(&hub->doorbell);
}
