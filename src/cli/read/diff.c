/* `tracelight diff`: measures one figure in two sets of runs, and prints the changes. */
#include "cli/command.h"
#include "cli/read/comparing.h"
#include "print/reports/comparison_output.h"

struct diff_job {
	bool as_json;
	const char *figure, *per;
	struct comparing input;
	struct diff diff;
	struct sink out;
};

#define CHOICE(name, report_help, diff_help) { #name, .help = (diff_help) },
static const struct choice kinds[] = { FOR_EACH_REPORT(CHOICE){ 0 } };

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

static struct error *take_operands(struct diff_job *job, const struct command_line *line)
{
	const char **words = line->operands;
	size_t count = line->operand_count;
	struct comparing *input = &job->input;
	const struct report_kind *subject = subject_find(words[0]);
	if (!subject)
		return error_new(ERROR_USAGE, "first say what to compare; there are %s",
				 report_kind_names(line->arena, 0));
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

static bool is_damaged(const run_vector *runs)
{
	vector_foreach(run, runs)
		if (run->loss.damage)
			return true;
	return false;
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
	TRY(take_operands(&job, line));
	TRY(comparing_read(input));
	TRY(diff_init(&job.diff, input->metrics.items, &input->base.runs, &input->new.runs));
	if (job.as_json) {
		struct json_writer json = { .sink = &job.out };
		json_put_diff(&json, NULL, &job.diff);
		json_end_document(&json);
	} else {
		diff_print(&job.out, &job.diff);
	}
	AUTO_VECTOR note_vector notes = { 0 };
	diff_list_notes(&job.diff, &input->base.runs, &input->new.runs, &notes);
	tell_notes(&notes, job.as_json ? NULL : &job.out);
	TRY(sink_finish(&job.out, "standard output"));
	line->status = is_damaged(&input->base.runs) || is_damaged(&input->new.runs)
			       ? EXIT_READ_IN_PART
			       : 0;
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
