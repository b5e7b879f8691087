/*
 * A pack is a trace, or a range of one, as a single file that can be read on another machine. It
 * carries the symbols and state that the events depend on, and source files if asked.
 */
#pragma once

#include "analysis/model/spans/span_rule.h"
#include "analysis/pack/tarball.h"
#include "base/arena.h"
#include "trace/pack_file.h"
#include "trace/time_range.h"

struct pack_options {
	const char *trace_path;
	const char *output_path; /* ends in PACK_SUFFIX */
	struct time_point begin, end;
	const span_rule_vector *rules; /* to store with it */
	bool with_source;
	const volatile sig_atomic_t *is_cancelled;
	void (*warn)(const char *message);
};

/** Its texts are in the arena that was given. */
struct pack_summary {
	const char *top_folder;
	uint64_t events, bytes;
	bool is_damaged;
	string_vector sources;
	size_t absent_sources;
};

/** Write a pack. The output file appears whole or not at all. */
struct error *pack_write(struct arena *arena, const struct pack_options *options,
			 struct pack_summary *summary);
