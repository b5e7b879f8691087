/* A CPU profile in pprof's format: profile.proto, in gzip. */
#pragma once

#include "analysis/reports/cpu_report.h"
#include "base/format/sink.h"

/** Of a finished report, which covers those times. */
void pprof_write(struct sink *sink, const struct cpu_report *report, int64_t begin_ns,
		 int64_t end_ns);
