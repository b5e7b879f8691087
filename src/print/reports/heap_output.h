/* `report heap`. Both put the report's rows in another order. */
#pragma once

#include "analysis/reports/heap_report.h"
#include "base/format/sink.h"

void heap_report_print(struct sink *sink, struct heap_report *report);
void heap_report_print_json(struct sink *sink, struct heap_report *report);
