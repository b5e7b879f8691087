/* The answer of `tracelight why`. */
#pragma once

#include "model/why/why.h"
#include "output/sink.h"

void why_print(struct sink *sink, const struct why *why);
void why_print_json(struct sink *sink, const struct why *why);

/** "blocked in fsync on /var/log/a", with control bytes escaped. To be freed. */
NEVER_NULL char *why_part_text(const struct why *why, const struct why_part *part);

/** "log_lock", or its address. To be freed. */
NEVER_NULL char *why_lock_name(const struct why *why, const struct why_part *part);

/** What the trace lacks, in a few words. */
const char *why_gap_text(enum why_gap gap);

/** That captures all that is needed. */
const char *why_record_command(const struct why *why);

/** What makes the span's own times doubtful, or NULL. */
const char *why_doubt(const struct why *why);
