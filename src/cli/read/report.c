/* `tracelight report`: each kind of report watches the model during one pass, and is printed. */
#include "cli/command.h"
#include "cli/read/fleet_access.h"
#include "cli/second_program.h"
#include "print/reports/coverage_output.h"
#include "print/reports/cpu_output.h"
#include "print/reports/heap_output.h"
#include "print/reports/io_output.h"
#include "print/reports/lock_output.h"
#include "print/reports/sched_output.h"
#include "print/reports/span_output.h"
#include "print/reports/summary_output.h"

struct report_job {
	const struct report_kind *kind;
	bool as_json, wants_growth;
	string_vector span_names;
	struct scoped_reading input;
	const char *fleet_url;
	struct clickhouse *fleet; /* NULL when reading traces */
	struct arena *arena;
	struct sink out;
};

struct report_kind {
	struct error *(*run)(struct report_job *job);
	enum topic topic;
};

static bool has_any(const struct report_job *job)
{
	const struct trace_set *traces = &job->input.reading.traces;
	return facts_exist(traces, ~(FACT_BIT(FACT_THREAD) | FACT_BIT(FACT_HEAP_EDGE))) ||
	       (job->kind->topic == TOPIC_LOCKS && traces->totals.has_watched_locks);
}

static void say_why_empty(struct report_job *job)
{
	if (job->fleet) {
		notice("no %s that were loaded match these options",
		       topic_words(job->kind->topic)->noun);
		return;
	}
	scoped_reading_say_why_empty(&job->input, has_any(job), job->kind->topic);
	if (!has_any(job) && job->input.reading.traces.totals.events &&
	    job->kind->topic == TOPIC_SPANS)
		notice("if its events are not called X_begin and X_end, pair them with --span NAME=BEGIN..END");
}

static struct error *report_durations(struct report_job *job, bool is_of_calls)
{
	AUTO_FINI(span_report) report = { .scope = &job->input.scope,
					  .is_of_calls = is_of_calls,
					  .selects_names = job->span_names.count };
	TRY(job->fleet ? fleet_access->sum_calls(job->fleet, job->arena, &report)
		       : scoped_reading_run(&job->input, span_report_observer(&report)));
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
		say_why_empty(job);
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
	AUTO_FINI(sched_report) report = { .scope = &job->input.scope };
	TRY(scoped_reading_run(&job->input, sched_report_observer(&report)));
	sched_report_finish(&report);
	if (job->as_json)
		sched_report_print_json(&job->out, &report);
	else if (report.rows.count)
		sched_report_print(&job->out, &report);
	if (!report.rows.count)
		say_why_empty(job);
	return NULL;
}

static struct error *report_io(struct report_job *job)
{
	AUTO_FINI(io_report) report = { .scope = &job->input.scope };
	TRY(scoped_reading_run(&job->input, io_report_observer(&report)));
	io_report_finish(&report);
	if (job->as_json)
		io_report_print_json(&job->out, &report);
	else if (report.files.count)
		io_report_print(&job->out, &report);
	if (report.lacks_bytes)
		notice("warning: the bytes of sendmmsg and recvmmsg are left out, since only "
		       "-i read-write records them");
	if (!report.files.count)
		say_why_empty(job);
	return NULL;
}

static struct error *report_cpu(struct report_job *job)
{
	AUTO_FINI(cpu_report) report = { .scope = &job->input.scope };
	TRY(job->fleet ? fleet_access->sum_cpu(job->fleet, job->arena, &report)
		       : scoped_reading_run(&job->input, cpu_report_observer(&report)));
	cpu_report_finish(&report);
	if (job->as_json)
		cpu_report_print_json(&job->out, &report);
	else if (report.all.samples)
		cpu_report_print(&job->out, &report);
	if (!report.all.samples)
		say_why_empty(job);
	return NULL;
}

static struct error *report_heap(struct report_job *job)
{
	AUTO_FINI(heap_report) report = { .scope = &job->input.scope,
					  .wants_growth = job->wants_growth };
	TRY(scoped_reading_run(&job->input, heap_report_observer(&report)));
	heap_report_finish(&report);
	if (job->as_json)
		heap_report_print_json(&job->out, &report);
	else if (report.rows.count)
		heap_report_print(&job->out, &report);
	if (!report.rows.count)
		say_why_empty(job);
	return NULL;
}

static struct error *report_locks(struct report_job *job)
{
	AUTO_FINI(lock_report) report = { .scope = &job->input.scope };
	TRY(scoped_reading_run(&job->input, lock_report_observer(&report)));
	lock_report_finish(&report);
	if (job->as_json)
		lock_report_print_json(&job->out, &report);
	else if (has_any(job))
		lock_report_print(&job->out, &report);
	if (!has_any(job))
		say_why_empty(job);
	return NULL;
}

