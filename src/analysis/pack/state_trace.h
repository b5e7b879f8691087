/*
 * A pack that starts in the middle of a trace lacks the events that named its threads, files and
 * libraries, and its reader lacks the binaries. The state trace supplies both. It is a small extra
 * trace in the pack, with a state dump of one host in LTTng's events, and the symbols of addresses.
 */
#pragma once

#include "analysis/model/model.h"

struct state_trace;

/**
 * All its events are at `time_ns`, on the clock of `stream`. The first event creates the folder.
 */
NEVER_NULL struct state_trace *state_trace_new(const char *folder, const struct ctf_stream *stream,
					       int64_t time_ns);
void state_trace_free(struct state_trace *state);

/** Add a thread. The first of a process also adds its open files and loaded code. */
void state_trace_add_thread(struct state_trace *state, const struct thread *thread);

/** Add the symbol of a place, which must have a function. Repeats are dropped. */
void state_trace_add_symbol(struct state_trace *state, const struct code_place *place,
			    bool is_return_address);

struct error *state_trace_finish(struct state_trace *state);
