/*
 * The UI, SQL, exports, packs and fleets need libraries that take milliseconds to load, so they
 * are in a second program, which is built from cli/full. The first replaces itself with that one
 * when it meets such a command. A small build is the first program alone.
 */
#pragma once

#include "cli/command.h"

#include <stdbool.h>

bool second_program_is_installed(void);

/** Whether it is installed, and this is the first. */
bool second_program_can_take_over(void);

/** Fails if it is absent, saying that a small build has no `what`. */
struct error *second_program_need(const char *what);

/** Have the second program run the command in argv[0]. Returns only on failure. */
struct error *second_program_exec(int argc, char **argv);

/** The same for a command that is being run, failing as second_program_need() does. */
struct error *second_program_run(struct command_line *line);

/** For the second program, first of all. The first has put its own path in argv[0]. */
void second_program_begin(char **argv);
