/* The output of `info`: a trace's summary, and the key to its printed lines. */
#pragma once

#include "analysis/reports/summary.h"
#include "base/format/sink.h"

void summary_print(struct sink *sink, const struct summary *summary,
		   const struct loss_totals *loss);
void summary_print_json(struct sink *sink, const struct summary *summary,
			const struct loss_totals *loss, const string_vector *warnings);

/** What each column of a printed line means, and each context and field of the events counted. */
void summary_explain(struct sink *sink, const struct summary *summary);
