/*
 * A recorder's pulse lets programs tell a busy recorder, which is worth waiting for, from a stopped
 * one. It beats on a thread of its own, so that a slow disk or a large symbol file does not stop
 * it.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct pulse;

/** Keep adding to a word of shared memory. */
struct error *pulse_start(uint32_t *word, struct pulse **out);
void pulse_stop(struct pulse *pulse);

/** In each poll. A recorder that hangs for seconds on end counts as stopped. */
void pulse_note_progress(struct pulse *pulse);
