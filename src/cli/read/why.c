#include "cli/command.h"
#include "cli/read/reading.h"
#include "print/reports/why_output.h"

#include <signal.h>

static const char usage[] =
	"Usage: tracelight why --span NAME [--id ID | --percentile P] [--json] TRACE\n"
	"\n"
	"Splits one span's time into queued, running, waiting for a CPU and blocked, and follows\n"
	"each wait to its cause. It takes the slowest span, unless told which.\n"
	"\n"
	"  tracelight record -o run -i default -i locks -- ./server\n"
	"  tracelight why --span request --percentile 99 run\n"
	"\n"
	"      --span NAME     which spans; 'tracelight report spans' lists them\n"
	"      --span NAME=BEGIN..END[/FIELD]\n"
	"                      the same, made from two events\n"
	"      --id ID         the one with this id; spans with none are numbered from 1\n"
	"      --percentile P  the one at this percentile, such as 50, 99.9 or 100\n"
	"      --json          as JSON\n"
	"\n"
	"Exit status: 0; 3 if a part could not be read; 1 with no such span; 2 for wrong usage.\n";

struct why_job {
	struct why_question question;
	bool as_json, has_percentile, is_answered;
	struct reading reading; /* for its rules and its bar */
};

static struct error *parse_percentile(const char *text, double *percentile)
{
	const char *number = text + (*text == 'p' || *text == 'P');
	char *end;
	*percentile = strtod(number, &end);
	if (end == number || end[*end == '%'] || !(*percentile >= 0 && *percentile <= 100))
		return error_new(ERROR_USAGE, "--percentile takes a number from 0 to 100, not '%s'",
				 text);
	return NULL;
}

static struct error *apply_option(struct why_job *job, int option, const char *text)
{
	switch (option) {
	case 's':
		if (strchr(text, '=') || strstr(text, ".."))
			return reading_add_rule(&job->reading, text);
		if (job->question.name)
			return error_new(ERROR_USAGE, "name one span, not two");
		job->question.name = text;
		return NULL;
	case 'i':
		job->question.id = text;
		return NULL;
	case 'p':
		job->has_percentile = true;
		return parse_percentile(text, &job->question.percentile);
	default:
		job->as_json |= option == 'j';
		job->is_answered |= option == 'h';
		return NULL;
	}
}

static struct error *parse_options(int argc, char **argv, struct why_job *job)
{
	static const struct option names[] = {
		{ "span", required_argument, NULL, 's' },
		{ "id", required_argument, NULL, 'i' },
		{ "percentile", required_argument, NULL, 'p' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	for (int option = 0; option != -1;) {
		TRY(option_next(argc, argv, ":h", names, &option));
		TRY(apply_option(job, option, optarg));
	}
	if (job->is_answered)
		return NULL;
	if (!job->question.name && job->reading.rules.count == 1)
		job->question.name = job->reading.rules.items[0].name;
	if (!job->question.name)
		return error_new(
			ERROR_USAGE,
			"say which spans with --span NAME; 'tracelight report spans' lists them");
	if (job->question.id && job->has_percentile)
		return error_new(ERROR_USAGE, "choose a span with either --id or --percentile");
	return argc - optind == 1 ? NULL : error_new(ERROR_USAGE, "name one trace's folder");
}

static void show_progress(void *bar, double done)
{
	if (progress_bar_is_due(bar))
		progress_bar_show(bar, done);
}

static void why_job_fini(struct why_job *job)
{
	reading_fini(&job->reading);
}

struct error *cmd_why(int argc, char **argv, int *status)
{
	__attribute__((cleanup(why_job_fini))) struct why_job job = { .question.percentile = 100 };
	TRY(parse_options(argc, argv, &job));
	if (job.is_answered) {
		fputs(usage, stdout);
		return NULL;
	}
	const struct facts_source source = { argv[optind], &job.reading.rules, show_progress,
					     &job.reading.bar };
	AUTO(facts_close) struct facts *facts = NULL;
	progress_bar_start(&job.reading.bar);
	struct error *err = facts_open(&source, &facts);
	progress_bar_stop(&job.reading.bar);
	TRY(err);
	vector_foreach(warning, &facts->warnings)
		notice("warning: %s", names_text(&facts->names, *warning));

	AUTO_WHY struct why why = { 0 };
	TRY(why_ask(&why, facts, &job.question));
	AUTO_SINK struct sink out = sink_over(STDOUT_FILENO);
	signal(SIGPIPE, SIG_IGN);
	(job.as_json ? why_print_json : why_print)(&out, &why);
	*status = facts->totals.loss.damage ? EXIT_READ_IN_PART : 0;
	return sink_finish(&out, "standard output");
}
