/* The output of `report cpu`: time by function as text or JSON, or folded stacks. */
#pragma once

#include "analysis/reports/cpu_report.h"
#include "base/format/sink.h"

void cpu_report_print(struct sink *sink, const struct cpu_report *report);
void cpu_report_print_json(struct sink *sink, const struct cpu_report *report);

/** "main;parse;read 12" for each stack, sorted. Counts are in units of the shortest period. */
void cpu_report_print_folded(struct sink *sink, const struct cpu_report *report);

/** "12.5% of the samples (40) have a truncated stack...", to be freed; NULL if none has. */
char *cpu_report_cut_warning(const struct cpu_report *report);
