#include "analysis/model/spans/span_rule.h"
#include "base/format/shell.h"
#include "base/format/units.h"
#include "base/os/signals.h"
#include "cli/command.h"
#include "cli/record/record_options.h"
#include "inprocess/filter/filter.h"
#include "record/kernel/events/listing.h"
#include "record/remote/host.h"
#include "web/projects/projects.h"

#include <ctype.h>
#include <time.h>

static const char help[] =
	"Usage: tracelight record [OPTIONS] [--] COMMAND [ARGUMENT...]\n"
	"       tracelight record [OPTIONS] -p PID | -a\n"
	"\n"
	"Run a command and record it and its children. With nothing named to record, that is every\n"
	"tracepoint, CPU samples and, where allowed, system calls and scheduling.\n"
	"Exits with the command's status.\n"
	"\n"
	"  -o, --output DIR        Where the trace goes: a new or empty folder\n"
	"  -e, --event PATTERN     Record the tracepoints that match; * matches anything\n"
	"  -k, --kernel PATTERN    Record the kernel's tracepoints that match, or a probe: kprobe:SYMBOL,\n"
	"                          function:SYMBOL, uprobe:PATH:FUNCTION or usdt:PATH:PROVIDER:NAME\n"
	"  -i, --instrument NAME   Use an instrument that 'tracelight instruments' lists, or the one in\n"
	"                          a file; -i default adds what is recorded when nothing is named\n"
	"      --sample-rate HZ    How often the profilers sample a running thread (1000)\n"
	"      --stack-size SIZE   How much of its stack they copy, up to 63k; the rest is cut (16k)\n"
	"      --list              List the kernel's tracepoints and fields (with -k, those that match)\n"
	"      --functions         Record the calls of code built with -finstrument-functions\n"
	"      --span RULE         Keep a rule 'NAME=BEGIN..END[/FIELD]' with the trace, for reports\n"
	"      --syscalls[=LIST]   Record system calls: all, or those that match\n"
	"      --filter EXPR       Keep only the events for which it is true, as in 'size > 4096'\n"
	"  -p, --pid PID           Record a running process and its descendants\n"
	"  -a, --all               Record the whole system\n"
	"  -t, --context NAME      Add a context beside vpid, vtid and procname\n"
	"      --duration TIME     Stop after this long (500ms, 10s, 2m), and end the command\n"
	"      --subbuf-size SIZE  The size of a sub-buffer, which limits an event's (512k)\n"
	"      --num-subbuf N      How many sub-buffers each CPU has (64)\n"
	"      --blocking          Make tracepoints wait for room rather than drop events\n"
	"      --flight-recorder   Keep only the latest events, in memory, and write them at the end\n"
	"      --ui                Show the trace in the browser as it grows, and after, until Ctrl-C;\n"
	"                          --port N and --no-open are as for 'tracelight ui'\n"
	"  -C, --directory DIR     Run the command in this folder\n"
	"      --user NAME         Run the command as this user, with their groups and HOME\n"
	"      --project NAME      Put the trace in this project or, with -o, a link to it\n"
	"      --host HOST         Record on another machine, through ssh, and stream the trace here;\n"
	"                          repeat it for several on one timeline ('local' is this one)\n"
	"      --spool-size SIZE   How much of it may wait there while the link is cut or slow (256M)\n"
	"      --no-stream         Leave the trace there, for 'tracelight host fetch'\n"
	"\n"
	"-e, -k, -i, -t and --syscalls can be repeated, and take lists with commas.\n"
	"\n"
	"  tracelight record -o run1 -e 'http:*' --syscalls=read,write -- ./server --port 8080\n";

