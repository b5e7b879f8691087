#include "base/text.h"
#include "cli/command.h"
#include "cli/read/fleet_reports.h"
#include "cli/second_program.h"
#include "print/reports/coverage_output.h"
#include "print/reports/cpu_output.h"
#include "print/reports/heap_output.h"
#include "print/reports/io_output.h"
#include "print/reports/lock_output.h"
#include "print/reports/sched_output.h"
#include "print/reports/span_output.h"
#include "print/reports/summary_output.h"

static const char usage[] =
	"Usage: tracelight report KIND [OPTIONS] TRACE...\n"
	"\n"
	"  syscalls  count, errors and times of each system call, and the slowest with arguments\n"
	"  sched     each thread's time and microstates; wake-up latency; who woke whom\n"
	"  spans     count and times of each span: X_begin to X_end, X_entry to X_exit, functions\n"
	"  io        reads, writes and syncs: their bytes and times by file and by stack\n"
	"  cpu       the functions with the most CPU time, their own and with what they call\n"
	"  heap      memory at the peak and left at the end, by the stack that allocated it\n"
	"  locks     waits for each lock, with who waited and who held it\n"
	"\n"
	"      --json        as JSON\n" SCOPE_OPTIONS_HELP "      --span NAME=BEGIN..END[/FIELD]\n"
	"                    make spans from two events: nested by thread, or matched by FIELD\n"
	"      --span NAME   show only this span\n"
	"      --growth      for heap: rank stacks by how steadily their memory rises\n"
	"      --clickhouse URL\n"
	"                    syscalls or cpu of all that was loaded there, in place of TRACE\n"
	"\n"
	"--pid, --tid and --span can be repeated.\n"
	"\n"
	"  tracelight report syscalls --pid 4120 run1\n"
	"  tracelight report spans --span 'query=db:send..db:reply/id' run1\n"
	"\n"
	"Exit status: 0; 3 if a part could not be read; 1 if nothing could; 2 for wrong usage.\n";

const struct fleet_reports *fleet_reports;

struct report_job {
	const struct report_kind *kind;
	bool as_json, wants_growth, is_answered;
	string_vector span_names;
	struct scoped_reading input;
	const char *fleet_url;
	struct clickhouse *fleet; /* NULL when reading traces */
	struct arena *fleet_arena;
	struct sink out;
};

struct report_kind {
	const char *name;
	struct error *(*run)(struct report_job *job);
	enum topic topic;
};

static void say_why_empty(struct report_job *job, bool has_any)
{
	if (job->fleet) {
		notice("no %s that were loaded match these options",
		       topic_words(job->kind->topic)->noun);
		return;
	}
	scoped_reading_say_why_empty(&job->input, has_any, job->kind->topic);
	if (!has_any && job->input.events && strcmp(job->kind->name, "spans") == 0)
		notice("if its events are not called X_begin and X_end, pair them with --span NAME=BEGIN..END");
}

static struct error *report_durations(struct report_job *job, bool is_of_calls)
{
	__attribute__((cleanup(span_report_fini))) struct span_report report = {
		.scope = &job->input.scope, .is_of_calls = is_of_calls
	};
	span_report_observe(&report, job->input.reading.model);
	TRY(job->fleet ? fleet_reports->sum_calls(job->fleet, job->fleet_arena, &report)
		       : scoped_reading_run(&job->input));
	TRY(span_report_select(&report, &job->span_names));
	span_report_finish(&report);
	if (job->as_json)
		span_report_print_json(&job->out, &report);
	else if (report.rows.count)
		span_report_print(&job->out, &report);
	if (!job->as_json && !is_of_calls && report.rows.count)
		sink_printf(&job->out, "\nTo explain the slowest: tracelight why --span %s TRACE\n",
			    job->input.reading.rules.count ? "NAME[=BEGIN..END[/FIELD]]" : "NAME");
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
	__attribute__((cleanup(
		sched_report_fini))) struct sched_report report = { .scope = &job->input.scope };
	sched_report_observe(&report, job->input.reading.model);
	TRY(scoped_reading_run(&job->input));
	sched_report_finish(&report);
	if (job->as_json)
		sched_report_print_json(&job->out, &report);
	else if (report.rows.count)
		sched_report_print(&job->out, &report);
	if (!report.rows.count)
		say_why_empty(job, report.has_any);
	return NULL;
}

static struct error *report_io(struct report_job *job)
{
	__attribute__((
		cleanup(io_report_fini))) struct io_report report = { .scope = &job->input.scope };
	io_report_observe(&report, job->input.reading.model);
	TRY(scoped_reading_run(&job->input));
	io_report_finish(&report);
	if (job->as_json)
		io_report_print_json(&job->out, &report);
	else if (report.files.count)
		io_report_print(&job->out, &report);
	if (report.lacks_bytes)
		notice("warning: the bytes of sendmmsg and recvmmsg are left out, since only "
		       "-i read-write records them");
	if (!report.files.count)
		say_why_empty(job, report.has_any);
	return NULL;
}

static struct error *report_cpu(struct report_job *job)
{
	AUTO_CPU_REPORT struct cpu_report report = { .scope = &job->input.scope };
	cpu_report_observe(&report, job->input.reading.model);
	TRY(job->fleet ? fleet_reports->sum_cpu(job->fleet, job->fleet_arena, &report)
		       : scoped_reading_run(&job->input));
	cpu_report_finish(&report);
	if (job->as_json)
		cpu_report_print_json(&job->out, &report);
	else if (report.all.samples)
		cpu_report_print(&job->out, &report);
	if (!report.all.samples)
		say_why_empty(job, report.has_any);
	return NULL;
}

