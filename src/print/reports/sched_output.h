/* The output of `report sched`: where each thread's time went, and who woke it. */
#pragma once

#include "analysis/reports/sched_report.h"
#include "base/format/sink.h"

void sched_report_print(struct sink *sink, const struct sched_report *report);

/** One array, with an object a line. */
void sched_report_print_json(struct sink *sink, const struct sched_report *report);
