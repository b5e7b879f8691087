#include "inprocess/tracer/mapping.h"

#include "base/cleanup.h"
#include "base/compiler.h"
#include "inprocess/ring/map_budget.h"
#include "inprocess/tracer/cancellation.h"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

bool shared_file_from(int fd, bool is_loading, struct shared_file *file)
{
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return false;
	*file = (struct shared_file){
		fd, status.st_dev, status.st_ino, status.st_size, status.st_uid, is_loading
	};
	return true;
}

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
static void *find_mapping(const struct shared_file *file, uint64_t offset, size_t size)
{
	bool has_unloaded = false;
	dl_iterate_phdr(note_unloads, &has_unloaded);
	AUTO(fclose) FILE *maps = has_unloaded ? fopen("/proc/self/maps", "re") : NULL;
	AUTO_FREE char *line = NULL;
	for (size_t capacity = 0; maps && getline(&line, &capacity, maps) > 0;) {
		unsigned long start, end, from, inode;
		unsigned major, minor;
		if (sscanf(line, "%lx-%lx rw-s %lx %x:%x %lu", &start, &end, &from, &major, &minor,
			   &inode) == 6 &&
		    inode == file->inode && makedev(major, minor) == file->device &&
		    from <= offset && from + (end - start) >= offset + size)
			return (void *)(start + (offset - from));
	}
	return NULL;
}

struct mapped shared_file_map(const struct shared_file *file, uint64_t offset, size_t size)
{
	void *found = file->is_loading ? find_mapping(file, offset, size) : NULL;
	void *made = found ? NULL : budgeted_map(file->fd, (off_t)offset, size);
	return (struct mapped){ found ?: made, made ? size : 0 };
}

void mapped_release(struct mapped mapped)
{
	if (mapped.own_size)
		budgeted_unmap(mapped.start, mapped.own_size);
}

static uint32_t size_to_show(const struct window *window, uint64_t wanted)
{
	uint32_t size = REGION_PAGE;
	while (size < wanted && size < window->region_size)
		size *= 2;
	return size;
}

bool window_open(struct window *window, const struct shared_file *file, const struct hub_path *path,
		 uint32_t region_size, size_t room)
{
	struct region region;
	if (file->size < REGION_PAGE ||
	    pread(file->fd, &region, sizeof(region), 0) != sizeof(region))
		return false;
	*window =
		(struct window){ .region_size = region_size, .inode = file->inode, .path = *path };
	uint32_t size =
		size_to_show(window, region_end(&region) + MIN(room, map_budget_left() / 64));
	if (size > map_budget_left())
		size = REGION_PAGE;
	window->first = shared_file_map(file, 0, size);
	window->widest = (uintptr_t)window->first.start + __builtin_ctz(size);
	return window->first.start;
}

void window_close(const struct window *window)
{
	struct region_view view = window_view(window);
	if (view.region != window->first.start)
		budgeted_unmap(view.region, view.size);
	mapped_release(window->first);
}

/* The program may have lost the right to open the file. Valgrind and emulators need it opened. */
static void *map_wider(const struct window *window, size_t size)
{
	void *mapping = budgeted_map_again(window->first.start, size);
	if (mapping)
		return mapping;
	HOLD_CANCELLATION;
	AUTO_CLOSE int fd = open(window->path.text, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct shared_file file;
	return shared_file_from(fd, false, &file) && file.inode == window->inode
		       ? budgeted_map(fd, 0, size)
		       : NULL;
}

bool window_widen(struct window *window, struct region_view *view, size_t room)
{
	uint32_t size = size_to_show(window, region_end(view->region) + room);
	if (size <= view->size)
		return false;
	uintptr_t old = __atomic_load_n(&window->widest, __ATOMIC_RELAXED);
	if (size > 1U << (old & WINDOW_SHIFT_MASK)) {
		void *wider = size <= map_budget_left() ? map_wider(window, size) : NULL;
		if (!wider)
			return false;
		while (!__atomic_compare_exchange_n(&window->widest, &old,
						    (uintptr_t)wider + __builtin_ctz(size), true,
						    __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
			if (size <= 1U << (old & WINDOW_SHIFT_MASK)) {
				budgeted_unmap(wider, size);
				break;
			}
		}
	}
	*view = window_view(window);
	return true;
}

bool window_view_all(struct window *window, struct region_view *view)
{
	*view = window_view(window);
	return region_end(view->region) <= view->size || window_widen(window, view, 0);
}
