/* CPU samples as folded stacks, which flame graph tools read. */
#pragma once

#include "analysis/reports/cpu_report.h"

/** "main;parse;read 12" for each stack, sorted. Counts are in units of the shortest period. */
void folded_write(struct sink *sink, const struct cpu_report *report);
