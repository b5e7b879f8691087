/* `tracelight check`: tests the figures of runs against limits, and sets the exit status. */
#include "cli/command.h"
#include "cli/read/comparing.h"
#include "print/reports/comparison_output.h"

struct check_job {
	bool as_json;
	VECTOR(struct limit) limits; /* in the order of the metrics */
	struct comparing input;
	finding_vector findings;
	struct sink out;
};

static struct error *take_limit(const struct option_use *use)
{
	struct check_job *job = use->to;
	if (job->limits.count == LIMITS_MAX)
		return error_new(ERROR_USAGE, "--max can be given at most %d times", LIMITS_MAX);
	struct limit limit;
	TRY(limit_parse(use->line->arena, use->text, &limit));
	vector_push(&job->limits, limit);
	vector_push(&job->input.metrics, limit.metric);
	return NULL;
}

static struct error *need_all_parts(const struct check_job *job)
{
	if (!job->limits.count)
		return error_new(ERROR_USAGE, "give a rule, as in --max req.p99=20ms");
	if (!job->input.new.paths.count)
		return error_new(ERROR_USAGE, "name a trace's folder");
	vector_foreach(limit, &job->limits)
		if (limit->factor > 0 && !job->input.base.paths.count)
			return error_new(ERROR_USAGE, "rule '%s' is relative, so it needs --base",
					 limit->text);
	return NULL;
}

#define OPTIONS_TYPE struct check_job
static const struct option_row rows[] = {
	{ "max", 0, "RULE", "WHAT[.FIGURE][/SPAN]=LIMIT; can be repeated", .take = take_limit },
	{ "base", 0, "TRACE", "A run to compare with; can be repeated", TO(input.base.paths),
	  .completes = COMPLETE_TRACES },
	{ "span", 0, SPAN_RULE, SPAN_RULE_HELP, TO(input.span_rules) },
	{ "json", 0, NULL, "As JSON", TO(as_json) },
	TERM("req.p99=20ms", "A span's percentile; also mean, max, total and count"),
	TERM("req.p50=+10%", "At most this much above the base; also +2ms"),
	TERM("syscalls/req=12", "System calls for each span called req"),
	TERM("syscalls:write/req=+0.5", "Those of one name"),
	TERM("cpu:parse.total/req=+20%", "CPU time in a function and what it calls; also self"),
	TERM("heap.peak=64M", "Also allocated, count and leaked"),
	TERM("locks/req=100us", "Time spent waiting for locks; also count"),
	TERM("io:/data/log.syncs/req=1",
	     "I/O on one file; also time, calls, reads, writes, read_bytes, written_bytes"),
	TERM("sched:worker.cpu_wait=+20%",
	     "The threads of one name; also running, blocked and runs"),
	{ 0 },
};

static void check_job_fini(struct check_job *job)
{
	vector_fini(&job->findings);
	vector_fini(&job->limits);
	comparing_fini(&job->input);
	sink_fini(&job->out);
}

static struct error *run_check(struct command_line *line)
{
	static const int statuses[] = { [OUTCOME_PASS] = EXIT_SUCCESS,
					[OUTCOME_UNKNOWN] = EXIT_CANNOT_TELL,
					[OUTCOME_FAIL] = EXIT_REGRESSION };
	AUTO_FINI(check_job) job = { .out = sink_over(STDOUT_FILENO) };
	TRY(options_parse(line, &job));
	for (const char **path = line->operands; *path; path++)
		vector_push(&job.input.new.paths, *path);
	TRY(need_all_parts(&job));
	TRY(comparing_read(&job.input));
	AUTO_VECTOR note_vector losses = { 0 };
	runs_list_losses(&job.input.base.runs, &losses);
	runs_list_losses(&job.input.new.runs, &losses);
	tell_notes(&losses, NULL);
	enum outcome worst = OUTCOME_PASS;
	for (size_t i = 0; i < job.limits.count; i++) {
		struct finding finding = check_limit(line->arena, &job.limits.items[i], i,
						     &job.input.base.runs, &job.input.new.runs);
		worst = MAX(worst, finding.outcome);
		vector_push(&job.findings, finding);
	}
	(job.as_json ? findings_print_json : findings_print)(&job.out, &job.findings);
	TRY(sink_finish(&job.out, "standard output"));
	line->status = statuses[worst];
	return NULL;
}

const struct command check_command = {
	.name = "check",
	.summary = "Test traces against limits, for CI",
	.usage = "[--base TRACE]... --max RULE... TRACE...",
	.about = "Test runs against limits, for CI. Each trace is one run.",
	.examples = "tracelight check --base before --max req.p50=+10% --max heap.peak=64M after",
	.exit_status =
		"0 if every rule passes; 4 if one fails; 5 if it cannot tell, because of noise, "
		"loss or missing data; 1 if a trace cannot be opened; 2 for wrong usage.",
	.options = rows,
	.completes = COMPLETE_TRACES,
	.run = run_check,
};
