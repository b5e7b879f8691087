/* Measures any number of metrics in one pass over a trace, by running the reports they need. */
#pragma once

#include "analysis/compare/measured_run.h"

typedef VECTOR(struct metric) metric_vector;

struct survey;

/** Before the reader is opened. The metrics and the scope must outlive it. */
NEVER_NULL struct survey *survey_new(const metric_vector *metrics, const struct report_scope *scope,
				     struct model *model);
void survey_free(struct survey *survey);
DEFINE_AUTO(survey_free, struct survey *)

/** After model_finish(): add a measurement for each metric. They do not need the model. */
void survey_finish(struct survey *survey, struct run *run);
