/*
 * A heartbeat lets programs tell a busy recorder, which is worth waiting for, from a stopped one.
 * It is a counter in the hub, which a thread of its own keeps raising, so that a slow disk or a
 * large symbol file does not stop it.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct heartbeat;

/** Keep adding to a word of shared memory. */
struct error *heartbeat_start(uint32_t *word, struct heartbeat **out);
void heartbeat_stop(struct heartbeat *heartbeat);

/** Call this in each poll. The heartbeat stops if a recorder hangs for ten seconds. */
void heartbeat_note_progress(struct heartbeat *heartbeat);