#define REPORT(run, topic) .data = (&(const struct report_kind){ run, topic })

static const struct choice kinds[] = {
	{ "syscalls", "Count, errors and times of each system call, and the slowest with arguments",
	  REPORT(report_syscalls, TOPIC_SYSCALLS) },
	{ "sched", "Each thread's time and microstates; wake-up latency; who woke whom",
	  REPORT(report_sched, TOPIC_SCHED) },
	{ "spans", "Count and times of each span: X_begin to X_end, X_entry to X_exit, functions",
	  REPORT(report_spans, TOPIC_SPANS) },
	{ "io", "Reads, writes and syncs: their bytes and times by file and by stack",
	  REPORT(report_io, TOPIC_IO) },
	{ "cpu", "The functions with the most CPU time, their own and with what they call",
	  REPORT(report_cpu, TOPIC_CPU) },
	{ "heap", "Memory at the peak and left at the end, by the stack that allocated it",
	  REPORT(report_heap, TOPIC_HEAP) },
	{ "locks", "Waits for each lock, with who waited and who held it",
	  REPORT(report_locks, TOPIC_LOCKS) },
	{ 0 },
};

static struct error *take_span(const struct option_use *use)
{
	struct report_job *job = use->to;
	if (strchr(use->text, '=') || strstr(use->text, ".."))
		return reading_add_rule(&job->input.reading, use->text);
	vector_push(&job->span_names, use->text);
	return NULL;
}

#define OPTIONS_TYPE struct report_job
static const struct option_row rows[] = {
	{ "json", 0, NULL, "As JSON", TO(as_json) },
	INCLUDE_FOR(input, scope_options),
	{ "span", 0, SPAN_RULE, SPAN_RULE_HELP, .take = take_span },
	{ "span", 0, "NAME", .help = "Show only this span" },
	{ "growth", 0, NULL, "For heap: rank stacks by how steadily their memory rises",
	  TO(wants_growth) },
	{ "clickhouse", 0, "URL",
	  "For syscalls or cpu: all that was loaded there, in place of TRACE", TO(fleet_url) },
	TEXT("--pid, --tid and --span can be repeated."),
	{ 0 },
};

static struct error *parse(struct command_line *line, struct report_job *job)
{
	TRY(options_parse(line, job));
	const char *name = line->operands[0], *known = choice_names(line->arena, kinds);
	const struct choice *kind = choice_find(kinds, name);
	if (!kind)
		return name ? error_new(ERROR_USAGE, "there is no report '%s'; there are %s", name,
					known)
			    : error_new(ERROR_USAGE, "name a report: %s", known);
	job->kind = kind->data;
	if (job->span_names.count && job->kind->run != report_spans)
		return error_new(ERROR_USAGE,
				 "--span NAME selects among spans, so it goes with 'report spans'");
	if (job->wants_growth && job->kind->run != report_heap)
		return error_new(ERROR_USAGE, "--growth goes with 'report heap'");
	job->input.traces.paths = line->operands + 1;
	job->input.traces.path_count = line->operand_count - 1;
	return NULL;
}

/* The warning is part of a text report, to be saved with it. With JSON it goes to stderr. */
static void tell_loss(struct report_job *job)
{
	AUTO_FREE char *loss = loss_totals_text(&job->input.reading.traces.loss);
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
	return fleet_access->open(job->fleet_url, &job->input, &job->fleet);
}

static void report_job_fini(struct report_job *job)
{
	if (job->fleet)
		fleet_access->close(job->fleet);
	scoped_reading_fini(&job->input);
	sink_fini(&job->out);
	vector_fini(&job->span_names);
}

static struct error *run(struct command_line *line)
{
	AUTO_FINI(report_job) job = { .arena = line->arena, .out = sink_over(STDOUT_FILENO) };
	TRY(parse(line, &job));
	if (job.fleet_url && !fleet_access)
		return clickhouse_program_run(line);
	if (job.fleet_url)
		TRY(open_fleet(&job));
	TRY(job.kind->run(&job));
	tell_loss(&job);
	tell_gaps(&job);
	TRY(sink_finish(&job.out, "standard output"));
	line->status = reading_finish(&job.input.reading);
	return NULL;
}

const struct command report_command = {
	.name = "report",
	.summary = "Say where the time went",
	.usage = "KIND [OPTIONS] TRACE...",
	.examples = "tracelight report syscalls --pid 4120 run1\n"
		    "tracelight report spans --span 'query=db:send..db:reply/id' run1",
	.exit_status = READING_EXIT_STATUS,
	.options = rows,
	.keywords = kinds,
	.completes = COMPLETE_TRACES,
	.run = run,
};
