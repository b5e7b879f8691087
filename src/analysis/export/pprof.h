/* The export of a CPU profile to pprof's format, which is profile.proto in gzip. */
#pragma once

#include "analysis/reports/cpu_report.h"
#include "base/format/sink.h"

/** The report must be finished. The times are those that it covers. */
void pprof_write(struct sink *sink, const struct cpu_report *report, int64_t begin_ns,
		 int64_t end_ns);
