/*
 * Exact percentiles by nearest rank, in bounded memory. Values are spilled as integer keys that
 * sort like them. A radix selection then finds the key of the wanted rank, a digit at a time.
 */
#include "analysis/sql/functions.h"
#include "analysis/sql/sort_keys.h"
#include "analysis/sql/spill.h"

#include <math.h>
#include <string.h>

#define KEYS_AT_ONCE 4096

struct ranking {
	struct spill keys;
	uint64_t count;
	/* How many values came before the first real. From there on, all are kept as reals. */
	uint64_t integer_count;
	uint64_t least, most; /* of the keys of those integers */
	double percent;
};

static bool is_number(int type)
{
	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static struct error *take_percent(struct ranking *ranking, sqlite3_value *argument)
{
	double percent = argument ? sqlite3_value_double(argument) : 50;
	if (ranking->count)
		return percent == ranking->percent
			       ? NULL
			       : error_new(ERROR_FAILED,
					   "percentile() needs the same percent for every row");
	ranking->percent = percent;
	if ((argument && !is_number(sqlite3_value_numeric_type(argument))) || percent < 0 ||
	    percent > 100)
		return error_new(ERROR_FAILED, "percentile() takes a percent from 0 to 100");
	return NULL;
}

static struct error *take_value(struct ranking *ranking, sqlite3_value *value)
{
	int type = sqlite3_value_numeric_type(value);
	if (!is_number(type))
		return error_new(ERROR_FAILED, "a percentile is of numbers, not of '%.40s'",
				 sqlite3_value_text(value));
	uint64_t key;
	if (type == SQLITE_INTEGER && ranking->integer_count == ranking->count) {
		key = (uint64_t)sqlite3_value_int64(value) ^ SIGN_BIT;
		ranking->least = ranking->integer_count++ ? MIN(ranking->least, key) : key;
		ranking->most = MAX(ranking->most, key);
	} else {
		key = key_of_real(sqlite3_value_double(value));
	}
	ranking->count++;
	return spill_append(&ranking->keys, &key, sizeof(key));
}

static void step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct ranking *ranking = sqlite3_aggregate_context(context, sizeof(*ranking));
	if (!ranking)
		sqlite3_result_error_nomem(context);
	else if (sqlite3_value_type(arguments[0]) != SQLITE_NULL)
		function_fails(context, take_percent(ranking, count > 1 ? arguments[1] : NULL)
						?: take_value(ranking, arguments[0]));
}

/* Count, by their digit at `shift`, the keys that have the digits of `prefix` above it. */
static struct error *count_digits(const struct ranking *ranking, uint64_t prefix, int shift,
				  int digit_bits, uint64_t *counts)
{
	uint64_t keys[KEYS_AT_ONCE], mask = (1ULL << digit_bits) - 1;
	uint64_t to_convert = ranking->integer_count < ranking->count ? ranking->integer_count : 0;
	memset(counts, 0, sizeof(*counts) << digit_bits);
	for (uint64_t first = 0; first < ranking->count; first += KEYS_AT_ONCE) {
		size_t count = MIN(ranking->count - first, KEYS_AT_ONCE);
		TRY(spill_read(&ranking->keys, first * sizeof(*keys), keys, count * sizeof(*keys)));
		for (size_t i = 0; i < count && first + i < to_convert; i++)
			keys[i] = key_of_real((double)(int64_t)(keys[i] ^ SIGN_BIT));
		for (size_t i = 0; i < count; i++)
			if ((keys[i] ^ prefix) >> shift >> digit_bits == 0)
				counts[keys[i] >> shift & mask]++;
	}
	return NULL;
}

static struct error *select_key(const struct ranking *ranking, uint64_t rank, uint64_t *key)
{
	// Wide digits take fewer passes, and narrow ones have fewer counts to clear. The top digits
	// that all keys share need no pass.
	int digit_bits = ranking->count > 1 << 16 ? 16 : ranking->count > 1 << 6 ? 8 : 4;
	uint64_t differing =
		ranking->integer_count == ranking->count ? ranking->least ^ ranking->most : ~0ULL;
	int shift = (63 - __builtin_clzll(differing | 1)) / digit_bits * digit_bits;
	AUTO_FREE uint64_t *counts = xmalloc(sizeof(*counts) << digit_bits);
	*key = ranking->least >> shift >> digit_bits << digit_bits << shift;
	for (; shift >= 0; shift -= digit_bits) {
		TRY(count_digits(ranking, *key, shift, digit_bits, counts));
		uint64_t digit = 0;
		for (; counts[digit] < rank; digit++)
			rank -= counts[digit];
		*key |= digit << shift;
	}
	return NULL;
}

static void finish(sqlite3_context *context)
{
	struct ranking *ranking = sqlite3_aggregate_context(context, 0);
	if (!ranking || !ranking->count)
		return;
	// The margin keeps 99.9% of 1,000 from rounding up to 1,000.
	double exact_rank = ranking->percent * (double)ranking->count / 100;
	uint64_t key, rank = (uint64_t)ceil(exact_rank * (1 - 1e-14));
	if (!function_fails(context, select_key(ranking, MAX(rank, 1), &key))) {
		if (ranking->integer_count == ranking->count)
			sqlite3_result_int64(context, (int64_t)(key ^ SIGN_BIT));
		else
			sqlite3_result_double(context, real_of_key(key));
	}
	spill_fini(&ranking->keys);
}

void percentile_register(sqlite3 *db)
{
	sqlite3_create_function(db, "percentile", 2, PURE_FUNCTION, NULL, NULL, step, finish);
	sqlite3_create_function(db, "median", 1, PURE_FUNCTION, NULL, NULL, step, finish);
}
