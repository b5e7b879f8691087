/* For commands that we print for the user to run. */
#pragma once

#include "base/arena.h"

/** The text as one word of a shell command: itself, or quoted in the arena. */
const char *shell_word(struct arena *arena, const char *text);
