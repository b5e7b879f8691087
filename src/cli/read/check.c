#include "cli/command.h"
#include "cli/read/comparing.h"
#include "print/reports/comparison_output.h"

static const char usage[] =
	"Usage: tracelight check [--base TRACE]... --max RULE... TRACE...\n"
	"\n"
	"Test runs against limits, for CI. Each trace is one run.\n"
	"\n"
	"      --max RULE    WHAT[.FIGURE][/SPAN]=LIMIT; can be repeated\n"
	"      --base TRACE  a run to compare with; can be repeated\n" SPAN_RULE_HELP
	"      --json        as JSON\n"
	"\n"
	"  req.p99=20ms              a span's percentile; also mean, max, total and count\n"
	"  req.p50=+10%              at most this much above the base; also +2ms\n"
	"  syscalls/req=12           system calls for each span called req\n"
	"  syscalls:write/req=+0.5   those of one name\n"
	"  cpu:parse.total/req=+20%  CPU time in a function and what it calls; also self\n"
	"  heap.peak=64M             also allocated, count and leaked\n"
	"  locks/req=100us           time spent waiting for locks; also count\n"
	"\n"
	"  tracelight check --base before --max req.p50=+10% --max heap.peak=64M after\n"
	"\n"
	"Exit status: 0 if every rule passes; 4 if one fails; 5 if it cannot tell, because of noise,\n"
	"loss or missing data; 1 if a trace cannot be opened; 2 for wrong usage.\n";

struct check_job {
	bool as_json, is_answered;
	struct arena *arena;
	VECTOR(struct limit) limits; /* in the order of the metrics */
	struct comparing input;
	finding_vector findings;
	struct sink out;
};

static struct error *add_limit(struct check_job *job, const char *text)
{
	if (job->limits.count == LIMITS_MAX)
		return error_new(ERROR_USAGE, "--max can be given at most %d times", LIMITS_MAX);
	struct limit limit;
	TRY(limit_parse(job->arena, text, &limit));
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

static struct error *parse_options(int argc, char **argv, struct check_job *job)
{
	static const struct option names[] = {
		{ "max", required_argument, NULL, 'm' },  { "base", required_argument, NULL, 'b' },
		{ "span", required_argument, NULL, 's' }, { "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },	  { 0 },
	};
	for (int option = 0; option != -1;) {
		TRY(option_next(argc, argv, ":h", names, &option));
		if (option == 'h') {
			fputs(usage, stdout);
			job->is_answered = true;
			return NULL;
		}
		if (option == 'm')
			TRY(add_limit(job, optarg));
		else if (option == 'b')
			vector_push(&job->input.base.paths, optarg);
		else if (option == 's')
			vector_push(&job->input.span_rules, optarg);
		job->as_json |= option == 'j';
	}
	for (int i = optind; i < argc; i++)
		vector_push(&job->input.new.paths, argv[i]);
	return need_all_parts(job);
}

static void check_job_fini(struct check_job *job)
{
	vector_fini(&job->findings);
	vector_fini(&job->limits);
	comparing_fini(&job->input);
	arena_free(job->arena);
	sink_fini(&job->out);
}

struct error *cmd_check(int argc, char **argv, int *status)
{
	static const int statuses[] = { [OUTCOME_PASS] = EXIT_SUCCESS,
					[OUTCOME_UNKNOWN] = EXIT_CANNOT_TELL,
					[OUTCOME_FAIL] = EXIT_REGRESSION };
	__attribute__((cleanup(check_job_fini))) struct check_job job = {
		.arena = arena_new(), .out = sink_over(STDOUT_FILENO)
	};
	TRY(parse_options(argc, argv, &job));
	if (job.is_answered)
		return NULL;
	TRY(comparing_read(&job.input));
	enum outcome worst = OUTCOME_PASS;
	for (size_t i = 0; i < job.limits.count; i++) {
		struct finding finding = check_limit(job.arena, &job.limits.items[i], i,
						     &job.input.base.runs, &job.input.new.runs);
		worst = MAX(worst, finding.outcome);
		vector_push(&job.findings, finding);
	}
	(job.as_json ? findings_print_json : findings_print)(&job.out, &job.findings);
	TRY(sink_finish(&job.out, "standard output"));
	*status = statuses[worst];
	return NULL;
}
