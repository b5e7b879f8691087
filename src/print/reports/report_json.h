/* Reports for programs: each is one array, with an object a line. */
#pragma once

#include "model/sched_report.h"
#include "model/span_report.h"
#include "output/sink.h"

void span_report_print_json(struct sink *sink, const struct span_report *report);
void sched_report_print_json(struct sink *sink, const struct sched_report *report);
