#include "cli/command.h"
#include "cli/remote/on_host.h"
#include "record/remote/prompt.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#ifdef TRACELIGHT_SMALL
#define UNLESS_SMALL(summary) NULL
#else
#define UNLESS_SMALL(summary) summary
#endif

struct command {
	const char *name;
	const char *link; /* run under this name, the program is this command */
	command_fn *run;
	const char *summary; /* NULL keeps it out of the list */
	int failure_status;  /* if set, the status of every failure, wrong usage included */
	bool is_portable;    /* with --host, it is simply run there */
	send_files_fn *send_files;
};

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
	  .run = cmd_ui,
	  .summary = UNLESS_SMALL("Show a trace on a timeline, in the browser") },
	{ .name = "sql",
	  .run = cmd_sql,
	  .summary = UNLESS_SMALL("Ask anything of a trace in SQL") },
	{ .name = "export",
	  .run = cmd_export,
	  .summary = UNLESS_SMALL("Convert a trace for another tool") },
	{ .name = "pack",
	  .run = cmd_pack,
	  .summary = UNLESS_SMALL("Put a trace, or a part, in one file to share") },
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

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strcmp(commands[i].name, name) == 0)
			return &commands[i];
	return NULL;
}

static const struct command *find_link(const char *program)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].link && strcmp(commands[i].link, program) == 0)
			return &commands[i];
	return NULL;
}

static void print_usage(FILE *out)
{
	fputs("Usage: tracelight COMMAND [OPTIONS]\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].summary)
			fprintf(out, "  %-12s %s\n", commands[i].name, commands[i].summary);
	fputs("\n'tracelight COMMAND --help' lists a command's options.\n", out);
}

static struct error *cmd_help(int argc, char **argv, int *status)
{
	if (argc < 2 || argv[1][0] == '-') {
		print_usage(stdout);
		return NULL;
	}
	const struct command *command = find_command(argv[1]);
	if (!command)
		return error_new(ERROR_USAGE, "unknown command '%s'", argv[1]);
	return command->run(2, (char *[]){ argv[1], "--help", NULL }, status);
}

static struct error *run_here_or_there(const struct command *command, int argc, char **argv,
				       int *status)
{
	const char *host = NULL;
	if (command->is_portable)
		TRY(take_host_option(&argc, argv, &host));
	if (!host)
		return command->run(argc, argv, status);
	argv[0] = (char *)command->name;
	return run_on_host(host, argc, argv, command->send_files, status);
}

static int run(const struct command *command, int argc, char **argv)
{
	int status = 0;
	AUTO(error_free) struct error *err = run_here_or_there(command, argc, argv, &status);
	if (!err)
		return status;

	notice("%s", err->message);
	if (err->kind == ERROR_USAGE)
		notice("see 'tracelight %s --help'", command->name);
	if (status || command->failure_status)
		return status ?: command->failure_status;
	return err->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}

/* Otherwise a file of ours would get that number, and our messages would be written into it. */
static void hold_closed_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
			return;
}

int main(int argc, char **argv)
{
	hold_closed_descriptors();
	const struct command *command = find_link(program_invocation_short_name);
	if (command)
		return run(command, argc, argv);

	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("tracelight " TRACELIGHT_VERSION);
		return EXIT_SUCCESS;
	}
	int wants_help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
	command = find_command(wants_help ? "help" : argv[1]);
	if (!command && argc == 2 && getenv(PROMPT_VARIABLE))
		return answer_as_askpass(argv[1]);
	if (!command) {
		notice("unknown command '%s'; 'tracelight help' lists them", argv[1]);
		return EXIT_USAGE;
	}
	return run(command, argc - 1, argv + 1);
}
