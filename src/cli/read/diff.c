#include "base/format/units.h"
#include "cli/command.h"
#include "cli/read/comparing.h"
#include "print/fields_text.h"
#include "print/reports/comparison_output.h"
#include "print/reports/coverage_output.h"

static const char usage[] =
	"Usage: tracelight diff KIND [OPTIONS] BASE NEW\n"
	"       tracelight diff KIND [OPTIONS] --base BASE [--base BASE]... NEW...\n"
	"\n"
	"Figures before and after, matched by name, the largest rise first.\n"
	"\n"
	"  KIND      one row for each   FIGURE; the first is the default\n"
	"  cpu       function           self, total\n"
	"  spans     span               p50 or any percentile, total, count, mean, max\n"
	"  syscalls  system call        count, total, mean, max, or any percentile\n"
	"  heap      function           allocated, count, peak, leaked\n"
	"  locks     lock waited for    total, count\n"
	"\n"
	"      --by FIGURE   what to compare\n"
	"      --per SPAN    divide each trace's totals by its number of these spans\n"
	"      --base TRACE  one of several runs of the base; the operands are then the new runs\n"
	"      --base-range BEGIN,END\n"
	"      --new-range BEGIN,END\n"
	"                    only this time of a side, as for print --timerange\n" SPAN_RULE_HELP
	"      --json        as JSON\n"
	"\n"
	"  tracelight diff cpu --per request before after\n"
	"\n"
	"Exit status: 0, whatever changed; 3 if a part could not be read; 1 if a trace lacks the\n"
	"data; 2 for wrong usage. To fail on a change, see 'tracelight check'.\n";

struct diff_job {
	bool as_json, is_answered;
	const char *figure, *per;
	struct comparing input;
	struct diff diff;
	struct sink out;
};

static struct error *apply_option(struct diff_job *job, int option, const char *text)
{
	struct side *base = &job->input.base, *new = &job->input.new;
	switch (option) {
	case 'j':
		job->as_json = true;
		break;
	case 'f':
		job->figure = text;
		break;
	case 'p':
		job->per = text;
		break;
	case 'b':
		vector_push(&base->paths, text);
		break;
	case 's':
		vector_push(&job->input.span_rules, text);
		break;
	case 'B':
		return time_range_parse(text, &base->begin, &base->end);
	case 'N':
		return time_range_parse(text, &new->begin, &new->end);
	default:
		break;
	}
	return NULL;
}

static struct error *take_operands(struct diff_job *job, char **words, int count)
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
	for (int i = 1; i < count; i++)
		vector_push(input->base.paths.count ? &input->new.paths : &input->base.paths,
			    words[i]);
	return NULL;
}

static struct error *parse_options(int argc, char **argv, struct diff_job *job)
{
	static const struct option names[] = {
		{ "by", required_argument, NULL, 'f' },
		{ "per", required_argument, NULL, 'p' },
		{ "base", required_argument, NULL, 'b' },
		{ "base-range", required_argument, NULL, 'B' },
		{ "new-range", required_argument, NULL, 'N' },
		{ "span", required_argument, NULL, 's' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	for (int option = 0; option != -1;) {
		TRY(option_next(argc, argv, ":h", names, &option));
		if (option == 'h') {
			fputs(usage, stdout);
			job->is_answered = true;
			return NULL;
		}
		TRY(apply_option(job, option, optarg));
	}
	return take_operands(job, argv + optind, argc - optind);
}

/* Text that is saved or pasted keeps its caveat. */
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

struct error *cmd_diff(int argc, char **argv, int *status)
{
	__attribute__((cleanup(diff_job_fini))) struct diff_job job = { .out = sink_over(
										STDOUT_FILENO) };
	struct comparing *input = &job.input;
	TRY(parse_options(argc, argv, &job));
	if (job.is_answered)
		return NULL;
	TRY(comparing_read(input));
	TRY(diff_init(&job.diff, input->metrics.items, &input->base.runs, &input->new.runs));
	if (job.diff.nameless)
		notice("warning: functions with no symbol cannot be matched, and are left out (%s)",
		       format_count(job.diff.nameless).text);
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
	*status = input->is_damaged ? EXIT_READ_IN_PART : 0;
	return NULL;
}
