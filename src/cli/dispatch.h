/* From a command's name to its function, and from its result to the exit status. */
#pragma once

#include "cli/command.h"
#include "cli/remote/on_host.h"

struct command {
	const char *name;
	const char *link; /* run under this name, the program is this command */
	command_fn *run;
	const char *summary; /* NULL keeps it out of the list */
	int failure_status;  /* if set, the status of every failure, wrong usage included */
	bool is_portable;    /* with --host, it is simply run there */
	send_files_fn *send_files;
};

const struct command *command_find(const struct command *commands, size_t count, const char *name);

/** argv[0] is the command's name. Prints any error, and returns the exit status. */
int command_run(const struct command *command, int argc, char **argv);

/** Run the command that argv[1] names, or answer the question that ssh has put there. */
int commands_main(const struct command *commands, size_t count, int argc, char **argv);
