/*
 * A measurer turns a trace into a measured run. It measures any number of metrics in one pass, by
 * running the reports that they need as observers of one model.
 */
#pragma once

#include "analysis/compare/measured_run.h"

typedef VECTOR(struct metric) metric_vector;

struct measurer;

/** Call it before the reader is opened. The metrics and the scope must outlive it. */
NEVER_NULL struct measurer *measurer_new(const metric_vector *metrics,
					 const struct report_scope *scope,
					 struct trace_set *traces);

/** Read the facts that the metrics need. */
struct error *measurer_read(struct measurer *measurer);
void measurer_free(struct measurer *measurer);
DEFINE_AUTO(measurer_free, struct measurer *)

/**
 * After model_finish(), add a measurement of each metric to the run, which can outlive the model.
 */
void measurer_finish(struct measurer *measurer, struct measured_run *run);
