/* A trace's coverage, for people and for programs. */
#pragma once

#include "base/format/json_writer.h"
#include "trace/gaps.h"

/** The lines of a summary: what was on, and what was left out or missed. */
void coverage_print(struct sink *sink, struct trace_coverage *all);

/** The member `coverage` of a summary. */
void json_put_coverage(struct json_writer *json, const struct trace_coverage *all);

/** Under a table, so that text which is saved or pasted keeps them. `label` may be NULL. */
void gaps_print(struct sink *sink, const char *label, const string_vector *gaps);
