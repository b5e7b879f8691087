/* `tracelight pack`: writes a trace, or a range of it, as one archive. */
#include "analysis/pack/pack.h"
#include "base/format/units.h"
#include "base/os/signals.h"
#include "cli/command.h"
#include "cli/read/reading.h"
#include "print/fields_text.h"

struct pack_job {
	struct pack_options options;
	struct reading reading; /* for its rules */
	struct pack_summary summary;
};

static volatile sig_atomic_t is_cancelled;

static void cancel(const siginfo_t *info)
{
	is_cancelled = info->si_signo;
}

static void warn(const char *message)
{
	notice("warning: %s", message);
}

static void print_summary(struct sink *out, const struct pack_options *options,
			  const struct pack_summary *summary)
{
	sink_printf(out, "Packed %s event%s into %s (%s), which unpacks to %s/.\n",
		    format_count(summary->events).text, summary->events == 1 ? "" : "s",
		    options->output_path, format_size(summary->bytes).text, summary->top_folder);
	sink_put(out, summary->sources.count ? "It includes these source files:\n"
					     : "It includes no source files.\n");
	vector_foreach(file, &summary->sources) {
		sink_put(out, "  ");
		put_plain_string(out, *file);
		sink_put(out, "\n");
	}
	if (summary->absent_sources)
		sink_printf(out, "Left out, as not on this machine or not source: %zu.\n",
			    summary->absent_sources);
}

static void pack_job_fini(struct pack_job *job)
{
	reading_fini(&job->reading);
	vector_fini(&job->summary.sources);
}

static struct error *run(struct command_line *line)
{
	AUTO_FINI(pack_job) job = { .options = { .rules = &job.reading.rules,
						 .is_cancelled = &is_cancelled,
						 .warn = warn } };
	TRY(options_parse(line, &job));
	if (!job.options.output_path || !is_named_as_pack(job.options.output_path))
		return error_new(ERROR_USAGE, "name the file to write with -o FILE.tar.zst");
	if (line->operand_count != 1)
		return error_new(ERROR_USAGE, "name one trace's folder");
	job.options.trace_path = line->operands[0];
	// So that what is half made is removed.
	signals_catch(SIGNALS_FATAL, cancel);
	TRY(pack_write(line->arena, &job.options, &job.summary));
	AUTO_SINK struct sink out = sink_over(STDOUT_FILENO);
	print_summary(&out, &job.options, &job.summary);
	line->status = job.summary.is_damaged ? EXIT_READ_IN_PART : 0;
	return sink_finish(&out, "standard output");
}

#define OPTIONS_TYPE struct pack_job
static const struct option_row rows[] = {
	{ "output", 'o', "FILE", "The file to write", TO(options.output_path),
	  .completes = COMPLETE_FILES },
	{ "begin", 'b', "TIME", "From then on; " TIME_HELP, TO(options.begin) },
	{ "end", 'e', "TIME", "Until then", TO(options.end) },
	{ "with-source", 0, NULL, "Add the source files that its stacks name, and list them",
	  TO(options.with_source) },
	{ "span", 0, SPAN_RULE, "Store this rule with it, so that its readers see these spans",
	  TO_WITH(reading, take_span_rule) },
	{ 0 },
};

const struct command pack_command = {
	.name = "pack",
	.summary = "Put a trace, or a part, in one file to share",
	.usage = "[OPTIONS] -o FILE.tar.zst TRACE",
	.about =
		"Put a trace in one file, for someone else. It has the names of its functions, threads and "
		"files wherever it is opened. Every command that reads a trace takes it as it is, and "
		"'tar xf' unpacks it to an ordinary folder.",
	.examples =
		"tracelight pack --begin 15:38:03 --end 15:38:04 --with-source -o slow.tar.zst run",
	.exit_status =
		"0 on success; 3 if a part could not be read; 1 if nothing was written; 2 for wrong usage.",
	.options = rows,
	.completes = COMPLETE_TRACES,
	.run = run,
};
