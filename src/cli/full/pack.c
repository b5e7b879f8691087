#include "analysis/pack/pack.h"
#include "base/format/units.h"
#include "base/os/signals.h"
#include "cli/command.h"
#include "cli/read/reading.h"
#include "print/fields_text.h"

static const char usage[] =
	"Usage: tracelight pack [OPTIONS] -o FILE.tar.zst TRACE\n"
	"\n"
	"Puts a trace in one file, for someone else. 'tar xf' unpacks it to an ordinary trace, which\n"
	"has the names of its functions, threads and files wherever it is opened.\n"
	"\n"
	"  tracelight pack --begin 15:38:03 --end 15:38:04 --with-source -o slow.tar.zst run\n"
	"\n"
	"  -o, --output FILE  the file to write\n"
	"  -b, --begin TIME   from then on; TIME is [YYYY-MM-DD ]hh:mm[:ss[.nnnnnnnnn]], or seconds\n"
	"  -e, --end TIME     until then\n"
	"      --with-source  add the source files that its stacks name, and list them\n"
	"      --span NAME=BEGIN..END[/FIELD]\n"
	"                     store this rule with it, so that its readers see these spans\n"
	"\n"
	"Exit status: 0; 3 if a part could not be read; 1 if nothing was written; 2 for wrong usage.\n";

static volatile sig_atomic_t is_cancelled;

static void cancel(const siginfo_t *info)
{
	is_cancelled = info->si_signo;
}

static void warn(const char *message)
{
	notice("warning: %s", message);
}

static bool is_named_as_pack(const char *path)
{
	size_t length = strlen(path), suffix_length = strlen(PACK_SUFFIX);
	return length >= suffix_length &&
	       strcasecmp(path + length - suffix_length, PACK_SUFFIX) == 0;
}

static struct error *parse_options(int argc, char **argv, struct pack_options *options,
				   struct reading *rules, bool *wants_help)
{
	static const struct option names[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "begin", required_argument, NULL, 'b' },
		{ "end", required_argument, NULL, 'e' },
		{ "with-source", no_argument, NULL, 's' },
		{ "span", required_argument, NULL, 'r' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	for (int option = 0; option != -1;) {
		TRY(option_next(argc, argv, ":o:b:e:h", names, &option));
		if (option == 'b' || option == 'e')
			TRY(time_point_parse(optarg,
					     option == 'b' ? &options->begin : &options->end));
		if (option == 'r')
			TRY(reading_add_rule(rules, optarg));
		options->output_path = option == 'o' ? optarg : options->output_path;
		options->with_source |= option == 's';
		*wants_help |= option == 'h';
	}
	options->trace_path = argv[optind];
	if (*wants_help)
		return NULL;
	if (!options->output_path || !is_named_as_pack(options->output_path))
		return error_new(ERROR_USAGE, "name the file to write with -o FILE.tar.zst");
	return argc - optind == 1 ? NULL : error_new(ERROR_USAGE, "name one trace's folder");
}

static void print_summary(struct sink *out, const struct pack_options *options,
			  const struct pack_summary *summary)
{
	sink_printf(out, "Packed %s event%s into %s (%s), which unpacks to %s/.\n",
		    format_count(summary->events).text, summary->events == 1 ? "" : "s",
		    options->output_path, format_size(summary->bytes).text, summary->top_folder);
	sink_put(out, summary->sources.count ? "It includes these source files:\n"
					     : "It includes no source files.\n");
	vector_foreach(file, &summary->sources) {
		sink_put(out, "  ");
		put_plain_string(out, *file);
		sink_put(out, "\n");
	}
	if (summary->absent_sources)
		sink_printf(out, "Left out, as not on this machine or not source: %zu.\n",
			    summary->absent_sources);
}

static void summary_release(struct pack_summary *summary)
{
	vector_fini(&summary->sources);
}

struct error *cmd_pack(int argc, char **argv, int *status)
{
	AUTO_READING struct reading reading = { 0 }; // for its rules
	struct pack_options options = { .rules = &reading.rules,
					.is_cancelled = &is_cancelled,
					.warn = warn };
	bool wants_help = false;
	TRY(parse_options(argc, argv, &options, &reading, &wants_help));
	if (wants_help) {
		fputs(usage, stdout);
		return NULL;
	}
	// So that what is half made is removed.
	signals_catch(SIGNALS_FATAL, cancel);
	AUTO(arena_free) struct arena *arena = arena_new();
	__attribute__((cleanup(summary_release))) struct pack_summary summary = { 0 };
	TRY(pack_write(arena, &options, &summary));
	AUTO_SINK struct sink out = sink_over(STDOUT_FILENO);
	print_summary(&out, &options, &summary);
	*status = summary.is_damaged ? EXIT_READ_IN_PART : 0;
	return sink_finish(&out, "standard output");
}
