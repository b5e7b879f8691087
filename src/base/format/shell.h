/*
 * Quoting and splitting words by the shell's rules, for the commands that we print for the user to
 * run, and for those that the user types to us.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

/** The text as one word of a shell command: itself, or quoted in the arena. */
const char *shell_word(struct arena *arena, const char *text);

/** Add the words of a line, minding quotes and backslashes, but expanding nothing. ERROR_USAGE. */
struct error *shell_split(struct arena *arena, const char *line, string_vector *words);

/** The shell's $? for a status from waitpid(). */
int shell_status(int wait_status);
