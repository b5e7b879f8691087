#include "symbols/extents.h"

void extents_add_die(extent_vector *extents, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	// The linker leaves the ranges of code that it discarded at address 0.
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			vector_push(extents,
				    (struct extent){ start, end, .die = dwarf_dieoffset(die) });
}

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;
	return a->start != b->start ? (a->start > b->start ? 1 : -1) : a->rank - b->rank;
}

void extents_sort(extent_vector *extents)
{
	vector_sort(extents, compare_extents);
}

const struct extent *extents_find(const extent_vector *extents, uint64_t address)
{
	size_t low = 0, high = extents->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (extents->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < extents->items[low - 1].end ? &extents->items[low - 1] : NULL;
}
