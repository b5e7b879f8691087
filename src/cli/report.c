#include "base/units.h"
#include "cli/command.h"
#include "cli/reading.h"
#include "output/report_json.h"
#include "output/report_text.h"

static const char usage[] =
	"Usage: tracelight report syscalls|sched|spans [OPTIONS] TRACE...\n"
	"\n"
	"  syscalls  count, errors and times of each system call, and the slowest with arguments\n"
	"  sched     each thread's time running, waiting and blocked; wake-up latency; who woke whom\n"
	"  spans     count and times of each span: X_begin to X_end, X_entry to X_exit, functions\n"
	"\n"
	"      --json        as one JSON array\n"
	"  -b, --begin TIME  TIME is [YYYY-MM-DD ]hh:mm[:ss[.nnnnnnnnn]], or seconds\n"
	"  -e, --end TIME\n"
	"      --pid LIST    only these processes\n"
	"      --tid LIST    only these threads\n"
	"      --span NAME=BEGIN..END[/FIELD]\n"
	"                    make spans from two events: nested by thread, or matched by FIELD\n"
	"      --span NAME   show only this span\n"
	"\n"
	"--pid, --tid and --span can be repeated.\n"
	"Exit status: 0; 3 if a part could not be read; 1 if nothing could; 2 for wrong usage.\n";

struct report_job {
	const struct report_kind *kind;
	bool as_json, is_answered;
	struct time_point begin, end;
	struct report_scope scope;
	string_vector span_names;
	struct ctf_reader_options traces;

	struct sink out;
	struct reading reading;
	uint64_t events;
};

struct report_kind {
	const char *name;
	struct error *(*run)(struct report_job *job);
	const char *subject;
	const char *record_options; /* that capture it */
};

static struct error *read_traces(struct report_job *job)
{
	struct reading *reading = &job->reading;
	TRY(reading_open(reading, &job->traces));
	TRY(reading_need_clocks(reading));
	TRY(reading_resolve_range(reading, &job->begin, &job->end, false, &job->scope.begin_ns,
				  &job->scope.end_ns));
	// All of it, whatever the range: what came before names the threads, and what follows ends
	// the calls.
	for (const struct ctf_event *event; (event = ctf_reader_next(reading->reader));
	     job->events++)
		model_take(reading->model, event);
	model_finish(reading->model);
	reading_finish(reading);
	return NULL;
}

static void say_why_empty(const struct report_job *job, bool has_any)
{
	if (has_any)
		notice("no %s match these options", job->kind->subject);
	else
		notice("the trace %s %s; to capture them:\n  tracelight record %s -- COMMAND",
		       job->events ? "has no" : "is empty, so it has no", job->kind->subject,
		       job->kind->record_options);
	if (!has_any && job->events && strcmp(job->kind->name, "spans") == 0)
		notice("if its events are not called X_begin and X_end, pair them with --span NAME=BEGIN..END");
}

static struct error *report_durations(struct report_job *job, bool is_of_calls)
{
	__attribute__((cleanup(span_report_fini))) struct span_report report = {
		.scope = &job->scope, .is_of_calls = is_of_calls
	};
	span_report_observe(&report, job->reading.model);
	TRY(read_traces(job));
	TRY(span_report_select(&report, &job->span_names));
	span_report_finish(&report);
	if (job->as_json)
		span_report_print_json(&job->out, &report);
	else if (report.rows.count)
		span_report_print(&job->out, &report);
	if (!report.rows.count)
		say_why_empty(job, report.has_any);
	return NULL;
}

static struct error *report_syscalls(struct report_job *job)
{
	return report_durations(job, true);
}

static struct error *report_spans(struct report_job *job)
{
	return report_durations(job, false);
}

static struct error *report_sched(struct report_job *job)
{
	__attribute__((
		cleanup(sched_report_fini))) struct sched_report report = { .scope = &job->scope };
	sched_report_observe(&report, job->reading.model);
	TRY(read_traces(job));
	sched_report_finish(&report);
	if (job->as_json)
		sched_report_print_json(&job->out, &report);
	else if (report.rows.count)
		sched_report_print(&job->out, &report);
	if (!report.rows.count)
		say_why_empty(job, report.has_any);
	return NULL;
}

static const struct report_kind kinds[] = {
	{ "syscalls", report_syscalls, "system calls", "--syscalls" },
	{ "sched", report_sched, "context switches", "-k 'sched_*' --syscalls" },
	{ "spans", report_spans, "spans", "-e '*'" },
};

