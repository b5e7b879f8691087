/* Writes the events of traces in one of several formats, for `print` and `lttv`. */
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

struct error *print_run(const struct print_options *options, int *status);
