#include "analysis/sql/ranking.h"

#include "analysis/sql/sort_keys.h"

#include <math.h>

#define KEYS_AT_ONCE 8192
/* Once so few keys are still in question, they are kept in memory. */
#define KEPT_KEYS (1 << 18)

/* The wanted key has this rank, from 1, among the `count` that are from `least` to `most`. */
struct selection {
	uint64_t least, most, count, rank;
	int shift; /* of a key's distance from the least, to get its digit */
	uint64_t *digits;
	uint64_t *kept; /* NULL while there are too many */
	size_t kept_count;
};

/* Count by their digit the keys that are in question, which may be the kept ones themselves. */
static void take_keys(struct selection *selection, const uint64_t *keys, size_t count)
{
	uint64_t least = selection->least, span = selection->most - least;
	uint64_t *digits = selection->digits, *kept = selection->kept;
	size_t kept_count = selection->kept_count;
	for (size_t i = 0, shift = selection->shift; i < count; i++) {
		if (keys[i] - least > span)
			continue;
		digits[(keys[i] - least) >> shift]++;
		if (kept && kept_count < selection->count)
			kept[kept_count++] = keys[i];
	}
	selection->kept_count = kept_count;
}

static struct error *take_spilled_keys(const struct ranking *ranking, struct selection *selection)
{
	uint64_t keys[KEYS_AT_ONCE], to_convert = ranking->is_of_reals ? ranking->integer_count : 0;
	uint64_t unchecked = 0;
	for (size_t n = 0; n < ranking->extent_count; n++) {
		const struct key_extent *extent = &ranking->extents[n];
		for (uint64_t first = 0; first < extent->count; first += KEYS_AT_ONCE) {
			size_t count = MIN(extent->count - first, KEYS_AT_ONCE);
			TRY(spill_read(ranking->spill, extent->offset + first * sizeof(*keys), keys,
				       count * sizeof(*keys)));
			for (size_t i = 0; i < count && to_convert; i++, to_convert--)
				keys[i] = key_of_real((double)(int64_t)(keys[i] ^ SIGN_BIT));
			take_keys(selection, keys, count);
			if ((unchecked += count) < KEPT_KEYS)
				continue;
			unchecked = 0;
			if (!trace_set_proceed(ranking->set, -1))
				return error_new(ERROR_FAILED, "the query was stopped");
		}
	}
	return NULL;
}

static struct error *select_key(const struct ranking *ranking, struct selection *selection)
{
	AUTO_FREE uint64_t *kept = NULL;
	while (selection->least < selection->most) {
		// Wide digits take fewer passes, and narrow ones have fewer counts to clear.
		int digit_bits = MIN(64 - __builtin_clzll(selection->count | 8), 16);
		uint64_t span = selection->most - selection->least;
		selection->shift = MAX(64 - __builtin_clzll(span) - digit_bits, 0);
		uint64_t last_digit = span >> selection->shift, digit = 0;
		AUTO_FREE uint64_t *digits = selection->digits =
			xcalloc(last_digit + 1, sizeof(*digits));
		size_t kept_count = selection->kept_count;
		selection->kept_count = 0;
		if (kept) {
			take_keys(selection, kept, kept_count);
		} else {
			if (selection->count <= KEPT_KEYS)
				selection->kept = kept =
					xmalloc((selection->count + 1) * sizeof(*kept));
			TRY(take_spilled_keys(ranking, selection));
		}
		for (; digit < last_digit && digits[digit] < selection->rank; digit++)
			selection->rank -= digits[digit];
		selection->count = digits[digit];
		selection->least += digit << selection->shift;
		if (digit < last_digit)
			selection->most = selection->least + ((1ULL << selection->shift) - 1);
	}
	return NULL;
}

struct error *ranking_find(const struct ranking *ranking, double percent, struct cell *out)
{
	struct selection selection = { .least = UINT64_MAX };
	for (size_t i = 0; i < ranking->extent_count; i++) {
		selection.count += ranking->extents[i].count;
		selection.least = MIN(selection.least, ranking->extents[i].least);
		selection.most = MAX(selection.most, ranking->extents[i].most);
	}
	// The margin keeps 99.9% of 1,000 from rounding up to 1,000.
	double exact_rank = percent * (double)selection.count / 100;
	selection.rank = (uint64_t)fmax(ceil(exact_rank * (1 - 1e-14)), 1);
	TRY(select_key(ranking, &selection));
	*out = ranking->is_of_reals
		       ? (struct cell){ CELL_REAL, .real = real_of_key(selection.least) }
		       : integer_cell((int64_t)(selection.least ^ SIGN_BIT));
	return NULL;
}
