#include "inprocess/tracer/process.h"

#include "base/cleanup.h"
#include "inprocess/ring/map_budget.h"
#include "inprocess/tracer/ancestry.h"
#include "inprocess/tracer/cancellation.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

struct process_state process_state;
struct attachment attachments[ATTACHMENT_LIMIT];
int attachment_count;
pid_t fork_parents[FORK_PARENT_LIMIT];

/* For classes to come. Only under `record` is it worth mapping ahead of need. */
#define HOME_CATALOG_ROOM (16U << 10)
#define PRIVATE_CATALOG_ROOM (128U << 10)

static bool is_attached_to(const struct shared_file *file)
{
	for (int i = 0; i < attachment_count; i++)
		if (attachments[i].catalog.inode == file->inode)
			return true;
	return false;
}

enum hub_kind {
	HUB_OF_HOME,
	HUB_NAMED, /* in the environment */
	HUB_FOUND, /* among the ancestors */
};

/* Closes `fd`, which may be the last that the program can have open. */
static bool attach(int fd, const struct hub_path *path, enum hub_kind kind)
{
	struct attachment *attachment = &attachments[attachment_count];
	bool is_private = kind != HUB_OF_HOME;
	struct shared_file file;
	// A hub can steer its programs, so one that sudo has raised must not join its caller's.
	bool is_usable = shared_file_from(fd, true, &file) &&
			 (kind != HUB_FOUND || (file.owner == geteuid() && !is_attached_to(&file)));
	bool is_mapped =
		is_usable && window_open(&attachment->catalog, &file, path, REGION_SIZE,
					 is_private ? PRIVATE_CATALOG_ROOM : HOME_CATALOG_ROOM);
	auto_close(&fd);
	if (!is_mapped)
		return false;
	attachment->hub = attachment->catalog.first.start;
	attachment->is_private = is_private;
	attachment->owner = file.owner;
	attachment_count++;
	// Map the rings now, since the program may be about to give up the right to open them.
	for (int slot = 0; slot < HUB_CHANNELS; slot++)
		attachment_writer(attachment, slot, true);
	__atomic_fetch_add(&attachment->hub->load_count, 1, __ATOMIC_RELAXED);
	return true;
}

static bool attach_private(const struct hub_path *path, enum hub_kind kind)
{
	return attachment_count < PRIVATE_HUB_LIMIT &&
	       attach(open(path->text, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK), path, kind);
}

/* False unless the environment names hubs, and all of them could be reached. */
static bool attach_named(void)
{
	const char *names = secure_getenv(HUB_VARIABLE);
	bool has_all = names;
	while (names && *names) {
		const char *end = strchrnul(names, ':');
		struct hub_path path;
		snprintf(path.text, HUB_PATH_LIMIT, "%.*s" HUB_SUFFIX, (int)(end - names), names);
		has_all &= attach_private(&path, HUB_NAMED);
		names = end + (*end == ':');
	}
	return has_all;
}

static void attach_found(const struct hub_path *path, const struct hub_path *elsewhere)
{
	attach_private(access(path->text, F_OK) == 0 ? path : elsewhere, HUB_FOUND);
}

static bool attach_home(void)
{
	char user[16];
	snprintf(user, sizeof(user), "%u", geteuid());
	struct hub_path path = home_hub_path(user);
	return attach(home_hub_open(path.text, geteuid()), &path, HUB_OF_HOME);
}

static void mark_as_hubless(void)
{
	(void)mmap(NULL, (size_t)HUBLESS_MARKER_PAGES * getpagesize(), PROT_NONE,
		   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

pid_t process_id(void)
{
	// After a raw clone, which runs no handler.
	if (unlikely(!__atomic_load_n(&process_state.pid, __ATOMIC_RELAXED)))
		__atomic_store_n(&process_state.pid, getpid(), __ATOMIC_RELAXED);
	return __atomic_load_n(&process_state.pid, __ATOMIC_RELAXED);
}

static void begin_process(void)
{
	static pid_t latest;
	if (latest) {
		memset(&process_state, 0,
		       offsetof(struct process_state, admissions) +
			       sizeof(process_state.admissions));
		memmove(fork_parents + 1, fork_parents,
			sizeof(fork_parents) - sizeof(*fork_parents));
		fork_parents[0] = latest;
	}
	latest = process_id();
}

/* The home's hub comes last: see record/recorder/user/unreached.h. */
static void attach_all(void)
{
	// The kernel covers a raw clone; the handler covers emulators that ignore the advice.
	madvise(&process_state, sizeof(process_state), MADV_WIPEONFORK);
	begin_process();
	pthread_atfork(NULL, NULL, begin_process);
	time_namespace_follow();
	map_budget_update();

	if (!attach_named() && !getauxval(AT_SECURE))
		find_recorders(attach_found);
	if (!attach_home())
		mark_as_hubless();
}

static int saved_cancel_state;

int library_enter(void)
{
	static bool is_attached;
	int saved_errno = errno;
	int cancel_state = cancellation_hold();
	pthread_mutex_lock(&process_state.lock);
	saved_cancel_state = cancel_state;
	if (!is_attached) {
		is_attached = true;
		attach_all();
	}
	return saved_errno;
}

void library_leave(int saved_errno)
{
	int cancel_state = saved_cancel_state;
	pthread_mutex_unlock(&process_state.lock);
	cancellation_restore(&cancel_state);
	errno = saved_errno;
}
