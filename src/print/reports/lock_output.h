/* The output of `report locks`: how long threads waited for each lock, and who held it. */
#pragma once

#include "analysis/reports/lock_report.h"
#include "base/format/sink.h"

void lock_report_print(struct sink *sink, const struct lock_report *report);
void lock_report_print_json(struct sink *sink, const struct lock_report *report);
