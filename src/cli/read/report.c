/* `tracelight report`: gives one kind of report the facts of some traces, and prints it. */
#include "cli/command.h"
#include "cli/read/fleet_access.h"
#include "cli/second_program.h"

struct report_job {
	const struct report_kind *kind;
	struct report_options options;
	bool as_json;
	struct scoped_reading input;
	const char *fleet_url;
	struct clickhouse *fleet; /* NULL when reading traces */
	struct sink out;
};

#define CHOICE(name, report_help, diff_help) { #name, .help = (report_help) },
static const struct choice kinds[] = { FOR_EACH_REPORT(CHOICE){ 0 } };

static struct error *take_span(const struct option_use *use)
{
	struct report_job *job = use->to;
	if (strchr(use->text, '=') || strstr(use->text, ".."))
		return reading_add_rule(&job->input.reading, use->text);
	vector_push(&job->options.span_names, use->text);
	return NULL;
}

#define OPTIONS_TYPE struct report_job
static const struct option_row rows[] = {
	{ "json", 0, NULL, "As JSON", TO(as_json) },
	INCLUDE_FOR(input, scope_options),
	{ "span", 0, SPAN_RULE, SPAN_RULE_HELP, .take = take_span },
	{ "span", 0, "NAME", .help = "Show only this span" },
	{ "growth", 0, NULL, "For heap: rank stacks by how steadily their memory rises",
	  TO(options.wants_growth) },
	{ "clickhouse", 0, "URL",
	  "For syscalls or cpu: all that was loaded there, in place of TRACE", TO(fleet_url) },
	TEXT("--pid, --tid and --span can be repeated."),
	{ 0 },
};

static struct error *parse(struct command_line *line, struct report_job *job)
{
	TRY(options_parse(line, job));
	TRY(report_kind_find(line->operands[0], &job->kind));
	const struct {
		enum report_option option;
		bool is_given;
		const char *subject;
	} uses[] = {
		{ REPORT_TAKES_SPAN_NAMES, job->options.span_names.count,
		  "--span NAME selects among spans, so it" },
		{ REPORT_TAKES_GROWTH, job->options.wants_growth, "--growth" },
		{ REPORT_TAKES_FLEET, job->fleet_url, "--clickhouse" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		if (!uses[i].is_given || job->kind->options & uses[i].option)
			continue;
		const char *names = report_kind_names(line->arena, uses[i].option);
		return error_new(ERROR_USAGE,
				 strchr(names, ' ') ? "%s goes with the reports %s"
						    : "%s goes with 'report %s'",
				 uses[i].subject, names);
	}
	job->options.scope = &job->input.scope;
	job->options.has_span_rules = job->input.reading.rules.count;
	job->input.traces.paths = line->operands + 1;
	job->input.traces.path_count = line->operand_count - 1;
	return NULL;
}

static void report_job_fini(struct report_job *job)
{
	if (job->fleet)
		fleet_access->close(job->fleet);
	scoped_reading_fini(&job->input);
	sink_fini(&job->out);
	vector_fini(&job->options.span_names);
}

static struct error *run(struct command_line *line)
{
	AUTO_FINI(report_job) job = { .out = sink_over(STDOUT_FILENO) };
	TRY(parse(line, &job));
	if (job.fleet_url && !fleet_access)
		return clickhouse_program_run(line);
	if (job.fleet_url)
		TRY(fleet_access->open(job.fleet_url, &job.input, &job.fleet));
	AUTO_FINI(report) report = report_start(job.kind, &job.options);
	TRY(job.fleet ? fleet_access->sum(job.fleet, line->arena, &report)
		      : scoped_reading_run(&job.input, report.observer));
	TRY(job.kind->finish(report.sums));

	AUTO_VECTOR note_vector notes = { 0 };
	bool has_rows = report_list_notes(&report, &job.input.scope, &job.input.reading.traces,
					  line->arena, &notes);
	if (job.as_json) {
		struct json_writer json = { .sink = &job.out };
		json_put_cells(&json, NULL, job.kind->fill, report.sums, NULL);
		json_end_document(&json);
	} else if (has_rows) {
		job.kind->print(&job.out, report.sums);
	}
	tell_notes(&notes, job.as_json ? NULL : &job.out);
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
