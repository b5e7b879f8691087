#include "cli/record/record_options.h"

#include "analysis/model/spans/span_rule.h"
#include "base/format/units.h"
#include "inprocess/filter/filter.h"

#include <ctype.h>

void record_options_fini(struct record_options *options)
{
	auto_recorder_close(&options->run.recorder);
	vector_fini(&options->tracepoints);
	vector_fini(&options->kernel_events);
	vector_fini(&options->syscalls);
	vector_fini(&options->instruments);
	vector_fini(&options->remote.hosts);
	vector_fini(&options->buffers.contexts);
	session_config_free(options->session);
}

/* The option's shortest spelling, for messages. */
static const char *spelling(const struct option_use *use)
{
	return use->row->letter ? arena_printf(use->line->arena, "-%c", use->row->letter)
				: arena_printf(use->line->arena, "--%s", use->row->name);
}

static struct error *take_output(const struct option_use *use)
{
	struct record_options *options = use->to;
	options->session->path = use->text;
	return *use->text ? NULL : error_new(ERROR_USAGE, "-o names nothing");
}

/* Only --syscalls may have no value, which means all of them. */
static struct error *take_list(const struct option_use *use)
{
	string_vector *items = use->to;
	size_t count_before = items->count;
	for (char *rest = arena_strdup(use->line->arena, use->text ?: "*"), *item;
	     (item = strsep(&rest, ","));) {
		item += strspn(item, " \t\r\n");
		for (char *end = strchr(item, '\0'); end > item && isspace((unsigned char)end[-1]);)
			*--end = '\0';
		if (*item)
			vector_push(items, item);
	}
	return items->count > count_before
		       ? NULL
		       : error_new(ERROR_USAGE, "%s names nothing", spelling(use));
}

/* A file's name may have a comma in it. */
static struct error *take_instruments(const struct option_use *use)
{
	return access(use->text, F_OK) == 0 ? take_repeated(use) : take_list(use);
}

static struct error *parse_positive(const struct option_use *use,
				    struct error *(*parse)(const char *, uint64_t *),
				    uint64_t *value)
{
	struct error *err = parse(use->text, value);
	if (err)
		return error_wrap(err, "%s", spelling(use));
	return *value ? NULL : error_new(ERROR_USAGE, "%s cannot be 0", spelling(use));
}

static struct error *take_count(const struct option_use *use)
{
	return parse_positive(use, parse_count, use->to);
}

static struct error *take_size(const struct option_use *use)
{
	return parse_positive(use, parse_size, use->to);
}

static struct error *take_duration(const struct option_use *use)
{
	return parse_positive(use, parse_duration, use->to);
}

static struct error *take_pid(const struct option_use *use)
{
	struct record_options *options = use->to;
	uint64_t pid;
	TRY(parse_positive(use, parse_count, &pid));
	if (pid > INT32_MAX || options->session->pid)
		return error_new(ERROR_USAGE, "-p takes one process id");
	options->session->pid = (pid_t)pid;
	return NULL;
}

static struct error *take_filter(const struct option_use *use)
{
	const char **all = use->to;
	AUTO_FREE struct filter *filter = NEW(struct filter);
	struct error *err = filter_compile(use->text, filter);
	if (err)
		return error_wrap(err, "--filter");
	*all = *all ? arena_printf(use->line->arena, "(%s) && (%s)", *all, use->text) : use->text;
	return NULL;
}

static struct error *take_span(const struct option_use *use)
{
	struct record_options *options = use->to;
	struct session_config *session = options->session;
	struct span_rule rule;
	TRY(span_rule_parse(session->arena, use->text, &rule));
	if (strchr(use->text, '\n') || ++options->span_count > SPAN_RULES_MAX)
		return error_new(ERROR_USAGE, "--span takes up to %d rules, of one line each",
				 SPAN_RULES_MAX);
	session->span_rules =
		arena_printf(session->arena, "%s%s\n", session->span_rules ?: "", use->text);
	return NULL;
}

static struct error *take_sample_rate(const struct option_use *use)
{
	struct record_options *options = use->to;
	uint64_t rate;
	TRY(parse_positive(use, parse_count, &rate));
	options->session->sampling.period_ns = NS_PER_SEC / rate;
	return rate <= SAMPLE_RATE_LIMIT
		       ? NULL
		       : error_new(ERROR_USAGE, "--sample-rate goes up to %d", SAMPLE_RATE_LIMIT);
}

static struct error *take_stack_size(const struct option_use *use)
{
	struct record_options *options = use->to;
	uint64_t size;
	TRY(parse_positive(use, parse_size, &size));
	options->session->sampling.stack_size = ALIGN_UP(size, sizeof(uint64_t));
	return size <= STACK_SIZE_LIMIT ? NULL
					: error_new(ERROR_USAGE, "--stack-size goes up to %dk",
						    STACK_SIZE_LIMIT >> 10);
}

