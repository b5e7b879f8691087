/*
 * How hard the recorder works follows what each poll finds waiting in the rings: how soon it polls
 * again, on how many threads, and whether it asks to run ahead of the program.
 */
#pragma once

#include "record/recorder/source.h"

/** Set the source's `poll_ns`. */
void pace_polls(struct source *source, struct drain_backlog backlog);

/* These take the backlog of all of a recorder's sources together. */
void pace_priority(struct drain_backlog backlog);
uint32_t pace_consumers(struct drain_backlog backlog, uint32_t least);
