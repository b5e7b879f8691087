#include "base/shell.h"
#include "base/units.h"
#include "cli/command.h"
#include "session/run.h"

#include <ctype.h>
#include <time.h>

static const char help[] =
	"Usage: tracelight record [OPTIONS] [--] COMMAND [ARGUMENT...]\n"
	"\n"
	"Run a command and record it and its children. With nothing named to record, that is every\n"
	"tracepoint and, where allowed, every system call. Exits with the command's status.\n"
	"\n"
	"  -o, --output DIR        Where the trace goes: a new or empty folder\n"
	"  -e, --event PATTERN     Record the tracepoints that match; * matches anything\n"
	"      --syscalls[=LIST]   Record system calls: all, or those that match\n"
	"  -t, --context NAME      Add a context beside vpid, vtid and procname\n"
	"      --duration TIME     Stop after this long (500ms, 10s, 2m), and end the command\n"
	"      --subbuf-size SIZE  The size of a sub-buffer, which limits an event's (512k)\n"
	"      --num-subbuf N      How many sub-buffers each CPU has (64)\n"
	"      --blocking          Make tracepoints wait for room rather than drop events\n"
	"\n"
	"-e, -t and --syscalls can be repeated, and take lists with commas.\n"
	"\n"
	"  tracelight record -o run1 -e 'http:*' --syscalls=read,write -- ./server --port 8080\n";

enum {
	OPTION_SYSCALLS = 256,
	OPTION_DURATION,
	OPTION_SUBBUF_SIZE,
	OPTION_NUM_SUBBUF,
	OPTION_BLOCKING,
};

static const struct option option_names[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "event", required_argument, NULL, 'e' },
	{ "context", required_argument, NULL, 't' },
	{ "syscalls", optional_argument, NULL, OPTION_SYSCALLS },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "subbuf-size", required_argument, NULL, OPTION_SUBBUF_SIZE },
	{ "num-subbuf", required_argument, NULL, OPTION_NUM_SUBBUF },
	{ "blocking", no_argument, NULL, OPTION_BLOCKING },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct record_options {
	struct arena *arena;
	struct recording_settings settings;
	struct run run;
	bool wants_help;
};

static void record_options_fini(struct record_options *options)
{
	if (options->run.recorder)
		recorder_close(options->run.recorder);
	vector_fini(&options->settings.tracepoints);
	vector_fini(&options->settings.syscalls);
	vector_fini(&options->settings.channel.contexts);
	arena_free(options->arena);
}

static struct error *add_list(struct arena *arena, string_vector *items, const char *option,
			      const char *list)
{
	size_t count_before = items->count;
	for (char *rest = arena_strdup(arena, list), *item; (item = strsep(&rest, ","));) {
		item += strspn(item, " \t\r\n");
		for (char *end = strchr(item, '\0'); end > item && isspace((unsigned char)end[-1]);)
			*--end = '\0';
		if (*item)
			vector_push(items, item);
	}
	return items->count > count_before ? NULL
					   : error_new(ERROR_USAGE, "%s names nothing", option);
}

static struct error *positive(const char *option, struct error *parse_error, const uint64_t *value)
{
	if (parse_error)
		return error_wrap(parse_error, "%s", option);
	return *value ? NULL : error_new(ERROR_USAGE, "%s cannot be 0", option);
}

static struct error *take_option(struct record_options *options, int option)
{
	struct recording_settings *settings = &options->settings;
	struct channel_settings *channel = &settings->channel;
	uint64_t *duration_ns = &options->run.duration_ns;
	switch (option) {
	case 'o':
		settings->path = optarg;
		return *optarg ? NULL : error_new(ERROR_USAGE, "-o names nothing");
	case 'e':
		return add_list(options->arena, &settings->tracepoints, "-e", optarg);
	case 't':
		return add_list(options->arena, &channel->contexts, "-t", optarg);
	case OPTION_SYSCALLS:
		return add_list(options->arena, &settings->syscalls, "--syscalls", optarg ?: "*");
	case OPTION_DURATION:
		return positive("--duration", parse_duration(optarg, duration_ns), duration_ns);
	case OPTION_SUBBUF_SIZE:
		return positive("--subbuf-size", parse_size(optarg, &channel->subbuf_size),
				&channel->subbuf_size);
	case OPTION_NUM_SUBBUF:
		return positive("--num-subbuf", parse_count(optarg, &channel->subbuf_count),
				&channel->subbuf_count);
	case OPTION_BLOCKING:
		channel->is_blocking = true;
		return NULL;
	default:
		options->wants_help = true;
		return NULL;
	}
}

static const char *default_path(struct arena *arena, const char *program)
{
	char date[32];
	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime(&(time_t){ time(NULL) }));
	const char *first = arena_printf(arena, "trace-%.64s-%s", basename(program), date),
		   *path = first;
	for (int copy = 2; access(path, F_OK) == 0; copy++)
		path = arena_printf(arena, "%s-%d", first, copy);
	return path;
}

static struct error *parse_options(struct record_options *options, int argc, char **argv)
{
	struct recording_settings *settings = &options->settings;
	TRY(add_list(options->arena, &settings->channel.contexts, "-t", "vpid,vtid,procname"));
	for (int option;;) {
		TRY(option_next(argc, argv, "+:o:e:t:h", option_names, &option));
		if (option < 0)
			break;
		TRY(take_option(options, option));
	}
	if (options->wants_help)
		return NULL;
	if (optind == argc)
		return error_new(ERROR_USAGE, "no command to record");

	options->run.command = argv + optind;
	settings->path = settings->path ?: default_path(options->arena, argv[optind]);
	settings->is_default = !settings->tracepoints.count && !settings->syscalls.count;
	if (settings->is_default) {
		vector_push(&settings->tracepoints, "*");
		vector_push(&settings->syscalls, "*");
	}
	return NULL;
}

static void summarize(const struct record_options *options)
{
	const char *path = options->settings.path;
	struct drain_totals totals = recorder_totals(options->run.recorder);
	vector_foreach(warning, recorder_warnings(options->run.recorder))
		notice("%s", *warning);
	if (!totals.events && !totals.lost) {
		notice("recorded no events: the trace in %s is empty", path);
		return;
	}
	notice("recorded %s event%s (%s) in %s, %s lost", format_count(totals.events).text,
	       totals.events == 1 ? "" : "s", format_size(totals.bytes).text, path,
	       totals.lost ? format_count(totals.lost).text : "none");
	if (totals.lost)
		notice("to lose fewer, raise --num-subbuf (--subbuf-size for large events), or use --blocking");
	notice("next: tracelight print %s", shell_word(options->arena, path));
}

struct error *cmd_record(int argc, char **argv, int *status)
{
	__attribute__((cleanup(record_options_fini))) struct record_options options = {
		.arena = arena_new(),
		.settings.notify = notice,
	};
	TRY(parse_options(&options, argc, argv));
	if (options.wants_help) {
		fputs(help, stdout);
		return NULL;
	}

	struct error *err = run_recorded(&options.settings, &options.run);
	if (options.run.recorder && access(options.settings.path, F_OK) == 0)
		summarize(&options);
	if (!err || !options.run.recorder)
		*status = options.run.status;
	return err;
}
