#include "cli/command.h"
#include "cli/serving.h"

static const char usage[] =
	"Usage: tracelight ui [--port N] [--no-open] [TRACE]\n"
	"\n"
	"Show a trace on a timeline in the browser, live if it is still being recorded; run programs\n"
	"with instruments; control sessions. Prints the page's address, and serves until Ctrl-C.\n"
	"\n"
	"      --port N    Listen on this port of 127.0.0.1, and not on any that is free\n"
	"      --no-open   Do not start a browser ($BROWSER, or else xdg-open)\n"
	"\n"
	"The address has a secret in it: whoever knows that can run programs as you.\n"
	"From another machine, reach it through 'ssh -L N:127.0.0.1:N HOST'.\n";

struct error *cmd_ui(int argc, char **argv, int *status)
{
	static const struct option names[] = {
		{ "port", required_argument, NULL, 'p' },
		{ "no-open", no_argument, NULL, 'n' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	(void)status;
	struct serving serving = { 0 };
	for (int option = 0; option != -1;) {
		TRY(option_next(argc, argv, ":h", names, &option));
		serving.opens_no_browser |= option == 'n';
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
	return serve_trace(&serving, argv[optind]);
}
