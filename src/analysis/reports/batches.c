#include "analysis/reports/batches.h"

#include "analysis/model/model.h"
#include "base/alloc.h"

static unsigned shift_of(const struct batcher *batcher)
{
	uint64_t width = batcher->position / BATCH_COUNT;
	return width ? 64 - __builtin_clzll(width) : 0;
}

static void add_all(struct batch_sums *batches, const struct batch_sums *narrower)
{
	batches->squares += narrower->squares;
	for (uint64_t i = 0; i < BATCH_COUNT; i++)
		batches->sums[i >> (batches->shift - narrower->shift)] += narrower->sums[i];
}

static COLD struct batch_sums *widen(struct batch_sums *old, const struct batcher *batcher)
{
	struct batch_sums *batches = NEW(struct batch_sums);
	batches->shift = shift_of(batcher);
	if (old)
		add_all(batches, old);
	free(old);
	return batches;
}

static struct batch_sums *catch_up(struct batch_sums **batches, const struct batcher *batcher)
{
	if (unlikely(!*batches || batcher->position >> (*batches)->shift >= BATCH_COUNT))
		*batches = widen(*batches, batcher);
	return *batches;
}

void batch_sums_add(struct batch_sums **batches, struct batcher *batcher, int64_t time_ns,
		    uint64_t amount)
{
	if (!batcher->is_stepped) {
		batcher->origin_ns = batcher->has_origin ? batcher->origin_ns : time_ns;
		batcher->has_origin = true;
		batcher->position = MAX(batcher->position, elapsed_ns(batcher->origin_ns, time_ns));
	}
	amount = batcher->sums_events ? 1 : amount;
	struct batch_sums *own = catch_up(batches, batcher);
	own->sums[batcher->position >> own->shift] += amount;
	own->squares += (double)amount * (double)amount;
}

void batch_sums_merge(struct batch_sums **batches, const struct batcher *batcher,
		      const struct batch_sums *other)
{
	if (other)
		add_all(catch_up(batches, batcher), other);
}

unsigned batcher_whole_batches(const struct batcher *batcher)
{
	return batcher->position >> shift_of(batcher);
}

void subsample_add(struct subsample *subsample, uint64_t value)
{
	if (subsample->seen++ & subsample->skip_mask)
		return;
	if (subsample->values.count == SUBSAMPLE_LIMIT) {
		subsample->values.count /= 2;
		for (size_t i = 0; i < subsample->values.count; i++)
			subsample->values.items[i] = subsample->values.items[2 * i];
		subsample->skip_mask = subsample->skip_mask << 1 | 1;
	}
	vector_push(&subsample->values, (float)value);
}
