#include "record/recorder/user/hub_limits.h"

#include "base/format/units.h"
#include "inprocess/ring/map_budget.h"

#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A recorder has several channels, and needs the rest of its address space for itself. */
#define ADDRESS_SPACE_SHARES 8

uint64_t shared_memory_free(void)
{
	struct statvfs space;
	return statvfs(SHARED_MEMORY, &space) == 0 && space.f_blocks
		       ? space.f_bavail * space.f_frsize
		       : UINT64_MAX;
}

/*
 * Containers often have a small /dev/shm. A ring that is drained then gives its memory back, which
 * is slower but lets any one CPU have a long backlog. One that is overwritten keeps all of it.
 */
static void fit_shared_memory(struct channel_settings *settings, bool is_sized_by_user)
{
	struct ring_shape *shape = &settings->geometry.shape;
	uint64_t share = shared_memory_free() / 2, cpus = settings->geometry.cpu_count;
	bool overwrites = settings->flags & CHANNEL_OVERWRITES;
	while (!is_sized_by_user &&
	       (shape_ring_size(*shape) * (overwrites ? cpus : MIN(cpus, 2)) > share ||
		shape_subbuf_size(*shape) * cpus > share) &&
	       shape_halve(shape))
		continue;
	settings->lockable_size = share;
	if (shape_ring_size(*shape) * cpus > share && (is_sized_by_user || !overwrites))
		settings->flags |= CHANNEL_FREES_DRAINED;
}

struct error *settings_fit(struct channel_settings *settings, uint32_t spare_count,
			   bool is_sized_by_user)
{
	struct ring_geometry *geometry = &settings->geometry;
	uint64_t room = MIN(limit_of(RLIMIT_FSIZE), limit_of(RLIMIT_AS) / ADDRESS_SPACE_SHARES);
	geometry->cpu_count = sysconf(_SC_NPROCESSORS_CONF);
	geometry->spare_count = spare_count;
	geometry->region_size = REGION_SIZE;
	while (geometry->region_size > MAX(room / 8, REGION_PAGE))
		geometry->region_size /= 2;

	while (geometry_file_size(geometry) > room) {
		if (shape_halve(&geometry->shape))
			continue;
		if (geometry->spare_count == 1)
			return error_new(
				ERROR_FAILED,
				"the smallest buffers need a mapped file of %s, which 'ulimit -f' or 'ulimit -v' forbids",
				format_size(geometry_file_size(geometry)).text);
		geometry->spare_count /= 2;
	}
	fit_shared_memory(settings, is_sized_by_user);
	return NULL;
}
