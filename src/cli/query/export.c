/* `tracelight export`: writes traces in another tool's format, or loads them into ClickHouse. */
#include "analysis/parquet/export.h"
#include "analysis/export/folded.h"
#include "analysis/export/pprof.h"
#include "analysis/export/viewer_export.h"
#include "cli/command.h"
#include "cli/read/fleet_access.h"
#include "cli/second_program.h"
#include "print/reports/summary_output.h"

struct export_job {
	const char *format_name;
	const struct export_format *format;
	const char *path; /* NULL for standard output */
	struct draft *file;
	struct scoped_reading input;
	struct sink out;
	struct fleet_export fleet;
};

struct export_format {
	struct error *(*run)(struct export_job *job); /* NULL for ClickHouse, which is no file */
	bool is_binary;
	bool is_folder;
};

static struct error *open_output(struct export_job *job)
{
	if (!job->path)
		return NULL;
	TRY(reading_open_output(job->path, &job->file));
	job->out.fd = draft_fd(job->file);
	return NULL;
}

static struct error *export_timeline(struct export_job *job, struct viewer *viewer)
{
	struct reading *reading = &job->input.reading;
	reading_add_model(reading);
	AUTO(viewer_export_free)
	struct viewer_export *export = viewer_export_new(viewer, reading->model, &job->input.scope);
	reading->meet_class = viewer_export_meet_class;
	reading->notify = viewer_export_notice;
	reading->context = export;
	reading->out = job->path ? NULL : &job->out;
	TRY(scoped_reading_open(&job->input));
	TRY(open_output(job));
	viewer_export_run(export, reading->reader, &job->out);
	reading_finish(reading);
	return NULL;
}

static struct error *export_perfetto(struct export_job *job)
{
	return export_timeline(job, perfetto_new(&job->out));
}

static struct error *export_chrome(struct export_job *job)
{
	return export_timeline(job, chrome_new(&job->out));
}

static void write_pprof(struct export_job *job, const struct cpu_report *report)
{
	int64_t begin_ns = 0, end_ns = 0;
	trace_set_times(&job->input.reading.traces, &begin_ns, &end_ns);
	pprof_write(&job->out, report, MAX(begin_ns, job->input.scope.begin_ns),
		    MIN(end_ns, job->input.scope.end_ns));
}

static struct error *export_samples(struct export_job *job)
{
	AUTO_FINI(cpu_report) report = { .scope = &job->input.scope };
	TRY(scoped_reading_run(&job->input, cpu_report_observer(&report)));
	cpu_report_finish(&report);
	TRY(open_output(job));
	if (job->format->is_binary)
		write_pprof(job, &report);
	else
		folded_write(&job->out, &report);
	struct trace_set *traces = &job->input.reading.traces;
	AUTO(arena_free) struct arena *arena = arena_new();
	if (!report.all.samples)
		notice("%s", report_why_empty(&cpu_kind, report.scope, traces,
					      report_has_data(&cpu_kind, &traces->totals, false),
					      "\n  ", arena));
	AUTO_FREE char *warning = cpu_report_cut_warning(&report);
	if (warning)
		notice("warning: %s", warning);
	return NULL;
}

/* A trace with no clock has tables too, whose `ts` is null. */
static struct error *export_parquet(struct export_job *job)
{
	struct scoped_reading *input = &job->input;
	struct reading *reading = &input->reading;
	if (S_ISREG(path_status("%s/metadata", job->path).st_mode))
		return error_new(ERROR_FAILED, "%s is a trace's folder; write it somewhere else",
				 job->path);
	TRY(reading_open_facts(reading, &input->traces));
	if (input->begin.is_set || input->end.is_set)
		TRY(trace_set_need_clocks(&reading->traces));
	TRY(reading_resolve_range(reading, &input->begin, &input->end, false,
				  &input->scope.begin_ns, &input->scope.end_ns));
	struct error *err = parquet_export(&reading->traces, &input->scope, job->path);
	reading_finish(reading);
	return err;
}

#define FORMAT(...) .data = (&(const struct export_format){ .run = __VA_ARGS__ })

static const struct choice formats[] = {
	{ "perfetto", "Threads, scheduling, slices, counters and events, for ui.perfetto.dev",
	  FORMAT(export_perfetto, .is_binary = true) },
	{ "chrome", "The same as Trace Event JSON, for chrome://tracing and others",
	  FORMAT(export_chrome) },
	{ "pprof", "The CPU samples, for go tool pprof",
	  FORMAT(export_samples, .is_binary = true) },
	{ "folded", "The CPU samples as folded stacks, for flamegraph.pl and speedscope",
	  FORMAT(export_samples) },
	{ "parquet", "A folder with a file for each SQL table, for DuckDB, pandas and Polars",
	  FORMAT(export_parquet, .is_folder = true) },
	{ "clickhouse", "Load the events and all their facts, for queries across hosts",
	  FORMAT(NULL) },
	{ 0 },
};

