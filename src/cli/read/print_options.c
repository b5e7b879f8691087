#include "cli/read/print_options.h"

#include "cli/command.h"

#include <errno.h>

static const char usage[] =
	"Usage: tracelight print [OPTIONS] TRACE...\n"
	"\n"
	"Write the events of the CTF traces in these folders, in time order, as babeltrace2 does.\n"
	"\n"
	"Which events:\n"
	"      --event PATTERN        by name; * is a wildcard; may be repeated\n"
	"      --filter EXPR          by value, such as 'size > 4096 && $ctx.procname == \"db*\"'\n"
	"  -b, --begin TIME           TIME is [YYYY-MM-DD ]hh:mm[:ss[.nnnnnnnnn]], or seconds\n"
	"  -e, --end TIME\n"
	"  -t, --timerange BEGIN,END\n"
	"      --stream-intersection  only while all the streams of a trace run\n"
	"      --follow               go on as the trace grows, until its recording ends\n"
	"\n"
	"Output:\n"
	"      --format FORMAT        babeltrace (the default), lttv, json (one object a line) or csv\n"
	"      --durations            end each exit line with how long its call or span took\n"
	"      --span NAME=BEGIN..END[/FIELD]\n"
	"                             time these spans too: nested by thread, or matched by FIELD\n"
	"      --debug-info           add the function and line of each function event and ip context\n"
	"  -o, --output-format KIND   text; dummy, to decode and write nothing; or ctf-metadata\n"
	"      --checksum             with -o dummy: write the count of events and a sum of all values\n"
	"  -w, --output FILE          instead of standard output\n"
	"  -n, --names LIST           which names to show: payload, context, scope, header, all, none\n"
	"  -f, --fields LIST          what goes before the event's name: trace, trace:hostname,\n"
	"                             trace:domain, trace:procname, trace:vpid, loglevel, emf, all\n"
	"      --color WHEN           auto, never or always\n"
	"\n"
	"Time:\n"
	"      --clock-seconds        as seconds from the clock's origin\n"
	"      --clock-cycles         as the clock's raw value\n"
	"      --clock-date           with the date\n"
	"      --clock-gmt            in UTC, for TIME too\n"
	"      --no-delta             without the gap since the previous line\n"
	"      --clock-offset SECONDS, --clock-offset-ns NS\n"
	"                             shifted by this much\n"
	"      --clock-force-correlate\n"
	"                             take all clocks to count from the Unix epoch\n"
	"\n"
	"  tracelight print --event 'http:*' --filter 'status >= 500' run1\n"
	"  tracelight print --follow --format json run1\n"
	"\n"
	"Exit status: 0; 3 if a part could not be read; 1 if nothing could; 2 for wrong usage.\n";

enum {
	OPTION_EVENT = 256,
	OPTION_FILTER,
	OPTION_INTERSECTION,
	OPTION_FOLLOW,
	OPTION_FORMAT,
	OPTION_DURATIONS,
	OPTION_SPAN,
	OPTION_DEBUG_INFO,
	OPTION_CHECKSUM,
	OPTION_COLOR,
	OPTION_SECONDS,
	OPTION_CYCLES,
	OPTION_DATE,
	OPTION_GMT,
	OPTION_NO_DELTA,
	OPTION_OFFSET,
	OPTION_OFFSET_NS,
	OPTION_CORRELATE,
};

