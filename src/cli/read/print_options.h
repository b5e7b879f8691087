/* The command line of `tracelight print`, which is also babeltrace2's. */
#pragma once

#include "compat/lttv/dump.h"
#include "print/pretty.h"
#include "print/reports/events/annotator.h"
#include "trace/time_range.h"

enum print_format {
	PRINT_TEXT,
	PRINT_LTTV,
	PRINT_JSON,
	PRINT_CSV,
	PRINT_DUMMY,
	PRINT_METADATA,
};

enum print_color {
	COLOR_AUTO,
	COLOR_NEVER,
	COLOR_ALWAYS,
};

struct print_options {
	bool is_answered; /* --help or --version was, and nothing is left to do */
	struct ctf_reader_options reader;
	struct pretty_options pretty;
	enum print_format format;
	enum print_color color;
	bool checksum;
	const char *output_path;
	struct time_point begin, end;
	string_vector events;
	const char *filter;
	string_vector spans;
	struct annotator_options annotations;
	struct lttv_options lttv;
};

/** `options` starts zeroed, and points into `argv`. Free its `events` and `spans`. */
struct error *print_options_parse(int argc, char **argv, struct print_options *options);

struct error *print_run(const struct print_options *options, int *status);
