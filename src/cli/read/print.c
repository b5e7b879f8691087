/* `tracelight print`, whose command line is also babeltrace2's. printer.c does the writing. */
#include "cli/read/printer.h"
#include "cli/read/reading.h"

struct print_job {
	struct print_options options;
	bool has_names, has_fields;
	unsigned input_format;
};

static const struct choice formats[] = {
	{ "babeltrace", "babeltrace2's text (the default)", .number = PRINT_TEXT },
	{ "lttv", "LTTV's text dump", .number = PRINT_LTTV },
	{ "json", "One object a line", .number = PRINT_JSON },
	{ "csv", "Comma-separated values", .number = PRINT_CSV },
	{ 0 },
};

static const struct choice output_formats[] = {
	{ "text", "The events", .number = PRINT_TEXT },
	{ "dummy", "Decode them, and write nothing", .number = PRINT_DUMMY },
	{ "ctf-metadata", "The trace's metadata", .number = PRINT_METADATA },
	{ 0 },
};

static const struct choice input_formats[] = { { .name = "ctf" }, { 0 } };

static const struct choice colors[] = {
	{ "auto", .number = COLOR_AUTO },
	{ "never", .number = COLOR_NEVER },
	{ "always", .number = COLOR_ALWAYS },
	{ 0 },
};

static const struct choice name_kinds[] = {
	{ "payload", .number = PRETTY_NAME_PAYLOAD },
	{ "arg", .number = PRETTY_NAME_PAYLOAD },
	{ "args", .number = PRETTY_NAME_PAYLOAD },
	{ "context", .number = PRETTY_NAME_CONTEXT },
	{ "ctx", .number = PRETTY_NAME_CONTEXT },
	{ "scope", .number = PRETTY_NAME_SCOPE },
	{ "header", .number = PRETTY_NAME_HEADER },
	{ "all", .number = ~0U },
	{ "none", .number = 0 },
	{ 0 },
};

static const struct choice field_kinds[] = {
	{ "trace", .number = PRETTY_TRACE },
	{ "trace:hostname", .number = PRETTY_HOSTNAME },
	{ "trace:domain", .number = PRETTY_DOMAIN },
	{ "trace:procname", .number = PRETTY_PROCNAME },
	{ "trace:vpid", .number = PRETTY_VPID },
	{ "loglevel", .number = PRETTY_LOG_LEVEL },
	{ "emf", .number = PRETTY_EMF },
	{ "all", .number = ~0U },
	{ 0 },
};

/* The first use of -n or -f replaces the default, and later ones add to it. */
static struct error *take_bits(const struct option_use *use)
{
	struct print_job *job = use->to;
	bool is_names = use->row->choices == name_kinds;
	bool *was_given = is_names ? &job->has_names : &job->has_fields;
	unsigned *bits = is_names ? &job->options.pretty.names : &job->options.pretty.fields;
	*bits = *was_given ? *bits : 0;
	*was_given = true;
	for (char *rest = arena_strdup(use->line->arena, use->text), *item;
	     (item = strsep(&rest, ", "));) {
		unsigned bit = 0;
		if (*item)
			TRY(option_choose(use, item, &bit));
		*bits |= bit;
	}
	return NULL;
}

static struct error *take_filter(const struct option_use *use)
{
	if (*(const char **)use->to)
		return error_new(ERROR_USAGE,
				 "give --filter once, and join conditions with && or ||");
	return take_text(use);
}

static struct error *take_range(const struct option_use *use)
{
	struct print_options *options = use->to;
	return time_range_parse(use->text, &options->begin, &options->end);
}

static struct error *take_version(const struct option_use *use)
{
	puts("tracelight " TRACELIGHT_VERSION);
	return command_answered(use->line);
}

