/*
 * A helper is a library that `record` loads into a program with LD_PRELOAD, to wrap functions of
 * the C library and record their calls. This is what the heap and lock helpers share. It is
 * compiled into each, with HELPER defined as the helper's name.
 *
 * A helper lives in someone else's process, and may be called from anywhere: from the loader, in a
 * signal handler, or in the child of a fork. So it takes no lock and keeps no descriptor.
 */
#pragma once

#include "inprocess/preload/next.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Switch a tracepoint on ahead of the constructors. */
#define BIND_EARLY(provider, name) tracelight_abi_bind(&TRACELIGHT__SITE(provider, name))

/** Emit HELPER:start, unless this program has. The constructor calls it. */
void helper_start(void);

/**
 * Each helper defines this, to emit its last events. `is_orderly` means that destructors have run.
 */
void helper_will_end(bool is_orderly);

/** Send the recorder a message of inprocess/ring/handover.h. */
void helper_hand_over(const void *message, size_t size);

static inline uint64_t hash_step(uint64_t hash, uint64_t word)
{
	return (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
}
