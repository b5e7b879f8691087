/* The output of `why`: where the time of one span went, as a tree of parts. */
#pragma once

#include "analysis/why/why.h"
#include "base/format/json_writer.h"

void why_print(struct sink *sink, const struct why *why);
void why_print_json(struct sink *sink, const struct why *why);
void json_put_why(struct json_writer *json, const char *key, const struct why *why);
