/* Moving aggregations' updates from the kernel's maps into the tallies, an epoch at a time. */
#pragma once

#include "record/dlang/run/aggregation_table.h"
#include "record/dlang/run/loader.h"

struct update {
	struct aggregation_value value;
	struct aggregation_key key;
	char keys[];
};

struct harvest {
	const struct loaded_script *loaded;
	struct tally *tallies; /* as the script has its aggregations */
	/* Taken from the kernel and not merged yet, latest first. They are all those before
	 * `taken_epoch`. */
	VECTOR(struct update *) updates;
	uint32_t taken_epoch;
};

void harvest_init(struct harvest *harvest, const struct loaded_script *loaded);
void harvest_fini(struct harvest *harvest);

/** Merge up to the end of `epoch`. Nothing before the later `quiet_epoch` is being written. */
void harvest_through(struct harvest *harvest, uint32_t epoch, uint32_t quiet_epoch);

/** Epochs wrap around. */
static inline bool epoch_is_before(uint32_t first, uint32_t second)
{
	return (int32_t)(first - second) < 0;
}

static inline struct value value_of_number(const struct type *type, uint64_t number)
{
	return (struct value){ VALUE_INTEGER, type->size, type->is_signed, .number = number };
}
