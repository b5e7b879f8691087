/* Measures any number of metrics in one pass over a trace, by running the reports they need. */
#pragma once

#include "analysis/compare/measured_run.h"

typedef VECTOR(struct metric) metric_vector;

struct measurer;

/** Before the reader is opened. The metrics and the scope must outlive it. */
NEVER_NULL struct measurer *measurer_new(const metric_vector *metrics,
					 const struct report_scope *scope, struct model *model);
void measurer_free(struct measurer *measurer);
DEFINE_AUTO(measurer_free, struct measurer *)

/** After model_finish(): add a measurement for each metric. They do not need the model. */
void measurer_finish(struct measurer *measurer, struct measured_run *run);