static struct error *take_into_spool(const struct option_use *use)
{
	struct record_options *options = use->to;
	return parse_size(use->text, &options->session->spool_size);
}

#define OPTIONS_TYPE struct record_options
const struct option_row record_option_rows[] = {
	{ "output", 'o', "DIR", "Where the trace goes: a new or empty folder", .take = take_output,
	  .completes = COMPLETE_FOLDERS, .is_local = true },
	{ "event", 'e', "PATTERN", "Record the tracepoints that match; * matches anything",
	  TO_WITH(tracepoints, take_list) },
	{ "kernel", 'k', "PATTERN",
	  "Record the kernel's tracepoints that match, or a probe: kprobe:SYMBOL, "
	  "function:SYMBOL, uprobe:PATH:FUNCTION or usdt:PATH:PROVIDER:NAME",
	  TO_WITH(kernel_events, take_list) },
	{ "instrument", 'i', "NAME",
	  "Use an instrument that 'tracelight instruments' lists, or the one in a file; "
	  "-i default adds what is recorded when nothing is named",
	  TO_WITH(instruments, take_instruments), .completes = COMPLETE_INSTRUMENTS,
	  .is_local = true },
	{ "sample-rate", 0, "HZ", "How often the profilers sample a running thread (1000)",
	  .take = take_sample_rate },
	{ "stack-size", 0, "SIZE",
	  "How much of its stack they copy, up to 63k; the rest is cut (16k)",
	  .take = take_stack_size },
	{ "list", 0, NULL, "List the kernel's tracepoints and fields (with -k, those that match)",
	  TO(wants_list) },
	{ "functions", 0, NULL, "Record the calls of code built with -finstrument-functions",
	  TO(wants_functions) },
	{ "span", 0, "RULE", "Keep a rule 'NAME=BEGIN..END[/FIELD]' with the trace, for reports",
	  .take = take_span },
	{ "syscalls", 0, "LIST", "Record system calls: all, or those that match",
	  TO_WITH(syscalls, take_list), .need = VALUE_IF_JOINED },
	{ "filter", 0, "EXPR", "Keep only the events for which it is true, as in 'size > 4096'",
	  TO_WITH(filter, take_filter) },
	{ "pid", 'p', "PID", "Record a running process and its descendants", .take = take_pid,
	  .completes = COMPLETE_PIDS },
	{ "all", 'a', NULL, "Record the whole system", TO(wants_all) },
	{ "context", 't', "NAME", "Add a context beside vpid, vtid, procname and pid_ns",
	  TO_WITH(buffers.contexts, take_list) },
	{ "duration", 0, "TIME", "Stop after this long (500ms, 10s, 2m), and end the command",
	  TO_WITH(run.duration_ns, take_duration) },
	{ "subbuf-size", 0, "SIZE", "The size of a sub-buffer, which limits an event's (512k)",
	  TO_WITH(buffers.subbuf_size, take_size) },
	{ "num-subbuf", 0, "N", "How many sub-buffers each CPU has (64)",
	  TO_WITH(buffers.subbuf_count, take_count) },
	{ "blocking", 0, NULL, "Make tracepoints wait for room rather than drop events",
	  TO(wants_blocking) },
	{ "flight-recorder", 0, NULL,
	  "Keep only the latest events, in memory, and write them at the end",
	  TO(wants_flight_recorder) },
	{ "ui", 0, NULL, "Show the trace in the browser as it grows, and after, until Ctrl-C",
	  TO(wants_ui), .is_local = true },
	INCLUDE_FOR(serving, serving_options),
	{ "directory", 'C', "DIR", "Run the command in this folder", TO(directory),
	  .completes = COMPLETE_FOLDERS },
	{ "user", 0, "NAME", "Run the command as this user, with their groups and HOME", TO(user) },
	{ "project", 0, "NAME", "Put the trace in this project or, with -o, a link to it",
	  TO(project), .is_local = true },
	{ "host", 0, "HOST",
	  "Record on another machine, through ssh, and stream the trace here; "
	  "repeat it for several on one timeline ('local' is this one)",
	  TO(remote.hosts), .completes = COMPLETE_HOSTS, .is_local = true },
	{ "spool-size", 0, "SIZE",
	  "How much of it may wait there while the link is cut or slow (256M)",
	  TO_WITH(remote.spool_size, take_size), .is_local = true },
	{ "no-stream", 0, NULL, "Leave the trace there, for 'tracelight host fetch'",
	  TO(remote.stays_on_host), .is_local = true },
	{ INTO_SPOOL, 0, "SIZE", .take = take_into_spool },
	TEXT("-e, -k, -i, -t and --syscalls can be repeated, and take lists with commas."),
	{ 0 },
};
