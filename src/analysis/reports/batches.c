#include "analysis/reports/batches.h"

#include "analysis/model/model.h"
#include "base/alloc.h"

static unsigned shift_of(const struct slicer *slicer)
{
	uint64_t width = slicer->position / SLICE_COUNT;
	return width ? 64 - __builtin_clzll(width) : 0;
}

static void add_all(struct slices *slices, const struct slices *narrower)
{
	slices->squares += narrower->squares;
	for (uint64_t i = 0; i < SLICE_COUNT; i++)
		slices->sums[i >> (slices->shift - narrower->shift)] += narrower->sums[i];
}

static COLD struct slices *widen(struct slices *old, const struct slicer *slicer)
{
	struct slices *slices = NEW(struct slices);
	slices->shift = shift_of(slicer);
	if (old)
		add_all(slices, old);
	free(old);
	return slices;
}

static struct slices *catch_up(struct slices **slices, const struct slicer *slicer)
{
	if (unlikely(!*slices || slicer->position >> (*slices)->shift >= SLICE_COUNT))
		*slices = widen(*slices, slicer);
	return *slices;
}

void slices_add(struct slices **slices, struct slicer *slicer, int64_t time_ns, uint64_t amount)
{
	if (!slicer->is_stepped) {
		slicer->origin_ns = slicer->has_origin ? slicer->origin_ns : time_ns;
		slicer->has_origin = true;
		slicer->position = MAX(slicer->position, elapsed_ns(slicer->origin_ns, time_ns));
	}
	amount = slicer->sums_events ? 1 : amount;
	struct slices *own = catch_up(slices, slicer);
	own->sums[slicer->position >> own->shift] += amount;
	own->squares += (double)amount * (double)amount;
}

void slices_merge(struct slices **slices, const struct slicer *slicer, const struct slices *other)
{
	if (other)
		add_all(catch_up(slices, slicer), other);
}

unsigned slicer_whole_slices(const struct slicer *slicer)
{
	return slicer->position >> shift_of(slicer);
}

void excerpt_add(struct excerpt *excerpt, uint64_t value)
{
	if (excerpt->seen++ & excerpt->skip_mask)
		return;
	if (excerpt->values.count == EXCERPT_LIMIT) {
		excerpt->values.count /= 2;
		for (size_t i = 0; i < excerpt->values.count; i++)
			excerpt->values.items[i] = excerpt->values.items[2 * i];
		excerpt->skip_mask = excerpt->skip_mask << 1 | 1;
	}
	vector_push(&excerpt->values, (float)value);
}
