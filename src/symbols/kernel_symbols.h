/* The running kernel's functions, from /proc/kallsyms. Reading them takes a tenth of a second. */
#pragma once

#include "base/arena.h"
#include "symbols/extents.h"

/** Adds none if their addresses are hidden. Names go in the arena. */
void kernel_symbols_read(struct arena *arena, extent_vector *functions);

const char *kernel_symbol_module(const struct extent *function);