static struct error *report_heap(struct report_job *job)
{
	__attribute__((cleanup(heap_report_fini))) struct heap_report report = {
		.scope = &job->input.scope, .wants_growth = job->wants_growth
	};
	heap_report_observe(&report, job->input.reading.model);
	TRY(scoped_reading_run(&job->input));
	heap_report_finish(&report);
	if (job->as_json)
		heap_report_print_json(&job->out, &report);
	else if (report.rows.count)
		heap_report_print(&job->out, &report);
	if (!report.rows.count)
		say_why_empty(job, report.has_any);
	return NULL;
}

static struct error *report_locks(struct report_job *job)
{
	__attribute__((cleanup(
		lock_report_fini))) struct lock_report report = { .scope = &job->input.scope };
	lock_report_observe(&report, job->input.reading.model);
	TRY(scoped_reading_run(&job->input));
	lock_report_finish(&report, job->input.reading.model);
	if (job->as_json)
		lock_report_print_json(&job->out, &report);
	else if (report.has_any)
		lock_report_print(&job->out, &report);
	if (!report.has_any)
		say_why_empty(job, false);
	return NULL;
}

static const struct report_kind kinds[] = {
	{ "syscalls", report_syscalls, TOPIC_SYSCALLS },
	{ "sched", report_sched, TOPIC_SCHED },
	{ "spans", report_spans, TOPIC_SPANS },
	{ "io", report_io, TOPIC_IO },
	{ "cpu", report_cpu, TOPIC_CPU },
	{ "heap", report_heap, TOPIC_HEAP },
	{ "locks", report_locks, TOPIC_LOCKS },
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

static struct error *apply_option(struct report_job *job, int option, const char *text)
{
	switch (option) {
	case 'j':
		job->as_json = true;
		return NULL;
	case 'g':
		job->wants_growth = true;
		return NULL;
	case 'C':
		job->fleet_url = text;
		return NULL;
	case 's':
		if (strchr(text, '=') || strstr(text, ".."))
			return reading_add_rule(&job->input.reading, text);
		vector_push(&job->span_names, text);
		return NULL;
	default:
		return scoped_reading_take_option(&job->input, option, text);
	}
}

static struct error *parse_options(int argc, char **argv, struct report_job *job)
{
	static const struct option names[] = {
		{ "clickhouse", required_argument, NULL, 'C' },
		{ "json", no_argument, NULL, 'j' },
		{ "span", required_argument, NULL, 's' },
		{ "growth", no_argument, NULL, 'g' },
		SCOPE_OPTIONS,
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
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
	if (job->wants_growth && job->kind->run != report_heap)
		return error_new(ERROR_USAGE, "--growth goes with 'report heap'");
	job->input.traces.paths = (const char **)argv + optind + 1;
	job->input.traces.path_count = argc - optind - 1;
	return NULL;
}

/* Text that is saved or pasted keeps its caveat. JSON has it beside it. */
static void tell_loss(struct report_job *job)
{
	AUTO_FREE char *loss = loss_totals_text(&job->input.reading.loss);
	if (!loss)
		return;
	if (job->as_json || !isatty(job->out.fd))
		notice("warning: events were lost, so counts may be too low (%s)", loss);
	if (!job->as_json)
		sink_printf(&job->out, "\nEvents were lost, so counts may be too low (%s).\n",
			    loss);
}

static void tell_gaps(struct report_job *job)
{
	struct coverage_question question =
		report_scope_question(&job->input.scope, job->kind->topic);
	AUTO_VECTOR string_vector gaps = { 0 };
	coverage_find_gaps(reading_coverage(&job->input.reading), &question, COVERAGE_QUALIFIES,
			   &gaps);
	if (job->as_json || !isatty(job->out.fd))
		vector_foreach(gap, &gaps)
			notice("warning: %s", *gap);
	if (!job->as_json)
		gaps_print(&job->out, NULL, &gaps);
}

static struct error *open_fleet(struct report_job *job)
{
	if (job->kind->run != report_syscalls && job->kind->run != report_cpu)
		return error_new(ERROR_USAGE,
				 "--clickhouse goes with the reports syscalls and cpu");
	job->fleet_arena = arena_new();
	return fleet_reports->open(job->fleet_url, &job->input, &job->fleet);
}

static void report_job_fini(struct report_job *job)
{
	if (job->fleet)
		fleet_reports->close(job->fleet);
	auto_arena_free(&job->fleet_arena);
	scoped_reading_fini(&job->input);
	sink_fini(&job->out);
	vector_fini(&job->span_names);
}

struct error *cmd_report(int argc, char **argv, int *status)
{
	__attribute__((cleanup(
		report_job_fini))) struct report_job job = { .out = sink_over(STDOUT_FILENO) };
	TRY(parse_options(argc, argv, &job));
	if (job.is_answered)
		return NULL;
	if (job.fleet_url && !fleet_reports) {
		TRY(second_program_need("ClickHouse"));
		return second_program_run(argc, argv, status);
	}
	reading_add_model(&job.input.reading, false);
	if (job.fleet_url)
		TRY(open_fleet(&job));
	TRY(job.kind->run(&job));
	tell_loss(&job);
	tell_gaps(&job);
	TRY(sink_finish(&job.out, "standard output"));
	*status = reading_finish(&job.input.reading);
	return NULL;
}