#define OPTIONS_TYPE struct export_job
static const struct option_row rows[] = {
	{ "to", 0, "FORMAT", "Which format", TO(format_name), .choices = formats },
	{ "span", 0, SPAN_RULE, SPAN_RULE_HELP, TO_WITH(input.reading, take_span_rule) },
	HEADING("For a file:"),
	{ "output", 'o', "FILE", "In place of standard output; for parquet, a folder", TO(path),
	  .completes = COMPLETE_FILES },
	INCLUDE_FOR(input, scope_options),
	HEADING("With --to clickhouse, in place of those:"),
	{ "url", 0, "URL", "The server, as in https://HOST:8443", TO(fleet.urls) },
	{ "cluster", 0, "NAME", "Spread the tables over this cluster", TO(fleet.cluster) },
	{ "follow", 0, NULL, "Go on, and load each chunk of a rotating session as it closes",
	  TO(fleet.follows) },
	TEXT(CLICKHOUSE_ACCOUNT_HELP),
	{ 0 },
};

static struct error *parse(struct command_line *line, struct export_job *job)
{
	TRY(options_parse(line, job));
	struct scoped_reading *input = &job->input;
	input->traces.paths = line->operands;
	input->traces.path_count = line->operand_count;
	const char *name = job->format_name, *known = choice_names(line->arena, formats);
	const struct choice *format = choice_find(formats, name);
	if (!format)
		return name ? error_new(ERROR_USAGE, "there is no format '%s'; --to takes %s", name,
					known)
			    : error_new(ERROR_USAGE, "name a format with --to: %s", known);
	job->format = format->data;

	if (!job->format->run && (job->path || input->begin.is_set || input->end.is_set ||
				  input->scope.pids.count || input->scope.tids.count))
		return error_new(
			ERROR_USAGE,
			"--to clickhouse loads whole traces, and takes only --url, --cluster, --follow and --span");
	if (job->format->run && (job->fleet.urls.count || job->fleet.cluster || job->fleet.follows))
		return error_new(ERROR_USAGE,
				 "--url, --cluster and --follow go with --to clickhouse");
	if (job->path && strcmp(job->path, "-") == 0)
		job->path = NULL;
	if (job->format->is_folder && (!job->path || !*job->path))
		return error_new(ERROR_USAGE, "%s is a file for each table; name a folder with -o",
				 format->name);
	job->fleet.rules = &input->reading.rules;
	if (job->format->is_binary && !job->path && isatty(STDOUT_FILENO))
		return error_new(ERROR_USAGE, "%s is not text; name a file with -o", format->name);
	return NULL;
}

static void export_job_fini(struct export_job *job)
{
	scoped_reading_fini(&job->input);
	vector_fini(&job->fleet.urls);
	sink_fini(&job->out);
	auto_draft_free(&job->file);
}

static struct error *run(struct command_line *line)
{
	AUTO_FINI(export_job) job = { .out = sink_over(STDOUT_FILENO) };
	TRY(parse(line, &job));
	if (!job.format->run && !fleet_access)
		return clickhouse_program_run(line);
	if (!job.format->run)
		return fleet_access->load(&job.fleet, line->operands, line->operand_count,
					  &line->status);
	TRY(job.format->run(&job));
	if (!job.format->is_folder) // which has told of the gaps in each table
		reading_tell_misses(&job.input.reading);
	AUTO_FREE char *loss = loss_totals_text(&job.input.reading.traces.loss);
	if (loss)
		notice("warning: events were lost, so the export lacks them (%s)", loss);
	TRY(sink_finish(&job.out, job.path ?: "standard output"));
	if (job.file)
		TRY(draft_commit(job.file));
	line->status = reading_finish(&job.input.reading);
	return NULL;
}

const struct command export_command = {
	.name = "export",
	.summary = "Convert a trace for another tool",
	.usage = "--to FORMAT [OPTIONS] TRACE...",
	.examples = "tracelight export --to perfetto -o run1.pftrace run1\n"
		    "tracelight export --to parquet -o tables run1\n"
		    "tracelight export --to folded run1 | flamegraph.pl > run1.svg",
	.exit_status = READING_EXIT_STATUS,
	.options = rows,
	.completes = COMPLETE_TRACES,
	.run = run,
};
