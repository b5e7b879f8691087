/* The output of `report spans` and `report syscalls`: how long each took, by name. */
#pragma once

#include "analysis/reports/span_report.h"
#include "base/format/sink.h"

void span_report_print(struct sink *sink, const struct span_report *report);

/** One array, with an object a line. */
void span_report_print_json(struct sink *sink, const struct span_report *report);
