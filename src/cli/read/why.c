/* `tracelight why`: asks a trace's facts where the time of one span went. */
#include "cli/command.h"
#include "cli/read/reading.h"
#include "print/reports/why_output.h"

struct why_job {
	struct why_question question;
	bool as_json, has_percentile;
	struct reading reading;
};

static struct error *take_percentile(const struct option_use *use)
{
	struct why_job *job = use->to;
	const char *text = use->text;
	const char *number = text + (*text == 'p' || *text == 'P');
	char *end;
	double percentile = strtod(number, &end);
	if (end == number || end[*end == '%'] || !(percentile >= 0 && percentile <= 100))
		return error_new(ERROR_USAGE, "--percentile takes a number from 0 to 100, not '%s'",
				 text);
	job->question.percentile = percentile;
	job->has_percentile = true;
	return NULL;
}

static struct error *take_span(const struct option_use *use)
{
	struct why_job *job = use->to;
	if (strchr(use->text, '=') || strstr(use->text, ".."))
		return reading_add_rule(&job->reading, use->text);
	if (job->question.name)
		return error_new(ERROR_USAGE, "name one span, not two");
	job->question.name = use->text;
	return NULL;
}

#define OPTIONS_TYPE struct why_job
static const struct option_row rows[] = {
	{ "span", 0, "NAME", "Which spans; 'tracelight report spans' lists them",
	  .take = take_span },
	{ "span", 0, SPAN_RULE, .help = "The same, made from two events" },
	{ "id", 0, "ID", "The one with this id; spans with none are numbered from 1",
	  TO(question.id) },
	{ "percentile", 0, "P", "The one at this percentile, such as 50, 99.9 or 100",
	  .take = take_percentile },
	{ "json", 0, NULL, "As JSON", TO(as_json) },
	{ 0 },
};

static struct error *parse(struct command_line *line, struct why_job *job)
{
	TRY(options_parse(line, job));
	if (!job->question.name && job->reading.rules.count == 1)
		job->question.name = job->reading.rules.items[0].name;
	if (!job->question.name)
		return error_new(
			ERROR_USAGE,
			"say which spans with --span NAME; 'tracelight report spans' lists them");
	if (job->question.id && job->has_percentile)
		return error_new(ERROR_USAGE, "choose a span with either --id or --percentile");
	return line->operand_count == 1 ? NULL : error_new(ERROR_USAGE, "name one trace's folder");
}

static void why_job_fini(struct why_job *job)
{
	reading_fini(&job->reading);
}

static struct error *run(struct command_line *line)
{
	AUTO_FINI(why_job) job = { .question.percentile = 100 };
	TRY(parse(line, &job));
	TRY(reading_open_facts(&job.reading, &(struct ctf_reader_options){ .paths = line->operands,
									   .path_count = 1 }));
	AUTO_FINI(why) why = { 0 };
	struct error *err = why_ask(&why, &job.reading.traces, &job.question);
	int status = reading_finish(&job.reading);
	TRY(err);
	AUTO_SINK struct sink out = sink_over(STDOUT_FILENO);
	(job.as_json ? why_print_json : why_print)(&out, &why);
	line->status = status;
	return sink_finish(&out, "standard output");
}

const struct command why_command = {
	.name = "why",
	.summary = "Explain why one request was slow",
	.usage = "--span NAME [--id ID | --percentile P] [--json] TRACE",
	.about =
		"Split one span's time into queued, running, waiting for a CPU and blocked, and follow "
		"each wait to its cause. It takes the slowest span, unless told which.",
	.examples = "tracelight record -o run -i default -i locks -- ./server\n"
		    "tracelight why --span request --percentile 99 run",
	.exit_status =
		"0 on success; 3 if a part could not be read; 1 with no such span; 2 for wrong usage.",
	.options = rows,
	.completes = COMPLETE_TRACES,
	.run = run,
};