static const struct option names[] = {
	{ "event", required_argument, NULL, OPTION_EVENT },
	{ "filter", required_argument, NULL, OPTION_FILTER },
	{ "begin", required_argument, NULL, 'b' },
	{ "end", required_argument, NULL, 'e' },
	{ "timerange", required_argument, NULL, 't' },
	{ "stream-intersection", no_argument, NULL, OPTION_INTERSECTION },
	{ "follow", no_argument, NULL, OPTION_FOLLOW },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "durations", no_argument, NULL, OPTION_DURATIONS },
	{ "span", required_argument, NULL, OPTION_SPAN },
	{ "debug-info", no_argument, NULL, OPTION_DEBUG_INFO },
	{ "input-format", required_argument, NULL, 'i' },
	{ "output-format", required_argument, NULL, 'o' },
	{ "checksum", no_argument, NULL, OPTION_CHECKSUM },
	{ "output", required_argument, NULL, 'w' },
	{ "names", required_argument, NULL, 'n' },
	{ "fields", required_argument, NULL, 'f' },
	{ "color", required_argument, NULL, OPTION_COLOR },
	{ "clock-seconds", no_argument, NULL, OPTION_SECONDS },
	{ "clock-cycles", no_argument, NULL, OPTION_CYCLES },
	{ "clock-date", no_argument, NULL, OPTION_DATE },
	{ "clock-gmt", no_argument, NULL, OPTION_GMT },
	{ "no-delta", no_argument, NULL, OPTION_NO_DELTA },
	{ "clock-offset", required_argument, NULL, OPTION_OFFSET },
	{ "clock-offset-ns", required_argument, NULL, OPTION_OFFSET_NS },
	{ "clock-force-correlate", no_argument, NULL, OPTION_CORRELATE },
	{ "version", no_argument, NULL, 'V' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

/* A list of these ends with a zeroed one. */
struct word {
	const char *text;
	unsigned value;
};

static const struct word formats[] = { { "babeltrace", PRINT_TEXT },
				       { "lttv", PRINT_LTTV },
				       { "json", PRINT_JSON },
				       { "csv", PRINT_CSV },
				       { 0 } };
static const struct word output_formats[] = {
	{ "text", PRINT_TEXT }, { "dummy", PRINT_DUMMY }, { "ctf-metadata", PRINT_METADATA }, { 0 }
};
static const struct word input_formats[] = { { "ctf", 0 }, { 0 } };
static const struct word colors[] = {
	{ "auto", COLOR_AUTO }, { "never", COLOR_NEVER }, { "always", COLOR_ALWAYS }, { 0 }
};

static const struct word name_kinds[] = {
	{ "payload", PRETTY_NAME_PAYLOAD },
	{ "arg", PRETTY_NAME_PAYLOAD },
	{ "args", PRETTY_NAME_PAYLOAD },
	{ "context", PRETTY_NAME_CONTEXT },
	{ "ctx", PRETTY_NAME_CONTEXT },
	{ "scope", PRETTY_NAME_SCOPE },
	{ "header", PRETTY_NAME_HEADER },
	{ "all", ~0U },
	{ "none", 0 },
	{ 0 },
};

static const struct word field_kinds[] = {
	{ "trace", PRETTY_TRACE },
	{ "trace:hostname", PRETTY_HOSTNAME },
	{ "trace:domain", PRETTY_DOMAIN },
	{ "trace:procname", PRETTY_PROCNAME },
	{ "trace:vpid", PRETTY_VPID },
	{ "loglevel", PRETTY_LOG_LEVEL },
	{ "emf", PRETTY_EMF },
	{ "all", ~0U },
	{ 0 },
};

static struct error *parse_word(const char *option, const char *text, const struct word *words,
				unsigned *value)
{
	AUTO_TEXT struct text known = { 0 };
	for (const struct word *word = words; word->text; word++) {
		if (strcasecmp(word->text, text) == 0) {
			*value = word->value;
			return NULL;
		}
		text_printf(&known, "%s%s", word == words ? "" : ", ", word->text);
	}
	return error_new(ERROR_USAGE, "%s '%s' is not supported; it takes %s", option, text,
			 known.bytes);
}

/* The first use of the option replaces the default, and later ones add to it. */
static struct error *parse_list(const char *option, const char *text, const struct word *words,
				bool *was_given, unsigned *bits)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = copy;
	*bits = *was_given ? *bits : 0;
	*was_given = true;
	for (const char *item; (item = strsep(&rest, ", "));) {
		unsigned bit = 0;
		if (*item)
			TRY(parse_word(option, item, words, &bit));
		*bits |= bit;
	}
	return NULL;
}

static struct error *parse_offset(const char *option, const char *text, int64_t *offset)
{
	char *end;
	errno = 0;
	*offset = strtoll(text, &end, 10);
	if (errno || end == text || *end)
		return error_new(ERROR_USAGE, "%s takes a whole number, not '%s'", option, text);
	return NULL;
}

