/* What `report` and `export` share: the options that choose a part of a trace, and reading it. */
#pragma once

#include "analysis/reports/report_scope.h"
#include "cli/read/reading.h"

#include <getopt.h>

// clang-format off
#define SCOPE_OPTIONS \
	{ "begin", required_argument, NULL, 'b' }, { "end", required_argument, NULL, 'e' }, \
	{ "pid", required_argument, NULL, 'p' }, { "tid", required_argument, NULL, 't' }
// clang-format on

#define SCOPE_OPTIONS_HELP                                                              \
	"  -b, --begin TIME  TIME is [YYYY-MM-DD ]hh:mm[:ss[.nnnnnnnnn]], or seconds\n" \
	"  -e, --end TIME\n"                                                            \
	"      --pid LIST    only these processes\n"                                    \
	"      --tid LIST    only these threads\n"

/** Zero it, set the paths of `traces`, and add a model to `reading`. */
struct scoped_reading {
	struct ctf_reader_options traces;
	struct reading reading;
	struct time_point begin, end;
	struct report_scope scope; /* its times are set when the traces are opened */
	uint64_t events;
};

void scoped_reading_fini(struct scoped_reading *input);

/** Any but SCOPE_OPTIONS is ignored. */
struct error *scoped_reading_take_option(struct scoped_reading *input, int option,
					 const char *text);

/** Open the traces, and set the times of the scope. */
struct error *scoped_reading_open(struct scoped_reading *input);

/** Open the traces, give the model every event, and finish it. */
struct error *scoped_reading_run(struct scoped_reading *input);

/** `has_any` is whether the trace has some of the topic outside the scope. */
void scoped_reading_say_why_empty(struct scoped_reading *input, bool has_any, enum topic topic);
