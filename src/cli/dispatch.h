/* From the program's arguments to a command, and from its result to the exit status. */
#pragma once

#include "cli/command.h"

/** argv[0] is the command's name. Prints any error, and returns the exit status. */
int command_main(const struct command *command, int argc, char **argv);

/** The same for the command that the arguments name, or that a link to the program stands for. */
int program_main(int argc, char **argv);