enum {
	OPTION_SYSCALLS = 256,
	OPTION_DURATION,
	OPTION_SUBBUF_SIZE,
	OPTION_NUM_SUBBUF,
	OPTION_BLOCKING,
	OPTION_FILTER,
	OPTION_FLIGHT_RECORDER,
	OPTION_FUNCTIONS,
	OPTION_LIST,
	OPTION_SPAN,
	OPTION_SAMPLE_RATE,
	OPTION_STACK_SIZE,
	OPTION_UI,
	OPTION_PORT,
	OPTION_NO_OPEN,
	OPTION_USER,
	OPTION_PROJECT,
	OPTION_HOST,
	OPTION_SPOOL_SIZE,
	OPTION_NO_STREAM,
	OPTION_INTO_SPOOL,
};

static const struct option option_names[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "event", required_argument, NULL, 'e' },
	{ "kernel", required_argument, NULL, 'k' },
	{ "instrument", required_argument, NULL, 'i' },
	{ "filter", required_argument, NULL, OPTION_FILTER },
	{ "pid", required_argument, NULL, 'p' },
	{ "all", no_argument, NULL, 'a' },
	{ "flight-recorder", no_argument, NULL, OPTION_FLIGHT_RECORDER },
	{ "context", required_argument, NULL, 't' },
	{ "syscalls", optional_argument, NULL, OPTION_SYSCALLS },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "subbuf-size", required_argument, NULL, OPTION_SUBBUF_SIZE },
	{ "num-subbuf", required_argument, NULL, OPTION_NUM_SUBBUF },
	{ "blocking", no_argument, NULL, OPTION_BLOCKING },
	{ "functions", no_argument, NULL, OPTION_FUNCTIONS },
	{ "list", no_argument, NULL, OPTION_LIST },
	{ "span", required_argument, NULL, OPTION_SPAN },
	{ "ui", no_argument, NULL, OPTION_UI },
	{ "port", required_argument, NULL, OPTION_PORT },
	{ "no-open", no_argument, NULL, OPTION_NO_OPEN },
	{ "sample-rate", required_argument, NULL, OPTION_SAMPLE_RATE },
	{ "stack-size", required_argument, NULL, OPTION_STACK_SIZE },
	{ "directory", required_argument, NULL, 'C' },
	{ "user", required_argument, NULL, OPTION_USER },
	{ "project", required_argument, NULL, OPTION_PROJECT },
	{ "host", required_argument, NULL, OPTION_HOST },
	{ "spool-size", required_argument, NULL, OPTION_SPOOL_SIZE },
	{ "no-stream", no_argument, NULL, OPTION_NO_STREAM },
	{ INTO_SPOOL, required_argument, NULL, OPTION_INTO_SPOOL },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static void record_options_fini(struct record_options *options)
{
	if (options->run.recorder)
		recorder_close(options->run.recorder);
	vector_fini(&options->tracepoints);
	vector_fini(&options->kernel_events);
	vector_fini(&options->syscalls);
	vector_fini(&options->instruments);
	vector_fini(&options->remote.hosts);
	vector_fini(&options->remote.words);
	vector_fini(&options->buffers.contexts);
	session_config_free(options->session);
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

static struct error *take_pid(struct session_config *session)
{
	uint64_t pid;
	TRY(positive("-p", parse_count(optarg, &pid), &pid));
	if (pid > INT32_MAX || session->pid)
		return error_new(ERROR_USAGE, "-p takes one process id");
	session->pid = (pid_t)pid;
	return NULL;
}

static struct error *take_filter(struct record_options *options)
{
	AUTO_FREE struct filter *filter = NEW(struct filter);
	struct error *err = filter_compile(optarg, filter);
	if (err)
		return error_wrap(err, "--filter");
	options->filter = options->filter ? arena_printf(options->session->arena, "(%s) && (%s)",
							 options->filter, optarg)
					  : optarg;
	return NULL;
}

static struct error *take_span(struct record_options *options)
{
	struct session_config *session = options->session;
	struct span_rule rule;
	TRY(span_rule_parse(session->arena, optarg, &rule));
	if (strchr(optarg, '\n') || ++options->span_count > SPAN_RULES_MAX)
		return error_new(ERROR_USAGE, "--span takes up to %d rules, of one line each",
				 SPAN_RULES_MAX);
	session->span_rules =
		arena_printf(session->arena, "%s%s\n", session->span_rules ?: "", optarg);
	return NULL;
}

static struct error *take_sample_rate(struct sampling *sampling)
{
	uint64_t rate;
	TRY(positive("--sample-rate", parse_count(optarg, &rate), &rate));
	sampling->period_ns = NS_PER_SEC / rate;
	return rate <= SAMPLE_RATE_LIMIT
		       ? NULL
		       : error_new(ERROR_USAGE, "--sample-rate goes up to %d", SAMPLE_RATE_LIMIT);
}

static struct error *take_stack_size(struct sampling *sampling)
{
	uint64_t size;
	TRY(positive("--stack-size", parse_size(optarg, &size), &size));
	sampling->stack_size = ALIGN_UP(size, sizeof(uint64_t));
	return size <= STACK_SIZE_LIMIT ? NULL
					: error_new(ERROR_USAGE, "--stack-size goes up to %dk",
						    STACK_SIZE_LIMIT >> 10);
}

static struct error *take_option(struct record_options *options, int option)
{
	struct session_config *session = options->session;
	struct channel *channel = &options->buffers;
	uint64_t *duration_ns = &options->run.duration_ns;
	switch (option) {
	case 'o':
		session->path = optarg;
		return *optarg ? NULL : error_new(ERROR_USAGE, "-o names nothing");
	case 'e':
		return add_list(session->arena, &options->tracepoints, "-e", optarg);
	case 'k':
		return add_list(session->arena, &options->kernel_events, "-k", optarg);
	case 'i':
		if (access(optarg, F_OK) < 0)
			return add_list(session->arena, &options->instruments, "-i", optarg);
		vector_push(&options->instruments, optarg); // a file's name may have a comma
		return NULL;
	case 't':
		return add_list(session->arena, &channel->contexts, "-t", optarg);
	case 'p':
		return take_pid(session);
	case 'a':
		options->wants_all = true;
		return NULL;
	case OPTION_SYSCALLS:
		return add_list(session->arena, &options->syscalls, "--syscalls", optarg ?: "*");
	case OPTION_FILTER:
		return take_filter(options);
	case OPTION_FLIGHT_RECORDER:
		session->mode = MODE_SNAPSHOT;
		return NULL;
	case OPTION_FUNCTIONS:
		options->wants_functions = true;
		return NULL;
	case OPTION_LIST:
		options->wants_list = true;
		return NULL;
	case OPTION_SPAN:
		return take_span(options);
	case OPTION_UI:
		options->wants_ui = true;
		return NULL;
	case OPTION_PORT:
		return serving_parse_port(&options->serving, optarg);
	case OPTION_NO_OPEN:
		options->serving.opens_no_browser = true;
		return NULL;
	case OPTION_SAMPLE_RATE:
		return take_sample_rate(&session->sampling);
	case OPTION_STACK_SIZE:
		return take_stack_size(&session->sampling);
	case 'C':
		options->directory = optarg;
		return NULL;
	case OPTION_USER:
		options->user = optarg;
		return NULL;
	case OPTION_PROJECT:
		options->project = optarg;
		return NULL;
	case OPTION_HOST:
		vector_push(&options->remote.hosts, optarg);
		return NULL;
	case OPTION_SPOOL_SIZE:
		return positive("--spool-size", parse_size(optarg, &options->remote.spool_size),
				&options->remote.spool_size);
	case OPTION_NO_STREAM:
		options->remote.stays_on_host = true;
		return NULL;
	case OPTION_INTO_SPOOL:
		return parse_size(optarg, &session->spool_size);
	case OPTION_DURATION:
		return positive("--duration", parse_duration(optarg, duration_ns), duration_ns);
	case OPTION_SUBBUF_SIZE:
		return positive("--subbuf-size", parse_size(optarg, &channel->subbuf_size),
				&channel->subbuf_size);
	case OPTION_NUM_SUBBUF:
		return positive("--num-subbuf", parse_count(optarg, &channel->subbuf_count),
				&channel->subbuf_count);
	case OPTION_BLOCKING:
		channel->blocking_timeout_ns = WAIT_FOR_EVER;
		return NULL;
	default:
		options->wants_help = true;
		return NULL;
	}
}

/* With --host, an option is passed on unless it concerns this machine. */
static void pass_on(struct record_options *options, int option)
{
	static const int ours[] = { 'o',
				    'i',
				    OPTION_UI,
				    OPTION_PORT,
				    OPTION_NO_OPEN,
				    OPTION_PROJECT,
				    OPTION_HOST,
				    OPTION_SPOOL_SIZE,
				    OPTION_NO_STREAM };
	for (size_t i = 0; i < ARRAY_SIZE(ours); i++)
		if (option == ours[i])
			return;
	const struct option *row = option_names;
	while (row->val != option)
		row++;
	bool has_value = row->has_arg && optarg;
	vector_push(&options->remote.words,
		    arena_printf(options->session->arena, "--%s%s%s", row->name,
				 has_value ? "=" : "", has_value ? optarg : ""));
}

static const char *default_path(struct arena *arena, const char *parent, const char *program)
{
	char date[32];
	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime(&(time_t){ time(NULL) }));
	const char *first =
			   arena_printf(arena, "%strace-%.64s-%s", parent, basename(program), date),
		   *path = first;
	for (int copy = 2; access(path, F_OK) == 0; copy++)
		path = arena_printf(arena, "%s-%d", first, copy);
	return path;
}

