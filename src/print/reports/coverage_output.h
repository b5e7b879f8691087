/* The output of a trace's coverage: which sources of events were on, and what they missed. */
#pragma once

#include "base/format/json_writer.h"
#include "trace/gaps.h"

/** The lines of a summary: what was on, and what was left out or missed. */
void coverage_print(struct sink *sink, struct trace_coverage *all);

/** The member `coverage` of a summary. */
void json_put_coverage(struct json_writer *json, const struct trace_coverage *all);
