#include "record/recorder/user/hub_link.h"

#include "base/format/units.h"
#include "base/os/files.h"
#include "record/collectors/private_folder.h"
#include "record/kernel/machine.h"
#include "record/kernel/proc.h"
#include "record/recorder/user/doorbell.h"
#include "record/recorder/user/heartbeat.h"
#include "record/recorder/user/programs.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>

static struct sigaction earlier_bus_action;

/* Whoever may write a shared file can also cut it short. What is cut off then reads as zeroes. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
	// One that a process sent is no fault.
	if (info->si_code <= 0 && earlier_bus_action.sa_flags & SA_SIGINFO) {
		earlier_bus_action.sa_sigaction(number, info, context);
		return;
	}
	uintptr_t page_size = getpagesize(), page = (uintptr_t)info->si_addr & -page_size;
	if (info->si_code != BUS_ADRERR ||
	    mmap((void *)page, page_size, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

static struct error *map_file(int fd, const char *path, size_t size, void **out)
{
	struct sigaction before;
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_sigaction = on_bus_error,
				       .sa_flags = SA_SIGINFO | SA_RESTART },
		  &before);
	if (before.sa_sigaction != on_bus_error)
		earlier_bus_action = before;
	void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		return error_os(errno, "mapping %s of %s", format_size(size).text, path);
	// A child would keep the file's lock, and with it the look of a living recorder.
	madvise(mapping, size, MADV_DONTFORK);
	*out = mapping;
	return NULL;
}

/* With a `size` of 0 it is a hub, which is mapped whole however long its file may be. */
struct error *hub_link_create_file(const struct hub_link *link, const char *path, size_t size,
				   int *fd_out, void **mapping)
{
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_os(errno, "creating %s", path);
	struct error *err = NULL;
	if (fchmod(fd, link->private_folder ? 0666 : 0600) < 0 ||
	    (link->owner != geteuid() && fchown(fd, link->owner, -1) < 0) ||
	    (size ? ftruncate(fd, size) < 0 || fallocate(fd, 0, 0, REGION_PAGE) < 0
		  : !hub_grow(fd)))
		err = error_os(errno, "creating %s of %s", path,
			       format_size(size ?: REGION_PAGE).text);
	err = err ?: map_file(fd, path, size ?: REGION_SIZE, mapping);
	if (err)
		unlink(path);
	else
		*fd_out = TAKE_FD(fd);
	return err;
}

static void add_link(struct hub_set *hubs, struct hub_link link, int fd)
{
	struct stat file = { 0 };
	fstat(fd, &file);
	link.device = file.st_dev;
	link.inode = file.st_ino;
	link.listener = hubs->are_listened_to ? doorbell_listen(link.hub) : NULL;
	vector_push(&hubs->links, memcpy(NEW(struct hub_link), &link, sizeof(link)));
}

static struct error *export_hub(const char *name)
{
	const char *outer = getenv(HUB_VARIABLE) ?: "";
	int depth = 1 + (*outer != '\0');
	for (const char *at = outer; (at = strchr(at, ':')); at++)
		depth++;
	if (depth > PRIVATE_HUB_LIMIT)
		return error_new(ERROR_FAILED, "recordings can be nested at most %d deep",
				 PRIVATE_HUB_LIMIT);
	AUTO_FREE char *names = xasprintf("%s%s%s", name, *outer ? ":" : "", outer);
	return setenv(HUB_VARIABLE, names, true) < 0 ? error_os(errno, "setting " HUB_VARIABLE)
						     : NULL;
}

static struct error *add_private(struct hub_set *hubs)
{
	struct hub_link link = { .owner = geteuid() };
	AUTO_CLOSE int fd = -1;
	TRY(private_folder_create(&link.private_folder));
	const char *name = private_folder_secret(link.private_folder);
	snprintf(link.path.text, HUB_PATH_LIMIT, "%s" HUB_SUFFIX, name);
	struct error *err =
		export_hub(name)
			?: hub_link_create_file(&link, link.path.text, 0, &fd, (void **)&link.hub);
	if (err)
		private_folder_remove(link.private_folder);
	else
		add_link(hubs, link, fd);
	return err;
}

