#include "base/os/boot.h"

#include "base/cleanup.h"
#include "base/os/clock.h"

const char *boot_id(struct arena *arena)
{
	char id[37];
	AUTO(fclose) FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
	return file && fscanf(file, "%36s", id) == 1 ? arena_strdup(arena, id) : NULL;
}

/* Of several readings, the one that the monotonic clock brackets most tightly is kept. */
uint64_t measure_clock_offset_ns(void)
{
	uint64_t narrowest = UINT64_MAX, offset = 0;
	for (int i = 0; i < 8; i++) {
		uint64_t before = monotonic_ns(), real_ns = clock_ns(CLOCK_REALTIME);
		uint64_t width = monotonic_ns() - before;
		if (width < narrowest) {
			narrowest = width;
			offset = real_ns - MIN(real_ns, before + width / 2);
		}
	}
	return offset;
}
