/* The answer of `tracelight why`. */
#pragma once

#include "analysis/why/why.h"
#include "base/format/sink.h"

void why_print(struct sink *sink, const struct why *why);
void why_print_json(struct sink *sink, const struct why *why);

/** "blocked in fsync on /var/log/a", with control bytes escaped. To be freed. */
NEVER_NULL char *why_part_text(const struct why *why, const struct why_part *part);

/** "log_lock", or its address. To be freed. */
NEVER_NULL char *why_lock_name(const struct why *why, const struct why_part *part);

/** What the trace lacks: a word for programs, and a few for people. */
extern const struct why_gap_words {
	const char *name, *text;
} why_gaps[GAP_COUNT];

/** It captures all that can be lacking. */
#define WHY_RECORD_COMMAND "sudo tracelight record -i default -i locks -i off-cpu -- COMMAND"

/** Sentences on what makes the answer doubtful. They live as long as it. */
void why_list_notes(const struct why *why, string_vector *notes);