static struct error *add_home(struct hub_set *hubs, const char *path)
{
	vector_foreach(known, &hubs->links)
		if (strcmp((*known)->path.text, path) == 0)
			return NULL;
	struct hub_link link = { .owner = strtoul(strchr(basename(path), '-') + 1, NULL, 10) };
	snprintf(link.path.text, HUB_PATH_LIMIT, "%s", path);
	AUTO_CLOSE int fd = home_hub_open(path, link.owner);
	if (fd < 0 && errno == EPERM)
		return error_new(ERROR_FAILED,
				 "%s is not a private file of user %u; have it removed", path,
				 link.owner);
	if (fd < 0)
		return error_os(errno, "opening %s", path);
	TRY(map_file(fd, path, REGION_SIZE, (void **)&link.hub));
	add_link(hubs, link, fd);
	return NULL;
}

static struct hub_path own_home_path(void)
{
	AUTO_FREE char *user = xasprintf("%u", geteuid());
	return home_hub_path(user);
}

/* What is not really the hub of the user that it is named for is no concern of ours. */
static void add_other_users(struct hub_set *hubs)
{
	glob_t found = { 0 };
	glob(home_hub_path("[0-9]*").text, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FREE char *user = xasprintf(
			"%u", (uid_t)strtoul(found.gl_pathv[i] + strlen(HUB_PREFIX), NULL, 10));
		if (strcmp(home_hub_path(user).text, found.gl_pathv[i]) == 0)
			error_free(add_home(hubs, found.gl_pathv[i]));
	}
	globfree(&found);
}

static bool is_file_of(const struct file_mapping *mapping, const char *path)
{
	struct stat file;
	return stat(path, &file) == 0 && file.st_dev == mapping->device &&
	       file.st_ino == mapping->inode;
}

/* The process may have the hub of another release, and its own /dev/shm. Add ours beside that. */
static struct error *add_mapped_hub(struct hub_set *hubs, struct arena *arena, pid_t pid,
				    const struct file_mapping *mapping)
{
	const char *folder = SHARED_MEMORY, *name = basename(mapping->path);
	if (!is_file_of(mapping, mapping->path)) {
		AUTO_CLOSE int foreign =
			open(arena_printf(arena, "/proc/%d/root" SHARED_MEMORY, pid),
			     O_PATH | O_DIRECTORY | O_CLOEXEC);
		folder = arena_strdup(arena, fd_path(foreign).text);
		if (!is_file_of(mapping, arena_printf(arena, "%s/%s", folder, name)))
			return error_new(ERROR_FAILED, "%s of process %d cannot be reached",
					 mapping->path, pid);
		hubs->foreign_folder = TAKE_FD(foreign);
		hubs->has_foreign_folder = true;
	}
	return add_home(hubs, arena_printf(arena, "%s/%.*s" HUB_SUFFIX, folder,
					   (int)strcspn(name, "."), name));
}

/*
 * Add the hub of the process, or else of the first of its descendants to have one. If none has, add
 * that of our own home, which the programs that it starts later may use.
 */
static struct error *add_hub_of(struct hub_set *hubs, pid_t pid)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR mapping_vector mappings = { 0 };
	TRY(process_mappings(arena, pid, &mappings)); // to learn whether we may look

	AUTO_VECTOR pid_vector family = { 0 };
	proc_list_family(pid, &family);
	pid_t user = pid;
	struct file_mapping found = process_home_hub(arena, user);
	for (size_t i = 1; i < family.count && !found.path; i++)
		found = process_home_hub(arena, user = family.items[i]);
	TRY(found.path ? add_mapped_hub(hubs, arena, user, &found)
		       : add_home(hubs, own_home_path().text));

	struct program program = process_describe(pid);
	struct hub_link *link = hubs->links.items[0];
	link->own_pid = program.own_pid;
	if (program.namespaces[IDENTITY_PID_NAMESPACE] != own_pid_namespace())
		link->pid_namespace = program.namespaces[IDENTITY_PID_NAMESPACE];
	return NULL;
}

