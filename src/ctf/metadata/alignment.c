#include "ctf/metadata/alignment.h"

int64_t alignment_offset_ns(const knot_vector *knots, uint64_t cycles)
{
	int64_t at = (int64_t)MIN(cycles, ALIGNMENT_LIMIT_NS);
	const struct knot *knot = knots->items;
	for (size_t count = knots->count; count > 1; count -= count / 2)
		knot += knot[count / 2].cycles <= at ? count / 2 : 0;
	return knot->offset_ns +
	       (int64_t)((double)(at - knot->cycles) * (double)knot->slope_ppb * 1e-9);
}

int64_t alignment_error_ns(const knot_vector *knots)
{
	int64_t error_ns = 0;
	vector_foreach(knot, knots)
		error_ns = MAX(error_ns, knot->error_ns);
	return error_ns;
}
