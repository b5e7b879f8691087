#include "cli/command.h"
#include "cli/read/reading.h"
#include "print/reports/summary_output.h"

static const char usage[] =
	"Usage: tracelight info [OPTIONS] TRACE...\n"
	"\n"
	"Summarize the CTF traces in these folders: time span, hosts, streams, events and loss.\n"
	"\n"
	"  --json      as one JSON object\n"
	"  --explain   also say what each column, context and field means, and its type\n"
	"  --span NAME=BEGIN..END[/FIELD]\n"
	"              also count the complete spans, of this rule and all others\n"
	"\n"
	"  tracelight info run1\n"
	"\n"
	"Exit status: 0; 3 if a part could not be read; 1 if nothing could; 2 for wrong usage.\n";

static enum ctf_want want_no_fields(void *context, const struct ctf_event_class *class)
{
	(void)context;
	(void)class;
	return CTF_WANT_TIME;
}

struct error *cmd_info(int argc, char **argv, int *status)
{
	static const struct option names[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "explain", no_argument, NULL, 'x' },
		{ "span", required_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	AUTO_READING struct reading reading = { .meet_class = want_no_fields };
	bool as_json = false, explains = false;
	for (int option = 0; option != -1;) {
		TRY(option_next(argc, argv, ":h", names, &option));
		as_json |= option == 'j';
		explains |= option == 'x';
		if (option == 's')
			TRY(reading_add_rule(&reading, optarg));
		if (option == 'h') {
			fputs(usage, stdout);
			return NULL;
		}
	}
	if (as_json && explains)
		return error_new(ERROR_USAGE, "--explain is for reading, and has no JSON form");

	__attribute__((cleanup(summary_fini))) struct summary summary = { 0 };
	if (reading.rules.count) {
		reading_add_model(&reading, false);
		summary_observe(&summary, reading.model);
	}
	TRY(reading_open(&reading,
			 &(struct ctf_reader_options){ .paths = (const char **)argv + optind,
						       .path_count = argc - optind }));
	summary_gather(&summary, reading.reader);
	int read_status = reading_finish(&reading);

	AUTO_SINK struct sink out = sink_over(STDOUT_FILENO);
	if (as_json)
		summary_print_json(&out, &summary, &reading.loss, &reading.warnings);
	else
		summary_print(&out, &summary, &reading.loss);
	if (explains) {
		sink_put(&out, "\n");
		summary_explain(&out, &summary);
	}
	TRY(sink_finish(&out, "standard output"));
	*status = read_status;
	return NULL;
}
