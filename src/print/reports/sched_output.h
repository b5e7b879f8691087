/* Reports for programs: each is one array, with an object a line. */
#pragma once

#include "analysis/reports/sched_report.h"
#include "analysis/reports/span_report.h"
#include "base/format/sink.h"

void span_report_print_json(struct sink *sink, const struct span_report *report);
void sched_report_print_json(struct sink *sink, const struct sched_report *report);
