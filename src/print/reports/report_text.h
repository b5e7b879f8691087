/* Reports for people. */
#pragma once

#include "model/sched_report.h"
#include "model/span_report.h"
#include "output/sink.h"

void span_report_print(struct sink *sink, const struct span_report *report);
void sched_report_print(struct sink *sink, const struct sched_report *report);

/** "ENOENT" for -2. NULL if the result is no known error. */
const char *call_error_name(int64_t result);
