/* The first program, and the table of all commands. */
#include "cli/dispatch.h"
#include "cli/second_program.h"

#include <errno.h>
#include <string.h>

static struct error *cmd_help(int argc, char **argv, int *status);

static const struct command commands[] = {
	{ .name = "record",
	  .run = cmd_record,
	  .summary = "Run a command and record what it does",
	  .failure_status = EXIT_RECORD_FAILED },
	{ .name = "session",
	  .link = "lttng",
	  .run = cmd_session,
	  .summary = "Turn tracing on and off around running programs" },
	{ .name = "script",
	  .link = "dtrace",
	  .run = cmd_script,
	  .summary = "Run a D script, as dtrace does" },
	{ .name = "print",
	  .link = "babeltrace2",
	  .run = cmd_print,
	  .summary = "Write traces as text, JSON or CSV" },
	{ .name = "info", .run = cmd_info, .summary = "Summarize a trace, or explain its fields" },
	{ .name = "report", .run = cmd_report, .summary = "Say where the time went" },
	{ .name = "why", .run = cmd_why, .summary = "Explain why one request was slow" },
	{ .name = "diff", .run = cmd_diff, .summary = "Say what changed between two traces" },
	{ .name = "check", .run = cmd_check, .summary = "Test traces against limits, for CI" },
	{ .name = "ui",
	  .run = second_program_run,
	  .summary = "Show a trace on a timeline, in the browser" },
	{ .name = "sql", .run = second_program_run, .summary = "Ask anything of a trace in SQL" },
	{ .name = "export",
	  .run = second_program_run,
	  .summary = "Convert a trace for another tool" },
	{ .name = "pack",
	  .run = second_program_run,
	  .summary = "Put a trace, or a part, in one file to share" },
	{ .name = "lttv", .link = "lttv", .run = cmd_lttv },
	{ .name = "instruments",
	  .run = cmd_instruments,
	  .is_portable = true,
	  .send_files = instruments_send_files,
	  .summary = "List what record -i can collect, or write an instrument" },
	{ .name = "doctor",
	  .run = cmd_doctor,
	  .is_portable = true,
	  .summary = "Say what can be traced here, and how to allow the rest" },
	{ .name = "host",
	  .run = cmd_host,
	  .summary = "Keep the machines that --host reaches over SSH" },
	{ .name = "project", .run = cmd_project, .summary = "Keep traces in named collections" },
	{ .name = "agent", .run = cmd_agent, .summary = "What --host runs at the far end" },
	{ .name = "help", .run = cmd_help, .summary = "List the commands, or explain one" },
};

static void print_usage(FILE *out)
{
	fputs("Usage: tracelight COMMAND [OPTIONS]\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].summary &&
		    (commands[i].run != second_program_run || second_program_is_installed()))
			fprintf(out, "  %-12s %s\n", commands[i].name, commands[i].summary);
	fputs("\n'tracelight COMMAND --help' lists a command's options.\n", out);
}

static struct error *cmd_help(int argc, char **argv, int *status)
{
	if (argc < 2 || argv[1][0] == '-') {
		print_usage(stdout);
		return NULL;
	}
	const struct command *command = command_find(commands, ARRAY_SIZE(commands), argv[1]);
	if (!command)
		return error_new(ERROR_USAGE, "unknown command '%s'", argv[1]);
	return command->run(2, (char *[]){ argv[1], "--help", NULL }, status);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].link &&
		    strcmp(commands[i].link, program_invocation_short_name) == 0)
			return command_run(&commands[i], argc, argv);
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("tracelight " TRACELIGHT_VERSION);
		return EXIT_SUCCESS;
	}
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
		argv[1] = "help";
	return commands_main(commands, ARRAY_SIZE(commands), argc, argv);
}
