/*
 * What a pack's reader could not otherwise know, as a small trace of its own beside the others: a
 * state dump of one host, with LTTng's names, and the symbols of its addresses.
 */
#pragma once

#include "analysis/model/model.h"

struct state_trace;

/** On the clock of `stream`, with every event at one time. Its folder appears with the first. */
NEVER_NULL struct state_trace *state_trace_new(const char *folder, const struct ctf_stream *stream,
					       int64_t time_ns);
void state_trace_free(struct state_trace *state);

/** With its process's open files and loaded code, if it is the first of that. */
void state_trace_add_thread(struct state_trace *state, const struct thread *thread);

/** One with a function. Repeats are dropped. */
void state_trace_add_symbol(struct state_trace *state, const struct code_place *place,
			    bool is_return_address);

struct error *state_trace_finish(struct state_trace *state);
