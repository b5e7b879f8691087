/* A recording keeps its instruments' definitions, which readers draw by and never run. */
#pragma once

#include "trace/instruments/dtracelet.h"

#define STORED_INSTRUMENT_LIMIT 64

/** `recording` is the folder that `record` made. */
struct error *stored_instruments_save(const char *recording, const dtracelet_vector *instruments);

/**
 * Add those of a recording, which may be NULL, by id. They come without their validation, script
 * and collector, so nothing can run them; `bytes` still has the whole file, to show. What cannot
 * be read is described in `problems`. All but the vectors is in the arena.
 */
void stored_instruments_load(struct arena *arena, const char *recording, dtracelet_vector *out,
			     string_vector *problems);
