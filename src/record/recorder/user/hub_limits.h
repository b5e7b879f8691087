/* Fitting shared memory to the recorder's limits, and to the room in /dev/shm. */
#pragma once

#include "base/error.h"
#include "inprocess/ring/channel.h"

/**
 * Given its shape and flags, complete a channel's settings. Rings are shrunk until the file can be
 * made and mapped, and unless `is_sized_by_user`, until they suit /dev/shm too.
 */
struct error *settings_fit(struct channel_settings *settings, uint32_t spare_count,
			   bool is_sized_by_user);

/** UINT64_MAX if it has no bound. */
uint64_t shared_memory_free(void);
