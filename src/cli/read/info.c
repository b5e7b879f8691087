/* `tracelight info`: one pass over traces that counts what they hold. */
#include "cli/command.h"
#include "cli/read/reading.h"
#include "print/reports/summary_output.h"

struct info_job {
	bool as_json, explains;
	struct reading reading;
};

static enum ctf_want want_no_fields(void *context, const struct ctf_event_class *class)
{
	(void)context;
	(void)class;
	return CTF_WANT_TIME;
}

static void info_job_fini(struct info_job *job)
{
	reading_fini(&job->reading);
}

static struct error *run(struct command_line *line)
{
	AUTO_FINI(info_job) job = { .reading.meet_class = want_no_fields };
	struct reading *reading = &job.reading;
	TRY(options_parse(line, &job));
	if (job.as_json && job.explains)
		return error_new(ERROR_USAGE, "--explain is for reading, and has no JSON form");

	AUTO_FINI(summary) summary = { 0 };
	if (reading->rules.count) {
		reading_add_model(reading);
		summary_observe(&summary, reading->model);
	}
	TRY(reading_open(reading,
			 &(struct ctf_reader_options){ .paths = line->operands,
						       .path_count = line->operand_count }));
	summary_gather(&summary, reading->reader);
	int read_status = reading_finish(reading);

	AUTO_SINK struct sink out = sink_over(STDOUT_FILENO);
	if (job.as_json)
		summary_print_json(&out, &summary, &reading->traces.loss,
				   &reading->traces.warnings);
	else
		summary_print(&out, &summary, &reading->traces.loss);
	if (job.explains) {
		sink_put(&out, "\n");
		summary_explain(&out, &summary);
	}
	TRY(sink_finish(&out, "standard output"));
	line->status = read_status;
	return NULL;
}

#define OPTIONS_TYPE struct info_job
static const struct option_row rows[] = {
	{ "json", 0, NULL, "As one JSON object", TO(as_json) },
	{ "explain", 0, NULL, "Also say what each column, context and field means, and its type",
	  TO(explains) },
	{ "span", 0, SPAN_RULE, "Also count the complete spans, of this rule and all others",
	  TO_WITH(reading, take_span_rule) },
	{ 0 },
};

const struct command info_command = {
	.name = "info",
	.summary = "Summarize a trace, or explain its fields",
	.usage = "[OPTIONS] TRACE...",
	.about =
		"Summarize the CTF traces in these folders: time span, hosts, streams, events and loss.",
	.examples = "tracelight info run1",
	.exit_status = READING_EXIT_STATUS,
	.options = rows,
	.completes = COMPLETE_TRACES,
	.run = run,
};