struct error *hub_set_fill_once(struct hub_set *hubs)
{
	TRY(add_home(hubs, own_home_path().text));
	if (geteuid() == 0)
		add_other_users(hubs);
	return NULL;
}

struct error *hub_set_fill(struct hub_set *hubs, enum session_scope scope, pid_t pid)
{
	if (!hubs->links.count)
		TRY(scope == SCOPE_CHILDREN  ? add_private(hubs)
		    : scope == SCOPE_PROCESS ? add_hub_of(hubs, pid)
					     : add_home(hubs, own_home_path().text));
	if (scope != SCOPE_ALL || geteuid() != 0)
		return NULL;
	if (!hubs->is_watching) {
		AUTO_CLOSE int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
		if (watch < 0 || inotify_add_watch(watch, SHARED_MEMORY, IN_CREATE) < 0)
			return error_os(errno,
					"watching " SHARED_MEMORY " for other users' programs");
		if (hubs->are_listened_to)
			doorbell_watch(watch);
		hubs->watch = TAKE_FD(watch);
		hubs->is_watching = true;
	}
	add_other_users(hubs);
	return NULL;
}

static void remove_unused_hubs(void)
{
	AUTO_FREE char *pattern = xasprintf(HUB_PREFIX "%u-*" HUB_SUFFIX, geteuid());
	glob_t found = { 0 };
	glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		home_hub_remove_if_unused(found.gl_pathv[i]);
	globfree(&found);
}

void hub_set_fini(struct hub_set *hubs)
{
	vector_foreach(link, &hubs->links) {
		if ((*link)->heartbeat)
			heartbeat_stop((*link)->heartbeat);
		if ((*link)->listener)
			doorbell_listener_stop((*link)->listener);
		munmap((*link)->hub, REGION_SIZE);
		if ((*link)->private_folder)
			private_folder_remove((*link)->private_folder);
		else
			home_hub_remove_if_unused((*link)->path.text);
		free(*link);
	}
	if (hubs->links.count)
		remove_unused_hubs();
	if (hubs->has_foreign_folder)
		close(hubs->foreign_folder);
	if (hubs->is_watching)
		close(hubs->watch);
	vector_fini(&hubs->links);
}

bool hub_set_has_changed(struct hub_set *hubs)
{
	char events[4096];
	bool has_news = false;
	for (ssize_t size;
	     hubs->is_watching && (size = read(hubs->watch, events, sizeof(events))) > 0;)
		has_news |= memmem(events, size, HUB_SUFFIX, sizeof(HUB_SUFFIX)) != NULL;
	return has_news;
}

static struct hub *hub_with_doorbell(const struct hub_set *hubs)
{
	return hubs->links.count && !hubs->are_listened_to ? hubs->links.items[0]->hub : NULL;
}

static void note_progress(const struct hub_set *hubs)
{
	vector_foreach(link, &hubs->links)
		if ((*link)->heartbeat)
			heartbeat_note_progress((*link)->heartbeat);
}

void hub_set_arm_doorbell(struct hub_set *hubs)
{
	note_progress(hubs);
	hubs->is_armed = hub_with_doorbell(hubs);
	if (hubs->is_armed)
		hubs->bell = hub_arm_doorbell(hub_with_doorbell(hubs));
}

void hub_set_wait(struct hub_set *hubs, uint64_t wait_ns)
{
	note_progress(hubs);
	futex_wait(hubs->is_armed ? &hub_with_doorbell(hubs)->doorbell : &hubs->bell, hubs->bell,
		   wait_ns);
	hubs->is_armed = false;
}
