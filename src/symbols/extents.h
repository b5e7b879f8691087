/*
 * An extent is a range of addresses that belongs to a symbol or a DWARF entry. A sorted vector of
 * them, which do not overlap, finds the owner of an address by binary search.
 */
#pragma once

#include "base/vector.h"

#include <elfutils/libdw.h>

struct extent {
	uint64_t start, end;
	union {
		const char *name;
		Dwarf_Off die;
	};
	int rank; /* among those with one start, the highest is used */
};

typedef VECTOR(struct extent) extent_vector;

/** Add an extent for each range of a DWARF entry's code. */
void extents_add_die(extent_vector *extents, Dwarf_Die *die);
void extents_sort(extent_vector *extents);

/** NULL if none holds it. */
const struct extent *extents_find(const extent_vector *extents, uint64_t address);
