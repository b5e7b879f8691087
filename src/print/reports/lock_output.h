/* `report locks` */
#pragma once

#include "analysis/reports/lock_report.h"
#include "base/format/sink.h"

void lock_report_print(struct sink *sink, const struct lock_report *report);
void lock_report_print_json(struct sink *sink, const struct lock_report *report);
