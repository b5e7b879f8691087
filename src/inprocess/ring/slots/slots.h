/*
 * A table of slots in shared memory, each with room for one message, which programs fill and a
 * recorder empties. Each slot has a state word. A writer takes any free slot or counts a loss, so
 * it never waits and may be a signal handler. The exec log and the sample buffer are such tables.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum slot_state {
	SLOT_UNUSED, /* there may be no memory behind it */
	SLOT_FREE,
	SLOT_TAKEN,
	SLOT_READY,
};

/**
 * Map the start of the file that the variable names, or give NULL. It keeps no descriptor, and
 * makes only calls that the loader makes too, which any sandbox must allow.
 */
void *slots_join(const char *variable, size_t size);

/** The index of the lowest slot in that state, which is now taken; or -1. */
int slot_take(uint32_t *states, int count, enum slot_state state);

int slots_in_state(const uint32_t *states, int count, enum slot_state state);

/** Hand on a slot that is the caller's. It pairs with the acquires in slot_take() and below. */
#define slot_leave(state, new_state) __atomic_store_n(state, new_state, __ATOMIC_RELEASE)

static inline bool slot_is_ready(const uint32_t *state)
{
	return __atomic_load_n(state, __ATOMIC_ACQUIRE) == SLOT_READY;
}