static struct error *find_kind(const char *name, const struct report_kind **kind)
{
	AUTO_TEXT struct text known = { 0 };
	for (*kind = kinds; *kind < kinds + ARRAY_SIZE(kinds); ++*kind) {
		if (name && strcasecmp((*kind)->name, name) == 0)
			return NULL;
		text_printf(&known, "%s%s", *kind == kinds ? "" : ", ", (*kind)->name);
	}
	return name ? error_new(ERROR_USAGE, "there is no report '%s'; there are %s", name,
				known.bytes)
		    : error_new(ERROR_USAGE, "name a report: %s", known.bytes);
}

static struct error *parse_ids(const char *option, const char *list, id_vector *ids)
{
	AUTO_FREE char *copy = xstrdup(list);
	for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
		uint64_t id = 0;
		AUTO(error_free) struct error *err = parse_count(item, &id);
		if (err || id > INT32_MAX)
			return error_new(ERROR_USAGE,
					 "%s takes ids, such as 327 or 327,328, not '%s'", option,
					 list);
		vector_push(ids, (int32_t)id);
	}
	return NULL;
}

static struct error *apply_option(struct report_job *job, int option, const char *text)
{
	switch (option) {
	case 'j':
		job->as_json = true;
		return NULL;
	case 'b':
		return time_point_parse(text, &job->begin);
	case 'e':
		return time_point_parse(text, &job->end);
	case 'p':
		return parse_ids("--pid", text, &job->scope.pids);
	case 't':
		return parse_ids("--tid", text, &job->scope.tids);
	case 's':
		if (strchr(text, '=') || strstr(text, ".."))
			return reading_add_rule(&job->reading, text);
		vector_push(&job->span_names, text);
		return NULL;
	default:
		return NULL;
	}
}

static struct error *parse_options(int argc, char **argv, struct report_job *job)
{
	static const struct option names[] = {
		{ "json", no_argument, NULL, 'j' },	 { "begin", required_argument, NULL, 'b' },
		{ "end", required_argument, NULL, 'e' }, { "pid", required_argument, NULL, 'p' },
		{ "tid", required_argument, NULL, 't' }, { "span", required_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },	 { 0 },
	};
	for (int option = 0; option != -1;) {
		TRY(option_next(argc, argv, ":b:e:h", names, &option));
		if (option == 'h') {
			fputs(usage, stdout);
			job->is_answered = true;
			return NULL;
		}
		TRY(apply_option(job, option, optarg));
	}
	TRY(find_kind(argv[optind], &job->kind));
	if (job->span_names.count && job->kind->run != report_spans)
		return error_new(ERROR_USAGE,
				 "--span NAME selects among spans, so it goes with 'report spans'");
	job->traces.paths = (const char **)argv + optind + 1;
	job->traces.path_count = argc - optind - 1;
	return NULL;
}

/* Text that is saved or pasted keeps its caveat. JSON is a bare array, so that has it beside it. */
static void tell_loss(struct report_job *job)
{
	const struct loss_totals *loss = &job->reading.loss;
	const struct {
		uint64_t count;
		const char *what;
	} parts[] = { { loss->events, "discarded events" },
		      { loss->packets, "discarded packets" },
		      { loss->uncounted, "losses of unknown size" },
		      { loss->damage, "damaged places" } };
	AUTO_TEXT struct text text = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i].count)
			text_printf(&text, "%s%s: %s", text.length ? "; " : "", parts[i].what,
				    format_count(parts[i].count).text);
	if (!text.length)
		return;
	if (job->as_json || !isatty(job->out.fd))
		notice("warning: events were lost, so counts may be too low (%s)", text.bytes);
	if (!job->as_json)
		sink_printf(&job->out, "\nEvents were lost, so counts may be too low (%s).\n",
			    text.bytes);
}

static void report_job_fini(struct report_job *job)
{
	reading_fini(&job->reading);
	sink_fini(&job->out);
	vector_fini(&job->scope.pids);
	vector_fini(&job->scope.tids);
	vector_fini(&job->span_names);
}

struct error *cmd_report(int argc, char **argv, int *status)
{
	__attribute__((cleanup(
		report_job_fini))) struct report_job job = { .out = sink_over(STDOUT_FILENO) };
	TRY(parse_options(argc, argv, &job));
	if (job.is_answered)
		return NULL;
	reading_add_model(&job.reading, false);
	TRY(job.kind->run(&job));
	tell_loss(&job);
	TRY(sink_finish(&job.out, "standard output"));
	*status = reading_finish(&job.reading);
	return NULL;
}
