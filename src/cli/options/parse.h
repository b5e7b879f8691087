/*
 * Running a command, and reading its command line by its table. The syntax is that of getopt_long:
 * options and operands mix, and a long name may be shortened. Every command takes -h and --help.
 */
#pragma once

#include "cli/options/table.h"

/** One option, as it was given. */
struct option_use {
	const struct option_row *row;
	const char *text; /* its value, or NULL */
	void *to; /* its destination; without TO(), the whole structure that is being filled */
	struct command_line *line;
};

/** One run of a command. */
struct command_line {
	const struct command *command;
	const struct command *parent; /* set while `command` is one of its verbs */
	int argc;
	char **argv;	     /* the first word is the command's name */
	struct arena *arena; /* lasts until the command returns */

	/* Set by options_parse(). A NULL follows the last operand. */
	const char **operands;
	size_t operand_count;
	string_vector passed_on; /* the options that are not local, as words for another host */

	/* The exit status. After an error, 0 gives way to the usual status for that error. */
	int status;
	bool is_answered;
};

struct error *command_run(const struct command *command, int argc, char **argv, int *status);

/** Fill `settings` from the options, in their order, and find the operands. */
struct error *options_parse(struct command_line *line, void *settings);

/** The same, with another table than the command's own. */
struct error *options_parse_table(struct command_line *line, const struct option_row *table,
				  void *settings);

/**
 * End a command that has printed its help or version. Return the result as if it were a failure:
 * it unwinds the command, and command_run() then reports success.
 */
struct error *command_answered(struct command_line *line);

/** The choice of the option's row that `word` names. Fails with a list of those there are. */
struct error *option_choose(const struct option_use *use, const char *word, unsigned *number);
