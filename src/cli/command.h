/* What the commands share with main(), which dispatches to them and picks the exit status. */
#pragma once

#include "base/error.h"

#include <getopt.h>

enum {
	EXIT_USAGE = 2,
	EXIT_READ_IN_PART = 3,
	EXIT_REGRESSION = 4,
	EXIT_CANNOT_TELL = 5,
	EXIT_RECORD_FAILED = 125,
};

/**
 * argv[0] is the command's name. *status starts at 0 and is the exit status unless an error is
 * returned; with an error, a status left at 0 gives way to the command's usual one for that error.
 */
typedef struct error *command_fn(int argc, char **argv, int *status);

command_fn cmd_record;
command_fn cmd_session;
command_fn cmd_script;
command_fn cmd_instruments;
command_fn cmd_doctor;
command_fn cmd_host;
command_fn cmd_project;
command_fn cmd_agent;

command_fn cmd_print;
command_fn cmd_info;
command_fn cmd_report;
command_fn cmd_why;
command_fn cmd_pack;
command_fn cmd_sql;
command_fn cmd_diff;
command_fn cmd_check;
command_fn cmd_export;
command_fn cmd_lttv;
command_fn cmd_ui;
command_fn cmd_show_recording;

/**
 * getopt_long with errors in our own words. *option is -1 after the last one.
 * `letters` starts with ":", or with "+:" to stop at the first operand.
 */
struct error *option_next(int argc, char **argv, const char *letters, const struct option *names,
			  int *option);

/** One line on stderr, after "tracelight: ". Control bytes are shown escaped, but for newlines. */
void notice(const char *format, ...) PRINTF_LIKE(1, 2);

/** What this program does when ssh runs it to put a question. Returns the exit status. */
int answer_as_askpass(const char *question);
