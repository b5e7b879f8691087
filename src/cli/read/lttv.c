/* LTTV's command line, for those who put the link of that name on PATH. */
#include "cli/command.h"
#include "cli/read/printer.h"

struct lttv_job {
	string_vector traces;
	bool has_dump_module;
	struct print_options print;
};

static void lttv_job_fini(struct lttv_job *job)
{
	vector_fini(&job->traces);
}

/* textDump loaded the other two by itself, but scripts often name them. */
static struct error *take_module(const struct option_use *use)
{
	if (strcasecmp(use->text, "textDump") == 0)
		return take_flag(use);
	if (strcasecmp(use->text, "batchAnalysis") == 0 || strcasecmp(use->text, "textFilter") == 0)
		return NULL;
	return error_new(ERROR_USAGE,
			 "of LTTV's modules only textDump is here, not '%s'; for statistics, "
			 "see 'tracelight report --help'",
			 use->text);
}

static struct error *take_expression(const struct option_use *use)
{
	struct lttv_options *lttv = use->to;
	if (lttv->filter)
		return error_new(ERROR_USAGE, "give -e once, and join conditions with & or |");
	return lttv_filter_parse(use->line->arena, use->text, &lttv->filter);
}

static struct error *run(struct command_line *line)
{
	AUTO_FINI(lttv_job) job = { .print = { .format = PRINT_LTTV,
					       .pretty.time.seconds = true } };
	TRY(options_parse(line, &job));
	if (line->operand_count)
		return error_new(ERROR_USAGE, "unexpected '%s'; a trace is given with -t",
				 line->operands[0]);
	if (!job.has_dump_module)
		return error_new(ERROR_USAGE, "name the module: -m textDump");
	job.print.reader.paths = job.traces.items;
	job.print.reader.path_count = job.traces.count;
	return print_run(&job.print, &line->status);
}

#define OPTIONS_TYPE struct lttv_job
static const struct option_row rows[] = {
	{ "module", 'm', "NAME", "The module to run: textDump",
	  TO_WITH(has_dump_module, take_module) },
	{ "trace", 't', "DIR", "A trace; may be repeated", TO(traces) },
	{ "output", 'o', "FILE", "Instead of standard output", TO(print.output_path) },
	{ "expression", 'e', "FILTER", "Such as 'event.facility=user_generic & state.pid=327'",
	  TO_WITH(print.lttv, take_expression) },
	{ "process_state", 0, NULL, "Add the thread's status after its mode",
	  TO(print.lttv.shows_status) },
	{ 0 },
};

const struct command lttv_command = {
	.name = "lttv",
	.link = "lttv",
	.usage = "-m textDump -t DIR [OPTIONS]",
	.about = "Write CTF traces as LTTV's text dump, as 'tracelight print --format lttv' does.",
	.options = rows,
	.run = run,
};
