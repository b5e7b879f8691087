#include "analysis/export/pprof.h"
#include "analysis/export/viewer_export.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/full/fleet.h"
#include "print/reports/cpu_output.h"
#include "print/reports/summary_output.h"

static const char usage[] =
	"Usage: tracelight export --to FORMAT [OPTIONS] TRACE...\n"
	"\n"
	"  perfetto    threads, scheduling, slices, counters and events, for ui.perfetto.dev\n"
	"  chrome      the same as Trace Event JSON, for chrome://tracing and others\n"
	"  pprof       the CPU samples, for go tool pprof\n"
	"  folded      the CPU samples as folded stacks, for flamegraph.pl and speedscope\n"
	"  clickhouse  load events, calls and samples into tables, for queries across hosts\n"
	"\n"
	"  -o, --output FILE\n"
	"                    in place of standard output\n" SCOPE_OPTIONS_HELP SPAN_RULE_HELP "\n"
	"With --to clickhouse, in place of those:\n"
	"      --url URL     the server, as in https://HOST:8443\n"
	"      --cluster NAME\n"
	"                    spread the tables over this cluster\n"
	"      --follow      go on, and load each chunk of a rotating session as it closes\n"
	"\n" CLICKHOUSE_ACCOUNT_HELP "\n"
	"  tracelight export --to perfetto -o run1.pftrace run1\n"
	"  tracelight export --to folded run1 | flamegraph.pl > run1.svg\n"
	"\n"
	"Exit status: 0; 3 if a part could not be read; 1 if nothing could; 2 for wrong usage.\n";

struct export_job {
	const struct export_format *format;
	const char *path; /* NULL for standard output */
	struct draft *file;
	struct scoped_reading input;
	struct sink out;
	struct fleet_export fleet;
	bool has_file_options, has_fleet_options;
};

struct export_format {
	const char *name;
	struct error *(*run)(struct export_job *job); /* NULL for ClickHouse, which is no file */
	bool is_binary;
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
	reading_add_model(reading, true);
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
	ctf_reader_start_time(job->input.reading.reader, &begin_ns);
	ctf_reader_end_time(job->input.reading.reader, &end_ns);
	pprof_write(&job->out, report, MAX(begin_ns, job->input.scope.begin_ns),
		    MIN(end_ns, job->input.scope.end_ns));
}

static struct error *export_samples(struct export_job *job)
{
	AUTO_CPU_REPORT struct cpu_report report = { .scope = &job->input.scope };
	reading_add_model(&job->input.reading, false);
	cpu_report_observe(&report, job->input.reading.model);
	TRY(scoped_reading_run(&job->input));
	cpu_report_finish(&report);
	TRY(open_output(job));
	if (job->format->is_binary)
		write_pprof(job, &report);
	else
		cpu_report_print_folded(&job->out, &report);
	if (!report.all.samples)
		scoped_reading_say_why_empty(&job->input, report.has_any, TOPIC_CPU);
	AUTO_FREE char *warning = cpu_report_cut_warning(&report);
	if (warning)
		notice("warning: %s", warning);
	return NULL;
}

static const struct export_format formats[] = {
	{ "perfetto", export_perfetto, .is_binary = true },
	{ "chrome", export_chrome, .is_binary = false },
	{ "pprof", export_samples, .is_binary = true },
	{ "folded", export_samples, .is_binary = false },
	{ "clickhouse", NULL, .is_binary = false },
};

static struct error *find_format(const char *name, const struct export_format **format)
{
	AUTO_TEXT struct text known = { 0 };
	for (*format = formats; *format < formats + ARRAY_SIZE(formats); ++*format) {
		if (name && strcasecmp((*format)->name, name) == 0)
			return NULL;
		text_printf(&known, "%s%s", *format == formats ? "" : ", ", (*format)->name);
	}
	return name ? error_new(ERROR_USAGE, "there is no format '%s'; --to takes %s", name,
				known.bytes)
		    : error_new(ERROR_USAGE, "name a format with --to: %s", known.bytes);
}

static struct error *apply_option(struct export_job *job, int option, const char *text)
{
	*(strchr("UCF", option) ? &job->has_fleet_options : &job->has_file_options) = true;
	switch (option) {
	case 'o':
		job->path = strcmp(text, "-") == 0 ? NULL : text;
		return NULL;
	case 's':
		return reading_add_rule(&job->input.reading, text);
	case 'U':
		vector_push(&job->fleet.urls, text);
		return NULL;
	case 'C':
		job->fleet.cluster = text;
		return NULL;
	case 'F':
		job->fleet.follows = true;
		return NULL;
	default:
		return scoped_reading_take_option(&job->input, option, text);
	}
}

/* Leaves the format NULL after --help. */
static struct error *parse_options(int argc, char **argv, struct export_job *job)
{
	static const struct option names[] = {
		{ "to", required_argument, NULL, 'f' },
		{ "output", required_argument, NULL, 'o' },
		{ "span", required_argument, NULL, 's' },
		{ "url", required_argument, NULL, 'U' },
		{ "cluster", required_argument, NULL, 'C' },
		{ "follow", no_argument, NULL, 'F' },
		SCOPE_OPTIONS,
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *format = NULL;
	for (int option = 0; option != -1;) {
		TRY(option_next(argc, argv, ":o:b:e:h", names, &option));
		if (option == 'h') {
			fputs(usage, stdout);
			return NULL;
		}
		if (option == 'f')
			format = optarg;
		else if (option != -1)
			TRY(apply_option(job, option, optarg));
	}
	job->input.traces.paths = (const char **)argv + optind;
	job->input.traces.path_count = argc - optind;
	return find_format(format, &job->format);
}

static void export_job_fini(struct export_job *job)
{
	scoped_reading_fini(&job->input);
	vector_fini(&job->fleet.urls);
	sink_fini(&job->out);
	auto_draft_free(&job->file);
}

struct error *cmd_export(int argc, char **argv, int *status)
{
	__attribute__((cleanup(
		export_job_fini))) struct export_job job = { .out = sink_over(STDOUT_FILENO) };
	TRY(parse_options(argc, argv, &job));
	if (!job.format)
		return NULL;
	if (!job.format->run && job.has_file_options)
		return error_new(
			ERROR_USAGE,
			"--to clickhouse loads whole traces, and takes only --url, --cluster and --follow");
	if (!job.format->run)
		return fleet_export_run(&job.fleet, job.input.traces.paths,
					job.input.traces.path_count, status);
	if (job.has_fleet_options)
		return error_new(ERROR_USAGE,
				 "--url, --cluster and --follow go with --to clickhouse");
	if (job.format->is_binary && !job.path && isatty(STDOUT_FILENO))
		return error_new(ERROR_USAGE, "%s is not text; name a file with -o",
				 job.format->name);
	TRY(job.format->run(&job));
	reading_tell_misses(&job.input.reading);
	AUTO_FREE char *loss = loss_totals_text(&job.input.reading.loss);
	if (loss)
		notice("warning: events were lost, so the export lacks them (%s)", loss);
	TRY(sink_finish(&job.out, job.path ?: "standard output"));
	if (job.file)
		TRY(draft_commit(job.file));
	*status = reading_finish(&job.input.reading);
	return NULL;
}