static struct error *choose_path(struct record_options *options, const char *subject)
{
	struct session_config *session = options->session;
	AUTO_FREE char *project = NULL;
	options->is_linked = options->project && session->path;
	if (options->project && !session->path) {
		TRY(project_ensure(options->project));
		TRY(project_path(options->project, NULL, &project));
	}
	const char *parent = project ? arena_printf(session->arena, "%s/", project) : "";
	session->path = session->path ?: default_path(session->arena, parent, subject);
	session->name = *basename(session->path) ? basename(session->path) : session->path;
	return NULL;
}

static struct error *parse_options(struct record_options *options, int argc, char **argv)
{
	struct session_config *session = options->session;
	TRY(add_list(session->arena, &options->buffers.contexts, "-t", "vpid,vtid,procname"));
	for (int option;;) {
		TRY(option_next(argc, argv, "+:o:e:k:i:t:p:C:ah", option_names, &option));
		if (option < 0)
			break;
		TRY(take_option(options, option));
		pass_on(options, option);
	}
	TRY(record_check_hosts(options));
	if (options->wants_help || options->wants_list)
		return NULL;

	int targets = (optind < argc) + (session->pid != 0) + options->wants_all;
	if (targets != 1)
		return error_new(ERROR_USAGE,
				 targets ? "give only one of a command, -p and -a"
					 : "no command to record, and neither -p nor -a");
	if (session->mode == MODE_SNAPSHOT && options->buffers.blocking_timeout_ns)
		return error_new(ERROR_USAGE,
				 "a flight recorder never fills, so it cannot be --blocking");
	if (options->wants_functions && optind == argc)
		return error_new(ERROR_USAGE, "--functions needs a command to start");
	if (!options->wants_ui && (options->serving.port || options->serving.opens_no_browser))
		return error_new(ERROR_USAGE, "--port and --no-open go with --ui");
	if (options->directory && optind == argc)
		return error_new(ERROR_USAGE, "-C needs a command to start");
	if (options->user && optind == argc)
		return error_new(ERROR_USAGE, "--user needs a command to start");
	options->run.command = optind < argc ? argv + optind : NULL;
	session->scope = options->run.command ? SCOPE_CHILDREN
			 : session->pid	      ? SCOPE_PROCESS
					      : SCOPE_ALL;
	const char *subject = options->run.command ? argv[optind]
			      : session->pid ? arena_printf(session->arena, "%d", session->pid)
					     : "system";
	return choose_path(options, subject);
}

