/* Reports for people. */
#pragma once

#include "analysis/reports/sched_report.h"
#include "analysis/reports/span_report.h"
#include "base/format/sink.h"

void span_report_print(struct sink *sink, const struct span_report *report);
void sched_report_print(struct sink *sink, const struct sched_report *report);