#define OPTIONS_TYPE struct print_job
static const struct option_row rows[] = {
	HEADING("Which events:"),
	{ "event", 0, "PATTERN", "By name; * is a wildcard; may be repeated", TO(options.events) },
	{ "filter", 0, "EXPR", "By value, such as 'size > 4096 && $ctx.procname == \"db*\"'",
	  TO_WITH(options.filter, take_filter) },
	{ "begin", 'b', "TIME", "From then on; " TIME_HELP, TO(options.begin) },
	{ "end", 'e', "TIME", "Until then", TO(options.end) },
	{ "timerange", 't', "BEGIN,END", "Both at once", TO_WITH(options, take_range) },
	{ "stream-intersection", 0, NULL, "Only while all the streams of a trace run",
	  TO(options.reader.stream_intersection) },
	{ "follow", 0, NULL, "Go on as the trace grows, until its recording ends",
	  TO(options.reader.follow) },

	HEADING("Output:"),
	{ "format", 0, "FORMAT", "How to write the events", TO(options.format),
	  .choices = formats },
	{ "durations", 0, NULL, "End each exit line with how long its call or span took",
	  TO(options.annotations.durations) },
	{ "span", 0, SPAN_RULE, "Time these spans too: nested by thread, or matched by FIELD",
	  TO(options.spans) },
	{ "debug-info", 0, NULL, "Add the function and line of each function event and ip context",
	  TO(options.annotations.debug_info) },
	{ "output-format", 'o', "KIND", "What to write", TO(options.format),
	  .choices = output_formats },
	{ "checksum", 0, NULL, "With -o dummy: write the count of events and a sum of all values",
	  TO(options.checksum) },
	{ "output", 'w', "FILE", "Instead of standard output", TO(options.output_path),
	  .completes = COMPLETE_FILES },
	{ "names", 'n', "LIST", "Which names to show", .take = take_bits, .choices = name_kinds },
	{ "fields", 'f', "LIST", "What goes before the event's name", .take = take_bits,
	  .choices = field_kinds },
	{ "color", 0, "WHEN", "When to use colour", TO(options.color), .choices = colors },

	HEADING("Time:"),
	{ "clock-seconds", 0, NULL, "As seconds from the clock's origin",
	  TO(options.pretty.time.seconds) },
	{ "clock-cycles", 0, NULL, "As the clock's raw value", TO(options.pretty.time.cycles) },
	{ "clock-date", 0, NULL, "With the date", TO(options.pretty.time.date) },
	{ "clock-gmt", 0, NULL, "In UTC, for TIME too", TO(options.pretty.time.utc) },
	{ "no-delta", 0, NULL, "Without the gap since the previous line",
	  TO(options.pretty.no_delta) },
	{ "clock-offset", 0, "SECONDS", "Shifted by this much", TO(options.reader.clock_offset_s) },
	{ "clock-offset-ns", 0, "NS", "The same, in nanoseconds",
	  TO(options.reader.clock_offset_ns) },
	{ "clock-force-correlate", 0, NULL, "Take all clocks to count from the Unix epoch",
	  TO(options.reader.force_correlate) },

	{ "input-format", 'i', "FORMAT", TO(input_format), .choices = input_formats },
	{ "version", 'V', .take = take_version },
	{ 0 },
};

/* `convert` is what babeltrace2 does by default. Its other commands work on its plugin graph. */
static struct error *skip_babeltrace_command(struct ctf_reader_options *traces)
{
	const char *first = traces->paths[0];
	if (!first || access(first, F_OK) == 0)
		return NULL;
	if (is_one_of(first, "run query list-plugins help"))
		return error_new(ERROR_USAGE, "babeltrace2's command '%s' is not supported", first);
	if (strcmp(first, "convert") == 0) {
		traces->paths++;
		traces->path_count--;
	}
	return NULL;
}

static void print_job_fini(struct print_job *job)
{
	vector_fini(&job->options.events);
	vector_fini(&job->options.spans);
}

static struct error *run(struct command_line *line)
{
	AUTO_FINI(print_job) job = { .options.pretty = { .names = PRETTY_DEFAULT_NAMES,
							 .fields = PRETTY_DEFAULT_FIELDS } };
	struct print_options *options = &job.options;
	TRY(options_parse(line, &job));
	options->annotations.durations |= options->spans.count > 0;
	if (options->checksum && options->format != PRINT_DUMMY)
		return error_new(ERROR_USAGE, "--checksum goes with -o dummy");
	bool has_lines = options->format == PRINT_TEXT || options->format == PRINT_LTTV ||
			 options->format == PRINT_JSON;
	if (!has_lines && (options->annotations.durations || options->annotations.debug_info))
		return error_new(
			ERROR_USAGE,
			"--durations, --span and --debug-info go with the formats babeltrace, lttv and json");
	if (options->reader.follow && options->reader.stream_intersection)
		return error_new(ERROR_USAGE,
				 "--stream-intersection needs a finished trace, so not --follow");

	options->reader.paths = line->operands;
	options->reader.path_count = line->operand_count;
	TRY(skip_babeltrace_command(&options->reader));
	return print_run(options, &line->status);
}

const struct command print_command = {
	.name = "print",
	.link = "babeltrace2",
	.summary = "Write traces as text, JSON or CSV",
	.usage = "[OPTIONS] TRACE...",
	.about =
		"Write the events of the CTF traces in these folders, in time order, as babeltrace2 does.",
	.examples = "tracelight print --event 'http:*' --filter 'status >= 500' run1\n"
		    "tracelight print --follow --format json run1",
	.exit_status = READING_EXIT_STATUS,
	.options = rows,
	.completes = COMPLETE_TRACES,
	.run = run,
};
