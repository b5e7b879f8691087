/* Commands as a shell has them: those that we print for the user to run, and those typed to us. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

/** The text as one word of a shell command: itself, or quoted in the arena. */
const char *shell_word(struct arena *arena, const char *text);

/** Add the words of a line, minding quotes and backslashes, but expanding nothing. ERROR_USAGE. */
struct error *shell_split(struct arena *arena, const char *line, string_vector *words);

/** $? for what waitpid() gave. */
int shell_status(int wait_status);
