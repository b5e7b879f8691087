/*
 * Turns a trace into a measured run. Any number of metrics are measured in one reading, by running
 * the reports that they need side by side.
 */
#pragma once

#include "analysis/compare/measured_run.h"

typedef VECTOR(struct metric) metric_vector;

/**
 * Add a run, with a measurement of each metric, for the one path of a set that is open. The run
 * takes over the set's coverage, and can outlive the set.
 */
struct error *measure_run(const metric_vector *metrics, const struct report_scope *scope,
			  struct trace_set *traces, run_vector *runs);

/** Have an error, which may be NULL, say which run it is of. */
struct error *run_failure(struct error *err, const char *path);