static struct error *list_kernel_events(const struct record_options *options)
{
	struct arena *arena = options->session->arena;
	AUTO_VECTOR schema_event_vector list = { 0 };
	vector_foreach(pattern, &options->kernel_events)
		TRY(kernel_list_matching(arena, *pattern, &list));
	if (!options->kernel_events.count)
		TRY(kernel_list_tracepoints(arena, &list));
	vector_foreach(event, &list) {
		printf("%s(", event->name);
		for (size_t i = 0; i < event->field_count; i++)
			printf("%s%s", i ? ", " : "", event->fields[i].name);
		puts(")");
	}
	return NULL;
}

void record_tell_totals(const char *place, struct drain_totals totals)
{
	if (!totals.events && !totals.lost) {
		notice("recorded no events: the trace in %s is empty", place);
		return;
	}
	notice("recorded %s event%s (%s) in %s, %s lost%s", format_count(totals.events).text,
	       totals.events == 1 ? "" : "s", format_size(totals.bytes).text, place,
	       totals.lost ? format_count(totals.lost).text : "none",
	       totals.has_misses ? " of what it could see" : "");
	if (totals.lost > totals.unplaced_lost)
		notice("to lose fewer, raise --num-subbuf (--subbuf-size for large events); tracepoints can also wait, with --blocking");
}

