/* The output of `report io`: time spent reading and writing, by file and by stack. */
#pragma once

#include "analysis/reports/io_report.h"
#include "base/format/sink.h"

void io_report_print(struct sink *sink, const struct io_report *report);
void io_report_print_json(struct sink *sink, const struct io_report *report);
