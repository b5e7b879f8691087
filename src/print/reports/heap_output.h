/* The output of `report heap`: memory by the stack that allocated it. Printing sorts the rows. */
#pragma once

#include "analysis/reports/heap_report.h"
#include "base/format/sink.h"

void heap_report_print(struct sink *sink, struct heap_report *report);
void heap_report_print_json(struct sink *sink, struct heap_report *report);
