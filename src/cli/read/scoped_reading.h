/* A reading that is limited to a scope: a range of time, and some processes or threads. */
#pragma once

#include "analysis/reports/report.h"
#include "cli/read/reading.h"

/** The caller sets the paths of `traces`. The rest start zeroed. */
struct scoped_reading {
	struct ctf_reader_options traces;
	struct reading reading;
	struct time_point begin, end;
	struct report_scope scope; /* its times are set when the traces are opened */
};

void scoped_reading_fini(struct scoped_reading *input);

/** --begin, --end, --pid and --tid, for INCLUDE_FOR() a `struct scoped_reading`. */
extern const struct option_row scope_options[];

/** As reading_open() and reading_open_facts(), and set the times of the scope. */
struct error *scoped_reading_open(struct scoped_reading *input);
struct error *scoped_reading_open_facts(struct scoped_reading *input);

/** Open the traces, and give an observer the facts of the scope. */
struct error *scoped_reading_run(struct scoped_reading *input, struct model_observer observer);

/** Write the footnotes to `text`, unless it is NULL. Stderr gets the notes that the user would not
 * see there. */
void tell_notes(const note_vector *notes, struct sink *text);