static void summarize(const struct record_options *options)
{
	const char *path = options->session->path;
	struct drain_totals totals = recorder_totals(options->run.recorder, NULL);
	AUTO_VECTOR string_vector warnings = { 0 };
	recorder_list_warnings(options->run.recorder, options->session->arena, &warnings);
	vector_foreach(warning, &warnings)
		notice("%s", *warning);
	if (options->session->spool_size) {
		record_leave_totals(path, totals);
		return;
	}
	record_tell_totals(path, totals);
	if ((totals.events || totals.lost) && !getenv(HOST_VARIABLE))
		record_suggest_next(options);
}

static struct error *record_here(struct record_options *options, int *status)
{
	if (options->user)
		TRY(account_find(options->session->arena, options->user, &options->run.account));
	TRY(record_add_channels(options));
	options->run.directory = options->directory;
	struct error *err = run_recorded(options->session, &options->run);
	if (options->run.recorder && access(options->session->path, F_OK) == 0)
		summarize(options);
	if (!err || !options->run.recorder)
		*status = options->run.status;
	return err;
}

static struct error *record(struct record_options *options, int *status)
{
	const char *path = options->session->path;
	AUTO_FREE char *name = trace_name_from(path);
	bool was_there = access(path, F_OK) == 0;
	if (options->is_linked && was_there)
		TRY(folder_check_empty(path));
	if (options->is_linked)
		TRY(project_link(options->project, name, path));
	struct error *err = options->remote.hosts.count ? record_on_hosts(options, status)
							: record_here(options, status);
	if (options->is_linked && access(path, F_OK) < 0)
		error_free(project_delete(options->project, name));
	return err;
}

struct error *cmd_record(int argc, char **argv, int *status)
{
	__attribute__((cleanup(record_options_fini))) struct record_options options = {
		.session = session_config_new("record"),
	};
	options.session->notify = notice;
	TRY(parse_options(&options, argc, argv));
	if (options.wants_help) {
		fputs(help, stdout);
		return NULL;
	}
	if (options.wants_list)
		return options.remote.hosts.count ? record_on_hosts(&options, status)
						  : list_kernel_events(&options);

	bool is_recorder = true;
	if (options.wants_ui)
		TRY(serve_recording(&options.serving, options.session->path, &is_recorder));
	if (!is_recorder)
		return NULL;
	TRY(record(&options, status));
	if (options.run.is_ended_by_ctrl_c) {
		recorder_close(TAKE(options.run.recorder));
		signal_act_by_default(SIGINT);
	}
	return NULL;
}
