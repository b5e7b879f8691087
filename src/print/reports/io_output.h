#pragma once

#include "analysis/reports/io_report.h"
#include "base/format/sink.h"

void io_report_print(struct sink *sink, const struct io_report *report);
void io_report_print_json(struct sink *sink, const struct io_report *report);
