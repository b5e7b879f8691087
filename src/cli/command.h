/* The program's commands, and what they share. Each is defined in a file of its own name. */
#pragma once

#include "cli/options/parse.h"

enum {
	EXIT_USAGE = 2,
	EXIT_READ_IN_PART = 3,
	EXIT_REGRESSION = 4,
	EXIT_CANNOT_TELL = 5,
	EXIT_RECORD_FAILED = 125,
};

extern const struct command record_command, session_command, script_command, print_command,
	info_command, report_command, why_command, diff_command, check_command, lttv_command,
	instruments_command, doctor_command, host_command, project_command, agent_command;

/* The second program defines these in full; in the first, they only start the second. */
extern const struct command ui_command, sql_command, export_command, pack_command;

/** One line on stderr, after "tracelight: ". Control bytes are shown escaped, but for newlines. */
void notice(const char *format, ...) PRINTF_LIKE(1, 2);

/** What this program does when ssh runs it to put a question. Returns the exit status. */
int answer_as_askpass(const char *question);

/** argv[0] is the command's name. Prints any error, and returns the exit status. */
int command_main(const struct command *command, int argc, char **argv);