struct parser {
	struct print_options *options;
	bool has_names, has_fields;
};

static struct error *apply_value(struct parser *parser, int option, const char *text)
{
	struct print_options *options = parser->options;
	switch (option) {
	case OPTION_EVENT:
		vector_push(&options->events, text);
		return NULL;
	case OPTION_SPAN:
		vector_push(&options->spans, text);
		return NULL;
	case OPTION_FILTER:
		if (options->filter)
			return error_new(ERROR_USAGE,
					 "give --filter once, and join conditions with && or ||");
		options->filter = text;
		return NULL;
	case 'b':
		return time_point_parse(text, &options->begin);
	case 'e':
		return time_point_parse(text, &options->end);
	case 't':
		return time_range_parse(text, &options->begin, &options->end);
	case OPTION_FORMAT:
		return parse_word("--format", text, formats, &options->format);
	case 'o':
		return parse_word("--output-format", text, output_formats, &options->format);
	case 'i':
		return parse_word("--input-format", text, input_formats, &(unsigned){ 0 });
	case OPTION_COLOR:
		return parse_word("--color", text, colors, &options->color);
	case 'n':
		return parse_list("--names", text, name_kinds, &parser->has_names,
				  &options->pretty.names);
	case 'f':
		return parse_list("--fields", text, field_kinds, &parser->has_fields,
				  &options->pretty.fields);
	case OPTION_OFFSET:
		return parse_offset("--clock-offset", text, &options->reader.clock_offset_s);
	case OPTION_OFFSET_NS:
		return parse_offset("--clock-offset-ns", text, &options->reader.clock_offset_ns);
	case 'w':
		options->output_path = text;
		return NULL;
	default:
		return NULL;
	}
}

static void apply_flag(struct print_options *options, int option)
{
	options->reader.stream_intersection |= option == OPTION_INTERSECTION;
	options->reader.follow |= option == OPTION_FOLLOW;
	options->reader.force_correlate |= option == OPTION_CORRELATE;
	options->annotations.durations |= option == OPTION_DURATIONS || option == OPTION_SPAN;
	options->annotations.debug_info |= option == OPTION_DEBUG_INFO;
	options->checksum |= option == OPTION_CHECKSUM;
	options->pretty.time.seconds |= option == OPTION_SECONDS;
	options->pretty.time.cycles |= option == OPTION_CYCLES;
	options->pretty.time.date |= option == OPTION_DATE;
	options->pretty.time.utc |= option == OPTION_GMT;
	options->pretty.no_delta |= option == OPTION_NO_DELTA;
}

/* `convert` is what babeltrace2 does by default. Its other commands work on its plugin graph. */
static struct error *skip_babeltrace_command(char **argv)
{
	static const char *const lacking[] = { "run", "query", "list-plugins", "help" };
	if (!argv[optind] || access(argv[optind], F_OK) == 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(lacking); i++)
		if (strcmp(argv[optind], lacking[i]) == 0)
			return error_new(ERROR_USAGE, "babeltrace2's command '%s' is not supported",
					 lacking[i]);
	optind += strcmp(argv[optind], "convert") == 0;
	return NULL;
}

struct error *print_options_parse(int argc, char **argv, struct print_options *options)
{
	struct parser parser = { .options = options };
	options->pretty.names = PRETTY_DEFAULT_NAMES;
	options->pretty.fields = PRETTY_DEFAULT_FIELDS;
	for (int option = 0; option != -1;) {
		TRY(option_next(argc, argv, ":b:e:t:i:o:w:n:f:Vh", names, &option));
		if (option == 'h' || option == 'V') {
			fputs(option == 'h' ? usage : "tracelight " TRACELIGHT_VERSION "\n",
			      stdout);
			options->is_answered = true;
			return NULL;
		}
		apply_flag(options, option);
		TRY(apply_value(&parser, option, optarg));
	}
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

	TRY(skip_babeltrace_command(argv));
	options->reader.paths = (const char **)argv + optind;
	options->reader.path_count = argc - optind;
	return NULL;
}
