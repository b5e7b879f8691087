#include "trace/clock_file.h"

#include <unistd.h>

static bool is_within(int64_t value, int64_t limit)
{
	return value >= -limit && value <= limit;
}

bool sample_is_sound(const struct clock_sample *sample)
{
	return sample->cycles >= 0 && sample->cycles <= ALIGNMENT_LIMIT_NS / 2 &&
	       is_within(sample->offset_ns, ALIGNMENT_LIMIT_NS) && sample->error_ns >= 0;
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

bool clock_file_read(int fd, knot_vector *knots)
{
	uint64_t version = 0;
	if (pread(fd, &version, sizeof(version), 0) > 0 && version != CLOCK_FILE_VERSION)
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
