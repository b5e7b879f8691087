/* From addresses to the places and ids of handover.h. The recorder is told of each that is new. */
#pragma once

#include "inprocess/ring/handover.h"

#include <stdbool.h>

void places_init(void);

/** 0 if the address is in no program or library. */
uint64_t place_of(uintptr_t address);

/** The id of the static variable that the address is in; 0 on the heap or a stack. */
uint64_t variable_id(const void *address);

/** It is below 2^53, and never 0. */
static inline uint64_t id_from_hash(uint64_t hash)
{
	return hash >> 11 ?: 1;
}

bool id_is_sent(uint64_t id);

/** Hand over the message that defines an id, unless that has been done. */
void send_once(uint64_t id, const void *message, size_t size);
