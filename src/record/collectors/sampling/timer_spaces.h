/*
 * Keeps the address space of each process that the timer samples. Without perf there are no records
 * of mmap, so the timer sends lists of the objects that its process has loaded.
 */
#pragma once

#include "inprocess/ring/slots/sample_buffer.h"
#include "symbols/address_space.h"

struct timer_spaces;

NEVER_NULL struct timer_spaces *timer_spaces_new(void);
void timer_spaces_free(struct timer_spaces *spaces);

/** Add the objects that a NOTE_OBJECTS lists. */
void timer_spaces_add_objects(struct timer_spaces *spaces, const struct sample_note *note);

/** The space in which to unwind a sample at `ip`. NULL if nothing is known of its process. */
struct address_space *timer_spaces_find(struct timer_spaces *spaces, const struct sample_note *note,
					uint64_t ip);

/** Forget the processes that have been silent for a while. */
void timer_spaces_sweep(struct timer_spaces *spaces, uint64_t now_ns);
