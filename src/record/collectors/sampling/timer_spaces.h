/* The address spaces of the processes that the timer samples, from its notes of their objects. */
#pragma once

#include "inprocess/ring/slots/sample_buffer.h"
#include "symbols/address_space.h"

struct timer_spaces;

NEVER_NULL struct timer_spaces *timer_spaces_new(void);
void timer_spaces_free(struct timer_spaces *spaces);

/** From a NOTE_OBJECTS. */
void timer_spaces_add_objects(struct timer_spaces *spaces, const struct sample_note *note);

/** For a sample at this instruction. NULL if nothing is known of its process. */
struct address_space *timer_spaces_find(struct timer_spaces *spaces, const struct sample_note *note,
					uint64_t ip);

/** Forget the processes that have been silent for a while. */
void timer_spaces_sweep(struct timer_spaces *spaces, uint64_t now_ns);
