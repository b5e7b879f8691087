/* A trace, or a stretch of it, as one file that needs nothing else from this machine. */
#pragma once

#include "analysis/model/spans/span_rule.h"
#include "analysis/pack/tarball.h"
#include "base/arena.h"
#include "trace/time_range.h"

#define PACK_SUFFIX ".tar.zst"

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

/** The output appears whole or not at all. */
struct error *pack_write(struct arena *arena, const struct pack_options *options,
			 struct pack_summary *summary);
