#include "analysis/model/state.h"

#define MAX_ID_RANGES 512
#define FIRST_RANGE_SPANS 1024

static void merge_range(struct id_range *range, struct id_range other)
{
	range->first_end_ns = MIN(range->first_end_ns, other.first_end_ns);
	range->last_end_ns = MAX(range->last_end_ns, other.last_end_ns);
	range->least = MIN(range->least, other.least);
	range->most = MAX(range->most, other.most);
}

/* When there are too many ranges, each two become one, and new ones hold twice as many spans. */
static COLD void begin_range(struct span_tally *tally, struct id_range first)
{
	struct id_range *ranges = tally->id_ranges.items;
	if (tally->id_ranges.count == MAX_ID_RANGES) {
		tally->id_ranges.count /= 2;
		for (size_t i = 0; i < tally->id_ranges.count; i++) {
			ranges[i] = ranges[2 * i];
			merge_range(&ranges[i], ranges[2 * i + 1]);
		}
		tally->doublings++;
	}
	vector_push(&tally->id_ranges, first);
	tally->room = (uint64_t)FIRST_RANGE_SPANS << tally->doublings;
}

void span_tally_add(struct span_tally *tally, const struct span *span)
{
	if (span->outcome == SPAN_COMPLETE)
		distribution_add(&tally->durations, elapsed_ns(span->begin_ns, span->end_ns));
	const struct id_range own = { span->end_ns, span->end_ns, (int64_t)span->id,
				      (int64_t)span->id };
	if (unlikely(!tally->room))
		begin_range(tally, own);
	tally->room--;
	merge_range(&tally->id_ranges.items[tally->id_ranges.count - 1], own);
}

void span_tally_fini(struct span_tally *tally)
{
	distribution_fini(&tally->durations);
	vector_fini(&tally->id_ranges);
}

static struct blob *blob_new(const void *bytes, size_t size)
{
	struct blob *blob = xmalloc(sizeof(*blob) + size);
	blob->size = size;
	if (size)
		memcpy(blob->bytes, bytes, size);
	return blob;
}

void span_totals_emit(struct model *model)
{
	vector_foreach(each, &model->used_kinds) {
		const struct paired_kind *kind = *each;
		const struct distribution *times = &kind->tally.durations;
		AUTO_FREE struct blob *durations =
			times->buckets
				? blob_new(times->buckets, DISTRIBUTION_BUCKETS * sizeof(uint64_t))
				: blob_new(times->values.items, times->count * sizeof(uint64_t));
		AUTO_FREE struct blob *id_ranges =
			blob_new(kind->tally.id_ranges.items,
				 kind->tally.id_ranges.count * sizeof(struct id_range));
		const struct span_total total = { .kind = &kind->public,
						  .id_field = kind->id_field,
						  .has_begun = kind->has_begun,
						  .has_text_ids = kind->has_text_ids,
						  .count = times->count,
						  .total_ns = times->total,
						  .min_ns = times->min,
						  .max_ns = times->max,
						  .durations = durations,
						  .id_ranges = id_ranges };
		EMIT(model, SPAN_TOTAL, &total);
	}
}

void span_total_durations(const struct span_total *total, struct distribution *out)
{
	size_t size = total->durations->size;
	uint64_t *numbers = memcpy(xmalloc(size + 1), total->durations->bytes, size);
	*out = (struct distribution){ .count = total->count,
				      .total = total->total_ns,
				      .min = total->min_ns,
				      .max = total->max_ns };
	if (total->count > DISTRIBUTION_EXACT_COUNT) {
		out->buckets = numbers;
		return;
	}
	out->values.items = numbers;
	out->values.count = out->values.capacity = total->count;
}
