/* `tracelight ui`: serves the page, with a trace open in it if one is named. */
#include "analysis/model/spans/span_rule.h"
#include "analysis/timeline/timeline.h"
#include "cli/full/serving.h"
#include "cli/read/reading.h"

struct ui_job {
	struct serving serving;
	string_vector span_rules;
};

static void ui_job_fini(struct ui_job *job)
{
	vector_fini(&job->span_rules);
}

static struct error *run(struct command_line *line)
{
	AUTO_FINI(ui_job) job = { 0 };
	TRY(options_parse(line, &job));
	if (line->operand_count > 1)
		return error_new(
			ERROR_USAGE,
			"name one trace; to see several on one timeline, name a folder that holds them");
	if (job.span_rules.count > (line->operands[0] ? SPAN_RULES_MAX : 0))
		return error_new(ERROR_USAGE,
				 "--span needs a trace, and can be given at most %d times",
				 SPAN_RULES_MAX);
	return serve_trace(&job.serving, &(struct timeline_input){ line->operands[0],
								   .span_rules = job.span_rules });
}

#define OPTIONS_TYPE struct ui_job
static const struct option_row rows[] = {
	INCLUDE_FOR(serving, serving_options),
	{ "span", 0, SPAN_RULE, SPAN_RULE_HELP, TO(span_rules) },
	TEXT("The address has a secret in it: whoever knows that can run programs as you.\n"
	     "From another machine, reach it through 'ssh -L N:127.0.0.1:N HOST'."),
	{ 0 },
};

const struct command ui_command = {
	.name = "ui",
	.summary = "Show a trace on a timeline, in the browser",
	.usage = "[--port N] [--no-open] [--span RULE] [TRACE]",
	.about =
		"Show a trace on a timeline in the browser, live if it is still being recorded; run programs "
		"with instruments; control sessions. Prints the page's address, and serves until Ctrl-C.",
	.examples = "tracelight ui run1\ntracelight ui --port 8642 --no-open",
	.options = rows,
	.completes = COMPLETE_TRACES,
	.run = run,
};
