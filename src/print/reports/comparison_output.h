/* The output of `diff` and `check`. In JSON each is one array, with an object a line. */
#pragma once

#include "analysis/compare/check.h"
#include "analysis/compare/diff.h"
#include "base/format/sink.h"

typedef VECTOR(struct finding) finding_vector;

void diff_print(struct sink *sink, const struct diff *diff);
void json_put_diff(struct json_writer *json, const char *key, const struct diff *diff);

void findings_print(struct sink *sink, const finding_vector *findings);
void findings_print_json(struct sink *sink, const finding_vector *findings);
