/* What `record` was asked for, and the channels and rules that it comes to. */
#pragma once

#include "session/run.h"

struct record_options {
	struct session_config *session;
	struct channel buffers; /* what both domains' channels are made from */
	string_vector tracepoints, kernel_events, syscalls;
	const char *filter;
	size_t span_count;
	bool wants_all, wants_functions, wants_list, wants_help;
	struct run run;
};

/** Fill in the session. For --functions, also sets LD_PRELOAD for the command to inherit. */
struct error *record_add_channels(struct record_options *options);
