/* From the program's arguments to a command, and from its result to the exit status. */
#pragma once

#include "cli/command.h"

/** The same for the command that the arguments name, or that a link to the program stands for. */
int program_main(int argc, char **argv);
