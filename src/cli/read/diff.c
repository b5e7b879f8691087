/* `tracelight diff`: measures one figure in two sets of runs, and prints the changes. */
#include "base/format/units.h"
#include "cli/command.h"
#include "cli/read/comparing.h"
#include "print/fields_text.h"
#include "print/reports/comparison_output.h"
#include "print/reports/coverage_output.h"

struct diff_job {
	bool as_json;
	const char *figure, *per;
	struct comparing input;
	struct diff diff;
	struct sink out;
};

static const struct choice kinds[] = {
	{ "cpu", .help = "A row for each function; FIGURE is self or total" },
	{ "spans", .help = "For each span; p50 or any percentile, total, count, mean or max" },
	{ "syscalls", .help = "For each system call; count, total, mean, max or any percentile" },
	{ "heap", .help = "For each function; allocated, count, peak or leaked" },
	{ "locks", .help = "For each lock waited for; total or count" },
	{ 0 },
};

static struct error *take_range(const struct option_use *use)
{
	struct side *side = use->to;
	return time_range_parse(use->text, &side->begin, &side->end);
}

#define OPTIONS_TYPE struct diff_job
static const struct option_row rows[] = {
	{ "by", 0, "FIGURE", "What to compare; each kind's first is its default", TO(figure) },
	{ "per", 0, "SPAN", "Divide each trace's totals by its number of these spans", TO(per) },
	{ "base", 0, "TRACE", "One of several runs of the base; the operands are then the new runs",
	  TO(input.base.paths), .completes = COMPLETE_TRACES },
	{ "base-range", 0, "BEGIN,END", "Only this time of the base, as for print --timerange",
	  TO_WITH(input.base, take_range) },
	{ "new-range", 0, "BEGIN,END", "Only this time of the new runs",
	  TO_WITH(input.new, take_range) },
	{ "span", 0, SPAN_RULE, SPAN_RULE_HELP, TO(input.span_rules) },
	{ "json", 0, NULL, "As JSON", TO(as_json) },
	{ 0 },
};

static struct error *take_operands(struct diff_job *job, const char **words, size_t count)
{
	struct comparing *input = &job->input;
	enum subject_id subject;
	if (!count || !subject_find(words[0], &subject))
		return error_new(ERROR_USAGE,
				 "first say what to compare: cpu, spans, syscalls, heap or locks");
	struct metric metric;
	TRY(metric_init(&metric, subject, job->figure, job->per));
	vector_push(&input->metrics, metric);

	if (input->base.paths.count ? count < 2 : count != 3)
		return error_new(ERROR_USAGE, "name two traces, the base and the new one; or each "
					      "run of the base with --base, and then the new runs");
	for (size_t i = 1; i < count; i++)
		vector_push(input->base.paths.count ? &input->new.paths : &input->base.paths,
			    words[i]);
	return NULL;
}

/* This goes on standard output, so that a result that is saved or pasted keeps its warning. */
static void put_loss(struct sink *out, const struct side *side)
{
	vector_foreach(run, &side->runs) {
		if (!loss_totals_any(&run->loss))
			continue;
		sink_put(out, "\nEvents were lost in ");
		put_plain_string(out, run->path);
		sink_put(out, ", so its figures may be too low.\n");
	}
}

static void tell_gaps(struct diff_job *job, const struct side *side)
{
	const struct metric *metric = job->input.metrics.items;
	vector_foreach(run, &side->runs) {
		AUTO_VECTOR string_vector gaps = { 0 };
		run_find_gaps(run, metric->subject, NULL, COVERAGE_QUALIFIES, &gaps);
		if (metric->per)
			run_find_gaps(run, SUBJECT_SPANS, NULL, COVERAGE_QUALIFIES, &gaps);
		if (job->as_json || !isatty(job->out.fd))
			vector_foreach(gap, &gaps)
				notice("warning: %s: %s", run->path, *gap);
		if (!job->as_json)
			gaps_print(&job->out, run->path, &gaps);
	}
}

static void diff_job_fini(struct diff_job *job)
{
	diff_fini(&job->diff);
	comparing_fini(&job->input);
	sink_fini(&job->out);
}

static struct error *run_diff(struct command_line *line)
{
	AUTO_FINI(diff_job) job = { .out = sink_over(STDOUT_FILENO) };
	struct comparing *input = &job.input;
	TRY(options_parse(line, &job));
	TRY(take_operands(&job, line->operands, line->operand_count));
	TRY(comparing_read(input));
	TRY(diff_init(&job.diff, input->metrics.items, &input->base.runs, &input->new.runs));
	if (job.diff.unnamed_rows)
		notice("warning: functions with no symbol cannot be matched, and are left out (%s)",
		       format_count(job.diff.unnamed_rows).text);
	if (job.as_json) {
		diff_print_json(&job.out, &job.diff);
	} else {
		diff_print(&job.out, &job.diff);
		put_loss(&job.out, &input->base);
		put_loss(&job.out, &input->new);
	}
	tell_gaps(&job, &input->base);
	tell_gaps(&job, &input->new);
	TRY(sink_finish(&job.out, "standard output"));
	line->status = input->is_damaged ? EXIT_READ_IN_PART : 0;
	return NULL;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Say what changed between two traces",
	.usage = "KIND [OPTIONS] BASE NEW\nKIND [OPTIONS] --base BASE [--base BASE]... NEW...",
	.about = "Figures before and after, matched by name, the largest rise first.",
	.examples = "tracelight diff cpu --per request before after",
	.exit_status = "0, whatever changed; 3 if a part could not be read; 1 if a trace lacks the "
		       "data; 2 for wrong usage. To fail on a change, see 'tracelight check'.",
	.options = rows,
	.keywords = kinds,
	.completes = COMPLETE_TRACES,
	.run = run_diff,
};
