#include "ctf/metadata/alignment.h"

#include <unistd.h>

/* 146 years, so that a sum of two fits. */
#define TIME_LIMIT_NS (INT64_MAX / 2)

static bool is_within(int64_t value, int64_t limit)
{
	return value >= -limit && value <= limit;
}

bool sample_is_sound(const struct clock_sample *sample)
{
	return sample->cycles >= 0 && sample->cycles <= TIME_LIMIT_NS / 2 &&
	       is_within(sample->offset_ns, TIME_LIMIT_NS) && sample->error_ns >= 0;
}

static bool follows(const knot_vector *knots, const struct knot *knot)
{
	struct clock_sample start = { knot->cycles, knot->offset_ns, knot->error_ns };
	if (!sample_is_sound(&start) || !sample_is_sound(&knot->sample) ||
	    !is_within(knot->slope_ppb, SLOPE_LIMIT_PPB) ||
	    !is_within(knot->drift_ppb, SLOPE_LIMIT_PPB) || knots->count == KNOT_LIMIT)
		return false;
	return !knots->count || (knot->cycles >= knots->items[knots->count - 1].cycles &&
				 knot->offset_ns == alignment_offset_ns(knots, knot->cycles));
}

bool alignment_read(int fd, knot_vector *knots)
{
	uint64_t version = 0;
	if (pread(fd, &version, sizeof(version), 0) > 0 && version != ALIGNMENT_VERSION)
		return false;
	for (struct knot knot;
	     pread(fd, &knot, sizeof(knot), sizeof(version) + knots->count * sizeof(knot)) ==
	     sizeof(knot);) {
		if (!follows(knots, &knot))
			return false;
		vector_push(knots, knot);
	}
	return true;
}

int64_t alignment_offset_ns(const knot_vector *knots, uint64_t cycles)
{
	int64_t at = (int64_t)MIN(cycles, TIME_LIMIT_NS);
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
