/* Statements from standard input: typed at a prompt, with line editing, or piped in. */
#pragma once

#include "base/error.h"

#include <signal.h>

struct prompt {
	/* A whole statement, or a line that starts with a dot. */
	struct error *(*run)(void *context, const char *text);
	void *context;
	volatile sig_atomic_t *is_interrupted; /* set by the caller's handler of SIGINT */
};

/** Until the input ends, or .quit. A failure ends piped input; at a terminal it is only shown. */
struct error *prompt_run(const struct prompt *prompt);
