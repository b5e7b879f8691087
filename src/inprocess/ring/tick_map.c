#include "inprocess/ring/tick_map.h"

#include "arch/ticks.h"
#include "base/cleanup.h"
#include "base/os/clock.h"

#include <string.h>

#define CALIBRATION_TRIES 8
#define CLOCKSOURCES "/sys/devices/system/clocksource/clocksource0/"

static bool file_has_word(const char *path, const char *wanted)
{
	AUTO(fclose) FILE *file = fopen(path, "re");
	for (char word[32]; file && fscanf(file, "%31s", word) == 1;)
		if (strcmp(word, wanted) == 0)
			return true;
	return false;
}

bool ticks_are_usable(void)
{
	// A guest may prefer its hypervisor's clock.
	// The kernel stops offering a counter that it distrusts.
	return file_has_word(CLOCKSOURCES "current_clocksource", ARCH_TICKS_CLOCKSOURCE) ||
	       (ticks_are_steady() &&
		file_has_word(CLOCKSOURCES "available_clocksource", ARCH_TICKS_CLOCKSOURCE));
}

void tick_map_calibrate(struct tick_map *map)
{
	struct tick_point best = { 0 };
	uint64_t narrowest = UINT64_MAX;
	for (int i = 0; i < CALIBRATION_TRIES; i++) {
		uint64_t before = ticks_read();
		uint64_t ns = monotonic_ns();
		uint64_t width = ticks_read() - before;
		if (width < narrowest) {
			narrowest = width;
			best = (struct tick_point){ .ticks = before + width / 2, .ns = ns };
		}
	}
	tick_map_add(map, best);
}

void tick_map_add(struct tick_map *map, struct tick_point point)
{
	// Some machines restart the counter when they resume.
	if (map->count && point.ticks <= map->points[map->count - 1].ticks)
		map->count = 0;
	if (map->count == TICK_MAP_POINTS) {
		size_t kept = 0;
		for (size_t i = 0; i < TICK_MAP_POINTS; i++)
			if (i % 2 == 0 || i >= TICK_MAP_POINTS / 2)
				map->points[kept++] = map->points[i];
		map->count = kept;
	}
	map->points[map->count++] = point;
}

struct tick_line tick_map_line(const struct tick_map *map, uint64_t ticks)
{
	size_t after = 0;
	for (size_t end = map->count; after < end;) {
		size_t middle = (after + end) / 2;
		if (map->points[middle].ticks <= ticks)
			after = middle + 1;
		else
			end = middle;
	}
	if (after == 0 || after == map->count)
		return (struct tick_line){ .start = { ticks,
						      map->points[after ? after - 1 : 0].ns } };

	struct tick_point start = map->points[after - 1], end = map->points[after];
	return (struct tick_line){
		.start = start,
		.tick_count = end.ticks - start.ticks,
		.ns_per_tick =
			((unsigned __int128)(end.ns - start.ns) << 32) / (end.ticks - start.ticks),
	};
}
