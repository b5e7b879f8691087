#include "tracer/process.h"

#include "base/cleanup.h"
#include "ring/allowance.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

struct incarnation incarnation;
struct attachment attachments[ATTACHMENT_LIMIT];
int attachment_count;

/* For classes to come. Only under `record` is it worth mapping ahead of need. */
#define HOME_CATALOG_ROOM (16U << 10)
#define PRIVATE_CATALOG_ROOM (128U << 10)

/* Closes `fd`, which may be the last that the program can have open. */
static void attach(int fd, const struct hub_path *path, bool is_private)
{
	struct attachment *attachment = &attachments[attachment_count];
	struct shared_file file;
	bool is_mapped = shared_file_from(fd, true, &file) &&
			 window_open(&attachment->catalog, &file, path, REGION_SIZE,
				     is_private ? PRIVATE_CATALOG_ROOM : HOME_CATALOG_ROOM);
	auto_close(&fd);
	if (!is_mapped)
		return;
	attachment->hub = attachment->catalog.first.start;
	attachment->is_private = is_private;
	attachment->owner = file.owner;
	attachment_count++;
	// The rings are mapped now, since the program may be about to give up the right to open
	// them.
	for (int slot = 0; slot < HUB_CHANNELS; slot++)
		attachment_writer(attachment, slot, true);
	__atomic_fetch_add(&attachment->hub->load_count, 1, __ATOMIC_RELAXED);
}

static void attach_private(const char *name, int name_length)
{
	struct hub_path path;
	snprintf(path.text, HUB_PATH_LIMIT, "%.*s" HUB_SUFFIX, name_length, name);
	attach(open(path.text, O_RDWR | O_CLOEXEC | O_NOFOLLOW), &path, true);
}

static void attach_home(void)
{
	char user[16];
	snprintf(user, sizeof(user), "%u", geteuid());
	struct hub_path path = home_hub_path(user);
	attach(home_hub_open(path.text, geteuid()), &path, false);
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
	allowance_survey();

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
