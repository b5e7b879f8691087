/* What DWARF says of an address: its file and line, and the functions inlined there. */
#pragma once

#include "base/arena.h"
#include "symbols/frame.h"

#include <elfutils/libdw.h>

struct source_map;

/** `dwarf` may be NULL. Names go in the arena. */
NEVER_NULL struct source_map *source_map_new(Dwarf *dwarf, struct arena *arena);
void source_map_free(struct source_map *map);

/** As the line table has it. *file is left alone if it has none. */
void source_map_line(struct source_map *map, uint64_t address, const char **file, int *line);

/**
 * Fill in a frame for each inlined function, innermost first, and then the file and line of one for
 * the function that they are in. Returns how many that makes, from 1 to `limit`.
 */
size_t source_map_frames(struct source_map *map, uint64_t address, struct frame *frames,
			 size_t limit);
