#include "record/remote/clock_sync.h"

#include "base/os/clock.h"

#include <math.h>

#define ROUND_TRIPS 16
#define SAMPLING_NS (20 * NS_PER_MS)
#define MIN_INTERVAL_NS (200 * NS_PER_MS)
#define MAX_INTERVAL_NS (16 * NS_PER_SEC)
#define FITTED_SAMPLES 16

/* What quartz does. Until the samples say more, the drift is taken to be near 0 by this much. */
#define USUAL_DRIFT 200e-6

/* The host read its clock during the round trip, so its middle is out by at most half of it. */
struct error *clock_sample_take(struct link *link, struct clock_sample *sample)
{
	AUTO_JSON json_object *request = request_for("clock");
	uint64_t start_ns = monotonic_ns();
	*sample = (struct clock_sample){ .error_ns = INT64_MAX };
	for (int i = 0; i < ROUND_TRIPS && (i < 2 || monotonic_ns() - start_ns < SAMPLING_NS);
	     i++) {
		AUTO_FINI(wire_frame) result = { 0 };
		uint64_t sent_ns = monotonic_ns();
		TRY(link_ask(link, request, NULL, &result));
		int64_t now_ns = clock_ns(CLOCK_REALTIME),
			half_ns = (int64_t)(monotonic_ns() - sent_ns) / 2 + 1;
		int64_t cycles =
			(int64_t)MIN(member_number(result.message, "monotonic_ns"), INT64_MAX);
		if (half_ns < sample->error_ns)
			*sample =
				(struct clock_sample){ cycles, now_ns - half_ns - cycles, half_ns };
	}
	return sample_is_sound(sample)
		       ? NULL
		       : error_new(ERROR_CORRUPT, "%s: its clock reads over 70 years",
				   link_host(link)->name);
}

uint64_t clock_interval_ns(const knot_vector *knots)
{
	if (!knots->count)
		return 0;
	const struct clock_sample *last = &knots->items[knots->count - 1].sample;
	uint64_t age_ns = last->cycles - knots->items[0].sample.cycles;
	// On a slow link, measuring must leave time for the trace.
	uint64_t least_ns = MAX(MIN_INTERVAL_NS, 40 * MIN((uint64_t)last->error_ns, NS_PER_SEC));
	return MIN(MAX(age_ns / 8, least_ns), MAX_INTERVAL_NS);
}

/* In nanoseconds from a sample's own cycles and offset, which keeps doubles exact enough. */
struct line {
	double at_zero, slope;
};

/* Least squares, in which a sample weighs less the longer its round trip was. */
static struct line fit(const knot_vector *knots, const struct clock_sample *latest)
{
	double weights = 0, x_sum = 0, y_sum = 0, xx_sum = 0, xy_sum = 0;
	for (size_t i = knots->count - MIN(knots->count, FITTED_SAMPLES); i <= knots->count; i++) {
		const struct clock_sample *sample =
			i < knots->count ? &knots->items[i].sample : latest;
		double x = (double)(sample->cycles - latest->cycles);
		double y = (double)(sample->offset_ns - latest->offset_ns);
		double weight = 1 / (1 + (double)sample->error_ns * (double)sample->error_ns);
		weights += weight;
		x_sum += weight * x;
		y_sum += weight * y;
		xx_sum += weight * x * x;
		xy_sum += weight * x * y;
	}
	double slope = (xy_sum - x_sum * y_sum / weights) /
		       (fabs(xx_sum - x_sum * x_sum / weights) + 1 / (USUAL_DRIFT * USUAL_DRIFT));
	return (struct line){ (y_sum - slope * x_sum) / weights, slope };
}

static int64_t to_ppb(double slope)
{
	return (int64_t)fmax(fmin(slope * 1e9, SLOPE_LIMIT_PPB), -SLOPE_LIMIT_PPB);
}

/*
 * Between two samples the true offset is taken to change evenly, so it is within their errors of
 * the line through them. We are furthest from that line at a sample or at the knot.
 */
static int64_t error_bound(const knot_vector *knots, const struct knot *knot)
{
	const struct clock_sample *before = &knots->items[knots->count - 1].sample,
				  *now = &knot->sample;
	double span = (double)(now->cycles - before->cycles),
	       rest = (double)(now->cycles - knot->cycles);
	double at_knot = (double)(knot->offset_ns - now->offset_ns);
	double knot_gap = at_knot - (double)(before->offset_ns - now->offset_ns) * rest / span;
	double now_gap = at_knot + rest * (double)knot->slope_ppb * 1e-9;
	double before_gap =
		(double)((__int128)alignment_offset_ns(knots, before->cycles) - before->offset_ns);
	double bound = fmax(fabs(knot_gap), fmax(fabs(now_gap), fabs(before_gap))) +
		       (double)MAX(before->error_ns, now->error_ns);
	return (int64_t)fmin(ceil(bound), 1e18);
}

struct knot clock_steer(const knot_vector *knots, struct clock_sample sample, uint64_t shown_cycles)
{
	struct knot knot = { sample.cycles, sample.offset_ns, .error_ns = sample.error_ns,
			     .sample = sample };
	if (!knots->count)
		return knot;
	knot.cycles = MAX((int64_t)MIN(shown_cycles, (uint64_t)sample.cycles),
			  knots->items[knots->count - 1].sample.cycles);
	knot.offset_ns = alignment_offset_ns(knots, knot.cycles);

	// Meeting the line only after the next sample keeps one bad sample from bending times much.
	struct line line = fit(knots, &sample);
	double ahead = 2 * (double)clock_interval_ns(knots);
	double rise =
		line.at_zero + line.slope * ahead - (double)(knot.offset_ns - sample.offset_ns);
	knot.slope_ppb = to_ppb(rise / (ahead + (double)(sample.cycles - knot.cycles)));
	knot.drift_ppb = to_ppb(line.slope);
	knot.error_ns = error_bound(knots, &knot);
	return knot;
}
