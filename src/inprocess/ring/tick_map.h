/*
 * Converts the CPU's ticks (arch/ticks.h) to CLOCK_MONOTONIC. The recorder reads both clocks
 * together now and then, and draws straight lines between those points. So the result follows the
 * kernel's clock as NTP steers it, which keeps user and kernel events in order.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TICK_MAP_POINTS 1024

struct tick_point {
	uint64_t ticks, ns;
};

/* A zeroed map is empty. When it fills, every other one of the older points is dropped. */
struct tick_map {
	struct tick_point points[TICK_MAP_POINTS];
	size_t count;
};

/* The line through two neighbouring points. A zeroed one covers nothing. */
struct tick_line {
	struct tick_point start;
	uint64_t tick_count;
	uint64_t ns_per_tick; /* with 32 bits of fraction */
};

/* For writers that read CLOCK_MONOTONIC themselves. */
static inline struct tick_line tick_line_identity(uint64_t until_ns)
{
	return (struct tick_line){ .tick_count = until_ns, .ns_per_tick = 1ULL << 32 };
}

/** Whether the CPU's counter ticks evenly and agrees across CPUs, as far as the kernel can tell. */
bool ticks_are_usable(void);

/** Add a point for now. */
void tick_map_calibrate(struct tick_map *map);
void tick_map_add(struct tick_map *map, struct tick_point point);

/** The line that covers `ticks`. Outside the map, a flat one at its nearer end. */
struct tick_line tick_map_line(const struct tick_map *map, uint64_t ticks);

static inline bool tick_line_covers(const struct tick_line *line, uint64_t ticks)
{
	return ticks - line->start.ticks < line->tick_count;
}

static inline uint64_t tick_line_ns(const struct tick_line *line, uint64_t ticks)
{
	return line->start.ns +
	       (uint64_t)((unsigned __int128)(ticks - line->start.ticks) * line->ns_per_tick >> 32);
}
