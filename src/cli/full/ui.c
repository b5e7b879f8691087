#include "analysis/model/spans/span_rule.h"
#include "analysis/timeline/timeline.h"
#include "cli/command.h"
#include "cli/full/serving.h"

static const char usage[] =
	"Usage: tracelight ui [--port N] [--no-open] [--span RULE] [TRACE]\n"
	"\n"
	"Show a trace on a timeline in the browser, live if it is still being recorded; run programs\n"
	"with instruments; control sessions. Prints the page's address, and serves until Ctrl-C.\n"
	"\n"
	"      --port N    Listen on this port of 127.0.0.1, and not on any that is free\n"
	"      --no-open   Do not start a browser ($BROWSER, or else xdg-open)\n"
	"      --span NAME=BEGIN..END[/FIELD]\n"
	"                  Make spans in TRACE from two events: nested by thread, or matched by FIELD\n"
	"\n"
	"The address has a secret in it: whoever knows that can run programs as you.\n"
	"From another machine, reach it through 'ssh -L N:127.0.0.1:N HOST'.\n"
	"\n"
	"  tracelight ui run1\n"
	"  tracelight ui --port 8642 --no-open\n";

struct error *cmd_ui(int argc, char **argv, int *status)
{
	static const struct option names[] = {
		{ "port", required_argument, NULL, 'p' },
		{ "no-open", no_argument, NULL, 'n' },
		{ "span", required_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	(void)status;
	struct serving serving = { 0 };
	AUTO_VECTOR string_vector rules = { 0 };
	for (int option = 0; option != -1;) {
		TRY(option_next(argc, argv, ":h", names, &option));
		serving.opens_no_browser |= option == 'n';
		if (option == 's')
			vector_push(&rules, optarg);
		if (option == 'p')
			TRY(serving_parse_port(&serving, optarg));
		if (option == 'h') {
			fputs(usage, stdout);
			return NULL;
		}
	}
	if (argc - optind > 1)
		return error_new(
			ERROR_USAGE,
			"name one trace; to see several on one timeline, name a folder that holds them");
	if (rules.count > (argv[optind] ? SPAN_RULES_MAX : 0))
		return error_new(ERROR_USAGE,
				 "--span needs a trace, and can be given at most %d times",
				 SPAN_RULES_MAX);
	return serve_trace(&serving,
			   &(struct timeline_source){ argv[optind], .span_rules = rules });
}
