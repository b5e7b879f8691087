/* From addresses to the places and ids of handover.h. The recorder is told of each that is new. */
#pragma once

#include "preload/handover.h"

#include <stddef.h>

/** 0 if the address is in no program or library. */
uint64_t place_of(uintptr_t address);

/** Fills in the id of a message with `count` places. It is below 2^53, and never 0. */
uint64_t places_id(struct handover_places *message, size_t count);

/** The id of the static variable that the address is in; 0 on the heap or a stack. */
uint64_t variable_id(const void *address);

/** The first call must come before there are threads. */
const char *program_path(void);
