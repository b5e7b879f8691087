/* What `report` and `export` share: the options that choose a part of a trace, and reading it. */
#pragma once

#include "analysis/reports/report_scope.h"
#include "cli/read/reading.h"

/** Zero it, set the paths of `traces`, and add a model to `reading`. */
struct scoped_reading {
	struct ctf_reader_options traces;
	struct reading reading;
	struct time_point begin, end;
	struct report_scope scope; /* its times are set when the traces are opened */
	uint64_t events;
};

void scoped_reading_fini(struct scoped_reading *input);

/** --begin, --end, --pid and --tid, for INCLUDE_FOR() a `struct scoped_reading`. */
extern const struct option_row scope_options[];

/** Open the traces, and set the times of the scope. */
struct error *scoped_reading_open(struct scoped_reading *input);

/** Open the traces, give the model every event, and finish it. */
struct error *scoped_reading_run(struct scoped_reading *input);

/** `has_any` is whether the trace has some of the topic outside the scope. */
void scoped_reading_say_why_empty(struct scoped_reading *input, bool has_any, enum topic topic);
