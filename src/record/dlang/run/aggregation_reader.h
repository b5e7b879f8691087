/*
 * Moves aggregations' updates from the kernel's maps into their tables.
 *
 * Time is divided into numbered "epochs", and the key of each update includes the epoch in which it
 * was made. printa(), clear() and their kin end an epoch, and so do we now and then. Merging only
 * up to that epoch shows such an action exactly the updates that came before it. An epoch is
 * "quiet" once no firing can still be writing to an earlier one.
 */
#pragma once

#include "record/dlang/run/aggregation_table.h"
#include "record/dlang/run/loader.h"

struct update {
	struct aggregation_value value;
	struct aggregation_key key;
	char keys[];
};

struct aggregation_reader {
	const struct loaded_script *loaded;
	struct aggregation_table *tables; /* in the order of the script's aggregations */
	/* These were taken from the kernel and are not merged yet. The latest is first. */
	VECTOR(struct update *) updates;
	uint32_t taken_epoch; /* the kernel has no updates from before this one */
};

void aggregation_reader_init(struct aggregation_reader *reader, const struct loaded_script *loaded);
void aggregation_reader_fini(struct aggregation_reader *reader);

/** Merge all updates up to the end of `epoch`, which must be before `quiet_epoch`. */
void aggregation_reader_merge(struct aggregation_reader *reader, uint32_t epoch,
			      uint32_t quiet_epoch);

/** Epochs wrap around. */
static inline bool epoch_is_before(uint32_t first, uint32_t second)
{
	return (int32_t)(first - second) < 0;
}

static inline struct value value_of_number(const struct type *type, uint64_t number)
{
	return (struct value){ VALUE_INTEGER, type->size, type->is_signed, .number = number };
}
