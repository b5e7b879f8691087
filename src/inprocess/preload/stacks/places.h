/*
 * Turns addresses into the places and ids of inprocess/ring/handover.h, and sends the recorder the
 * definition of each the first time that it is met.
 */
#pragma once

#include "inprocess/ring/handover.h"

#include <stdbool.h>

void places_init(void);

/** 0 if the address is in no program or library. */
uint64_t place_of(uintptr_t address);

/** The id of the static variable that the address is in; 0 on the heap or a stack. */
uint64_t variable_id(const void *address);

/** An id is never 0, and is below 2^53 so that JSON keeps it exact. */
static inline uint64_t id_from_hash(uint64_t hash)
{
	return hash >> 11 ?: 1;
}

bool id_is_sent(uint64_t id);

/** Hand over the message that defines an id, unless that has been done. */
void send_once(uint64_t id, const void *message, size_t size);
